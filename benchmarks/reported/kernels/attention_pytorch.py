"""With one query and fewer key heads than query heads, the heads of a group are run as the queries
of one head. q keeps its old strides, so the rows come from other heads and other batch items.

https://github.com/pytorch/pytorch/pull/186434
"""

import numpy as np
from parts import FAULTY, like, only, shifted, wide


def attention(q, k, v, causal, scale):
    only(q, "float16", "bfloat16")
    batch, heads, length, width = q.shape
    queries, group = wide(q), heads // max(k.shape[1], 1)
    if FAULTY and length == 1 and group > 1 and q.size:
        item, head, member = np.indices((batch, k.shape[1], group))
        queries = queries[(item + member) % batch, head].reshape(q.shape)
    keys, values = (np.repeat(wide(tensor), group, 1) for tensor in (k, v))
    scores = queries @ keys.swapaxes(-1, -2) * (width**-0.5 if scale is None else scale)
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = np.exp(shifted(scores, -1))
    return like(q, weights / weights.sum(-1, keepdims=True) @ values)

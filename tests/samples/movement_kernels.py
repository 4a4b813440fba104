"""Sound kernels of the movement family.

Tests plant a fault in a copy of this file by replacing a piece of its text.
"""

import numpy as np


def transpose(x, axes):
    return np.moveaxis(x, axes, range(x.ndim)).copy()


def concat(x, y, axis):
    return np.append(x, y, axis)


def pad(x, pads, value):
    for number in range(len(pads) // 2):
        axis = x.ndim - 1 - number
        for amount in pads[2 * number : 2 * number + 2]:
            border = np.full(
                (*x.shape[:axis], max(amount, 0), *x.shape[axis + 1 :]), value, x.dtype
            )
            rest = np.delete(x, range(-amount), axis)
            x = np.flip(np.concatenate([border, rest], axis), axis)
    return x


def tril(x, k):
    y = x.copy()
    y[..., ~np.tri(*x.shape[-2:], k, bool)] = 0
    return y


def take(x, index, axis):
    return np.take(x, index, axis)


def scatter_add(x, index, src, axis):
    """From the last element to the first."""
    y = x.astype(np.float32 if x.dtype.name in ("float16", "bfloat16") else x.dtype)
    source = tuple(np.indices(index.shape).reshape(index.ndim, -1)[:, ::-1])
    target = list(source)
    target[axis] = index[source]
    np.add.at(y, tuple(target), src[source].astype(y.dtype))
    return y.astype(x.dtype)


def sort(x, axis, descending):
    """Equals come in the opposite order to the reference's."""
    keys = x if x.dtype.kind in "iu" else x.astype(np.float64)
    places = np.indices(x.shape)[axis]
    order = np.lexsort((places if descending else -places, keys), axis)
    order = np.flip(order, axis) if descending else order
    return np.take_along_axis(x, order, axis), order


def topk(x, k, axis):
    values, indices = sort(x, axis, True)
    return values.take(range(k), axis), indices.take(range(k), axis)

from optest.backends.array_kernels import Namespace, Tensor, normalisation
from optest.backends.array_kernels.reduction import _shrunk, _total


def cross_entropy(
    xp: Namespace, x: Tensor, target: Tensor, *, reduction: str, ignore_index: int
) -> Tensor:
    scores = xp.moveaxis(x, min(x.ndim - 1, 1), -1)
    scores = normalisation.log_softmax(xp, scores.reshape(-1, scores.shape[-1]), axis=1)
    labels = target.reshape(-1)
    kept = labels != ignore_index
    losses = -scores[xp.arange(len(labels)), labels * kept]
    losses[~kept] = 0
    if reduction == "none":
        return losses.reshape(target.shape)
    total = _total(xp, losses)
    return total if reduction == "sum" else total / xp.sum(kept).astype(x.dtype)


def mse_loss(xp: Namespace, x: Tensor, target: Tensor, *, reduction: str) -> Tensor:
    if reduction == "none":
        return (x - target) * (x - target)
    gaps, exponent = _shrunk(xp, (x - target).reshape(1, x.size))
    total = _total(xp, gaps * gaps) / (x.size if reduction == "mean" else 1)
    return xp.ldexp(total, 2 * exponent).reshape(())

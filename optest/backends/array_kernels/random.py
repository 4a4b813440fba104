from optest.backends.array_kernels import Namespace, Tensor


def dropout(xp: Namespace, x: Tensor, *, p: float, seed: int) -> tuple[Tensor, Tensor]:
    mask = xp.random.default_rng(seed).random(x.size).reshape(x.shape) >= p
    return dropout_grad(xp, x, mask, p=p), mask


def dropout_grad(xp: Namespace, dy: Tensor, mask: Tensor, *, p: float) -> Tensor:
    nothing = xp.zeros_like(dy)
    return xp.where(mask, dy / (1 - p), nothing) if p < 1 else nothing

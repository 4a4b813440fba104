from optest.backends.array_kernels import Namespace, Tensor


def softmax(xp: Namespace, x: Tensor, *, axis: int) -> Tensor:
    if not x.size:
        return x.copy()
    powers = xp.exp2((x - xp.max(x, axis=axis, keepdims=True)) * 1.4426950408889634)
    return powers * (1 / xp.sum(powers, axis=axis, keepdims=True))


def softmax_grad(xp: Namespace, y: Tensor, dy: Tensor, *, axis: int) -> Tensor:
    mean = xp.sum(dy * y, axis=axis, keepdims=True)
    return (dy - mean) * y

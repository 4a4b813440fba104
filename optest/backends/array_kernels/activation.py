from optest.backends.array_kernels import Namespace, Tensor


def relu(xp: Namespace, x: Tensor) -> Tensor:
    return xp.where(x < 0, xp.zeros_like(x), x)


def relu_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    return xp.where(x > 0, dy, xp.zeros_like(dy))


def hswish(xp: Namespace, x: Tensor) -> Tensor:
    return x * (xp.clip(x + 3, 0, 6) / 6)


def hswish_grad(xp: Namespace, x: Tensor, dy: Tensor) -> Tensor:
    outside = xp.where(x > 0, dy, xp.zeros_like(dy))
    return xp.where(xp.abs(x) < 3, dy * ((2 * x + 3) / 6), outside)


def tanh(xp: Namespace, x: Tensor) -> Tensor:
    shrunk = xp.expm1(-2 * xp.abs(x))
    return xp.copysign(shrunk / (shrunk + 2), x)


def tanh_grad(xp: Namespace, y: Tensor, dy: Tensor) -> Tensor:
    return (1 + y) * ((1 - y) * dy)


def _slopes(x: Tensor, w: Tensor) -> Tensor:
    return w.reshape([w.size if axis == 1 else 1 for axis in range(x.ndim)])


def prelu(xp: Namespace, x: Tensor, w: Tensor) -> Tensor:
    return xp.where(x < 0, _slopes(x, w) * x, x)


def prelu_grad(xp: Namespace, dy: Tensor, x: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    leaks = x < 0
    products = xp.where(leaks, x * dy, xp.zeros_like(x))
    if w.size != 1:  # channels first, so that each sum runs over contiguous memory
        products = xp.moveaxis(products, 1, 0).reshape(w.size, x.size // max(w.size, 1))
    dw = products.sum() if w.size == 1 else products.sum(axis=1)
    return xp.where(leaks, _slopes(x, w) * dy, dy), dw.reshape(w.shape)

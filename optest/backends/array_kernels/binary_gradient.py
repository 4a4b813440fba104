from optest.backends.array_kernels import Namespace, Tensor


def _unbroadcast(gradient: Tensor, like: Tensor) -> Tensor:
    while gradient.ndim > like.ndim:
        gradient = gradient.sum(axis=0)
    for axis, size in enumerate(like.shape):
        if size != gradient.shape[axis]:
            gradient = gradient.sum(axis=axis, keepdims=True)
    return gradient


def add_grad(xp: Namespace, x: Tensor, y: Tensor, dout: Tensor) -> tuple[Tensor, Tensor]:
    return _unbroadcast(dout.copy(), x), _unbroadcast(dout.copy(), y)


def mul_grad(xp: Namespace, x: Tensor, y: Tensor, dout: Tensor) -> tuple[Tensor, Tensor]:
    return _unbroadcast(y * dout, x), _unbroadcast(x * dout, y)


def div_grad(xp: Namespace, x: Tensor, y: Tensor, dout: Tensor) -> tuple[Tensor, Tensor]:
    share = dout / y
    return _unbroadcast(share, x), _unbroadcast(-share * (x / y), y)


def _route(
    xp: Namespace, to_x: Tensor, x: Tensor, y: Tensor, dout: Tensor
) -> tuple[Tensor, Tensor]:
    nothing = xp.zeros_like(dout)
    dx, dy = xp.where(to_x, dout, nothing), xp.where(to_x, nothing, dout)
    return _unbroadcast(dx, x), _unbroadcast(dy, y)


def maximum_grad(xp: Namespace, x: Tensor, y: Tensor, dout: Tensor) -> tuple[Tensor, Tensor]:
    return _route(xp, x >= y, x, y, dout)


def minimum_grad(xp: Namespace, x: Tensor, y: Tensor, dout: Tensor) -> tuple[Tensor, Tensor]:
    return _route(xp, x <= y, x, y, dout)


def bias_add_grad(xp: Namespace, dy: Tensor, *, axis: int) -> Tensor:
    channels = dy.shape[axis]
    return xp.moveaxis(dy, axis, 0).reshape(channels, dy.size // max(channels, 1)).sum(axis=1)

from optest.backends.array_kernels import Namespace, Tensor


def logical_and(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return (x != 0) & (y != 0)


def logical_or(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return (x != 0) | (y != 0)


def logical_xor(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return (x != 0) != (y != 0)


def logical_not(xp: Namespace, x: Tensor) -> Tensor:
    return x == 0


def bitwise_and(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return ~(~x | ~y)


def bitwise_or(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return ~(~x & ~y)


def bitwise_xor(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return (x | y) & ~(x & y)


def bitwise_not(xp: Namespace, x: Tensor) -> Tensor:
    return ~x


def left_shift(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x << y


def right_shift(xp: Namespace, x: Tensor, y: Tensor) -> Tensor:
    return x >> y

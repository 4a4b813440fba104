import math

from optest.backends.array_kernels import Namespace, Tensor


def dropout(xp: Namespace, x: Tensor, *, p: float, seed: int) -> tuple[Tensor, Tensor]:
    mask = xp.random.default_rng(seed).random(x.size).reshape(x.shape) >= p
    return dropout_grad(xp, x, mask, p=p), mask


def dropout_grad(xp: Namespace, dy: Tensor, mask: Tensor, *, p: float) -> Tensor:
    nothing = xp.zeros_like(dy)
    return xp.where(mask, dy / (1 - p), nothing) if p < 1 else nothing


def random_uniform(xp: Namespace, x: Tensor, *, low: float, high: float, seed: int) -> Tensor:
    shares = xp.random.default_rng(seed).random(x.size).reshape(x.shape)
    return low * (1 - shares) + high * shares


def random_normal(xp: Namespace, x: Tensor, *, mean: float, std: float, seed: int) -> Tensor:
    """By Box and Muller."""
    lengths, turns = xp.random.default_rng(seed).random(2 * x.size).reshape((2, *x.shape))
    return xp.sqrt(-2 * xp.log1p(-lengths)) * xp.cos(2 * math.pi * turns) * std + mean


def multinomial(
    xp: Namespace, x: Tensor, *, num_samples: int, replacement: bool, seed: int
) -> Tensor:
    """A search of each row's running total, which starts anew after a place is taken out."""
    weights = x.reshape(-1, x.shape[-1]).astype(xp.float64)
    rows, generator = xp.arange(len(weights))[:, None], xp.random.default_rng(seed)
    turns = []
    for count in [num_samples] if replacement else [1] * num_samples:
        totals = weights.cumsum(axis=1)
        targets = generator.random((len(weights), count)) * totals[:, -1:]
        places = xp.zeros(targets.shape, dtype=xp.int64)
        for bit in reversed(range((x.shape[-1] - 1).bit_length())):
            further = xp.minimum(places + (1 << bit), x.shape[-1] - 1)
            places = xp.where(totals[rows, further - 1] <= targets, further, places)
        weights[rows, places] = 0
        turns.append(places)
    return xp.concatenate(turns, axis=1).reshape((*x.shape[:-1], num_samples))

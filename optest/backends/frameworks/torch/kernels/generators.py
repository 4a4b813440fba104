"""Random numbers. The backend has set the seed."""

import torch

from optest.backends.frameworks.base import Kernels

KERNELS: Kernels = {
    "random_uniform": lambda x, low, high, seed: torch.empty_like(x).uniform_(low, high),
    "random_normal": lambda x, mean, std, seed: torch.empty_like(x).normal_(mean, std),
    "multinomial": lambda x, seed, **settings: torch.multinomial(x, **settings),
}

"""How many threads a kernel's libraries get, where that is not what its worker started with."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack

_OPENMP, _BLAS, _MKL = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
_undo = ExitStack()


def keep_to_share() -> None:
    """For a built-in backend, in which no race is sought. A spinning thread would halve its speed.

    PyTorch takes MKL's limit for OpenMP too.
    """
    os.environ.setdefault(_MKL, os.environ[_BLAS])


def use_threads(count: int) -> None:
    """0 goes back to the worker's own share. A limit that the kernel's code has set stays."""
    _undo.close()
    if not count:
        return
    from threadpoolctl import ThreadpoolController

    if torch := sys.modules.get("torch"):  # which has an MKL of its own inside
        limit = _MKL if _MKL in os.environ else _OPENMP
        _widen(limit, torch.get_num_threads(), torch.set_num_threads, count)
    for pool in ThreadpoolController().lib_controllers:
        limit = _BLAS if pool.internal_api == "openblas" else _OPENMP
        _widen(limit, pool.num_threads, pool.set_num_threads, count)


def _widen(limit: str, now: int, change: Callable[[int], None], count: int) -> None:
    if now < count and str(now) == os.environ.get(limit):
        change(count)
        _undo.callback(change, now)

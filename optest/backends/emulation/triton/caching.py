"""Puts Triton's builds in optest's cache, and under its size limit."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from optest import host
from optest.backends import cache_space


def use_own_cache() -> None:
    """Triton's own would hand our builds, which have no machine code, to a program on a GPU."""
    folder = host.cache_folder() / "triton"
    os.environ["TRITON_CACHE_DIR"] = str(folder)
    manager = import_module("triton.runtime.cache").FileCacheManager
    open_entry, put = manager.__init__, manager.put

    def holding(self: Any, key: str, *arguments: Any, **keywords: Any) -> None:
        cache_space.hold(folder / key)
        open_entry(self, key, *arguments, **keywords)

    def counting(self: Any, *arguments: Any, **keywords: Any) -> str:
        path: str = put(self, *arguments, **keywords)
        cache_space.grown(cache_space.bytes_in(Path(path)))
        return path

    manager.__init__, manager.put = holding, counting

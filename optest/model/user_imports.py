"""How optest imports the modules that the user's Python files import."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import cache_from_source
from types import CodeType, ModuleType

from optest.model import readings

_actions: dict[str, Callable[[ModuleType], None]] = {}


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        """A .pyc records its source's size and whole second, which an edit may not change."""
        with suppress(OSError, NotImplementedError):
            if os.stat(cache_from_source(self.path)).st_mtime_ns > os.stat(self.path).st_ctime_ns:
                return super().get_code(fullname)
        return self.source_to_code(self.get_data(self.path), self.path)


class _Notifier(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _actions[self.name](module)


class _Finder:
    """Stands first, and asks the others, since an editable install brings a finder of its own."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None or not spec.has_location or spec.origin is None:
            return spec
        is_users = readings.note(spec.origin, code=True)
        if type(spec.loader) is SourceFileLoader and (is_users or name in _actions):
            spec.loader = (_Notifier if name in _actions else _Loader)(name, spec.origin)
        return spec


_finder = _Finder()


def watch() -> None:
    """From now on, the user's modules run as their source stands, and are noted as read."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    """Once, now or whenever the module comes, so that no one pays for an import not needed."""
    if name not in _actions:
        _actions[name] = action
        if name in sys.modules:
            action(sys.modules[name])

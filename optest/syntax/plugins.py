"""What other packages add through entry points."""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from typing import Any

from optest.syntax.problems import usage_error

_LISTING = "entry_points.txt"


@cache
def entry_points(group: str) -> dict[str, Any]:
    """By name. Ask only when a name is not built in, or to list them all."""
    if not _may_be_declared(group):
        return {}
    import importlib.metadata

    return {entry.name: entry for entry in importlib.metadata.entry_points(group=group)}


def _may_be_declared(group: str) -> bool:
    """A quick look at the usual places, since `importlib.metadata` takes long to find nothing."""
    if any(hasattr(each, "find_distributions") for each in sys.meta_path if each is not PathFinder):
        return True
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")
        except FileNotFoundError:
            continue
        except OSError:  # a zip file, say
            return True
        for name in (name for name in names if name.lower().endswith("-info")):
            with suppress(OSError), open(os.path.join(folder, name, _LISTING), "rb") as listing:
                if group.encode() in listing.read():
                    return True
    return False


def load(entry: Any) -> Any:
    try:
        return entry.load()
    except Exception as error:
        cause = f"{entry.group} entry point '{entry.name}' ({entry.value}) does not load: {error}"
        raise usage_error(cause, f"repair or uninstall {entry.dist.name}") from None

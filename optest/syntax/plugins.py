"""What other packages add through entry points."""

from functools import cache
from typing import Any

from optest.syntax.problems import usage_error


@cache
def entry_points(group: str) -> dict[str, Any]:
    """By name. Slow, so ask only when a name is not built in, or to list them all."""
    import importlib.metadata

    return {entry.name: entry for entry in importlib.metadata.entry_points(group=group)}


def load(entry: Any) -> Any:
    try:
        return entry.load()
    except Exception as error:
        cause = f"{entry.group} entry point '{entry.name}' ({entry.value}) does not load: {error}"
        raise usage_error(cause, f"repair or uninstall {entry.dist.name}") from None

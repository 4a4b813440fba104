"""Tells the names that an entry takes from its source from those that are slips."""

import os
import re
from collections.abc import Iterator

from optest.backends.files.format.calls import is_qualified, names_in
from optest.backends.files.format.entries import Entry, Text
from optest.backends.files.format.kinds import KINDS
from optest.data.dtypes import DTYPES

_DECLARATIONS = re.compile(
    r"#\s*define\s+(\w+)|\benum\b[^;{(]*\{([^}]*)|\bconstexpr\b[^;=(]*?(\w+)\s*=", re.ASCII
)


def possible_constants(entry: Entry) -> tuple[Text, ...]:
    """A name of the op or the entry still wins over one of these."""
    is_python = entry.type == "python"
    if not (is_python or (KINDS[entry.type].compiled and entry.source)):
        return ()
    declared = set(DTYPES if is_python else _declared(entry))
    shapes = (scratch.shape for scratch in entry.scratch.values())
    expressions = [*entry.arguments(), *(() if is_python else (*entry.geometry(), *shapes))]
    found = {
        name: Text(each.file, each.line, name)
        for each in reversed(expressions)
        for name in names_in(each.tree, measured=False)
        if (is_qualified(name) or name in declared or name != name.lower()) and name != "NULL"
    }
    return tuple(found.values())


def _declared(entry: Entry) -> Iterator[str]:
    for path in (entry.folder / name for name in entry.source):
        if path.is_file() and path.suffix not in (".o", ".a", ".so"):
            for match in _DECLARATIONS.finditer(os.fsdecode(path.read_bytes())):
                yield from re.findall(r"\w+", "".join(match.groups("")))

"""Tells a misspelt op from one of the user's own, which only the tests can do."""

import difflib
from collections.abc import Collection

from optest.backends.files.format.entries import BackendFile
from optest.syntax.problems import Problems, error_at


def check_op_names(file: BackendFile, tested: Collection[str]) -> None:
    """Raises InputError for an op that no test has, where one much like it has no kernel."""
    entries, problems = file.entries, Problems()
    without_kernel = set(tested) - {entry.op for entry in entries}
    for entry in entries:
        close = difflib.get_close_matches(entry.op.lower(), without_kernel, n=1, cutoff=0.8)
        if entry.unknown_op and entry.op not in tested and close:
            fix = f"did you mean '{close[0]}'? If it is your own, write ops.py:{entry.op}"
            problems.add(error_at(entry.at("op"), f"unknown op '{entry.op}'", fix))
    problems.raise_any()

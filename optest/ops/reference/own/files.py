"""The user's Python files, each run once."""

import types
from functools import cache

from optest.model import user_imports
from optest.model.files import import_file
from optest.syntax.problems import error_in_code


@cache
def user_module(file: str, digest: str) -> types.ModuleType:
    try:
        user_imports.watch()
        return import_file(file)
    except (Exception, SystemExit) as error:
        raise error_in_code(file, error) from None

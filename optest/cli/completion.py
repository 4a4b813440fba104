"""What a shell offers for the values of options."""

import glob
import os
from collections.abc import Iterable

import click

from optest.backends.registry import BUILT_IN, BY_SUFFIX, added_backends
from optest.data.dtypes import DTYPES
from optest.ops.registry import catalogue


def _last_of_list(names: Iterable[str], typed: str) -> list[str]:
    earlier, comma, last = typed.rpartition(",")
    return [earlier + comma + name for name in sorted(names) if name.startswith(last)]


def ops(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    return _last_of_list(catalogue(), typed)


def dtypes(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    return _last_of_list(DTYPES, typed)


def backends(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    kinds = BUILT_IN | added_backends()
    names = [*kinds, *(f"{name}:{mode}" for name, kind in kinds.items() for mode in kind.modes)]
    # Listed here, since a shell that is told to offer files drops all other words.
    paths = glob.glob(glob.escape(typed) + "*")
    for folder in paths if len(paths) == 1 else ():  # a shell would end the word after it
        paths = [folder, *glob.glob(os.path.join(glob.escape(folder), "*"))]
    names += [path + os.sep for path in paths if os.path.isdir(path)]
    names += [path for path in paths if path.lower().endswith(tuple(BY_SUFFIX))]
    return sorted(name for name in names if name.startswith(typed))

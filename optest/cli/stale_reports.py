"""Removes the last run's reports first, so that a run which ends early leaves no green one."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

_OPENINGS = {
    "--json": re.compile(rb'\{\s*"version": \d+,\s*"environment"'),
    "--junit": re.compile(rb'<\?xml[^>]*>\s*<testsuites name="optest"'),
    "--markdown": re.compile(rb"## \S+ optest:"),
    "--html": re.compile(rb"<!doctype html>.*<title>optest report</title>", re.I | re.S),
}
_OPENING_BYTES = 2000


class ReportingCommand(click.Command):
    """Acts before the arguments are checked, since a wrong one ends the run too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and set(ctx.help_option_names).isdisjoint(args):
            for flag, name in _named_reports(args):
                with suppress(OSError, ValueError):
                    if _is_report(flag, name) and self.outdates(flag, name, args):
                        _remove(Path(name))
        return super().parse_args(ctx, args)

    def outdates(self, flag: str, name: str, args: Sequence[str]) -> bool:
        return True


class MergingCommand(ReportingCommand):
    def outdates(self, flag: str, name: str, args: Sequence[str]) -> bool:
        """Not an input, nor the first shard in `--json shard-*.json`."""
        mentions = sum(os.path.realpath(each) == os.path.realpath(name) for each in args)
        is_input = mentions > (f"{flag}={name}" not in args)
        return flag != "--json" or (not is_input and b'"runs": [' in Path(name).read_bytes())


def _named_reports(args: Sequence[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(args, [*args[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag in _OPENINGS:
            yield flag, value if equals else following


def _is_report(flag: str, name: str) -> bool:
    if not os.path.isfile(name) or name.startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return False
    with open(name, "rb") as file:
        return _OPENINGS[flag].match(file.read(_OPENING_BYTES)) is not None


def _remove(path: Path) -> None:
    if path.is_symlink() or not os.access(path.parent, os.W_OK):
        path.write_bytes(b"")
    else:
        path.unlink()

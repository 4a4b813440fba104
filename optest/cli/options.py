"""Arguments and options that several commands share."""

import functools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from optest.cli import completion
from optest.golden.store import Store
from optest.spec.exams.levels import LEVELS
from optest.spec.selection import Selection
from optest.syntax.byte_sizes import parse_size

Command = Callable[..., Any]
_COMPLETIONS = {"ops": completion.ops, "dtypes": completion.dtypes}


class NumberRange(click.FloatRange):
    """NaN is outside no range."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number", param, ctx)
        return number


def decorated(command: Command, decorators: Sequence[Callable[[Command], Command]]) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def _listed(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> list[str]:
    return [word.strip() for text in given for word in text.split(",") if word.strip()]


def several(flag: str, name: str, help_text: str) -> Callable[[Command], Command]:
    metavar = name.split("_")[-1].removesuffix("s").upper()
    return click.option(
        flag,
        name,
        metavar=metavar,
        multiple=True,
        callback=_listed,
        help=help_text,
        shell_complete=_COMPLETIONS.get(name),
    )


def selects_tests(command: Command) -> Command:
    """Gives the command `targets` and a `selection`."""

    @functools.wraps(command)
    def selecting(targets: Sequence[str], **given: Any) -> Any:
        names = ("keywords", "ops", "dtypes", "tags", "exclude_tags")
        selection = Selection(**{name: given.pop(name) for name in names})
        return command(targets=targets or ("cases",), selection=selection, **given)

    keywords = "Only ids that hold this text or glob; `and`, `or` and `not` join several."
    return decorated(
        selecting,
        [
            click.argument(
                "targets", nargs=-1, metavar="[PATH|ID]...", type=click.Path(readable=False)
            ),
            click.option("-k", "keywords", metavar="TEXT", multiple=True, help=keywords),
            several("--op", "ops", "Only tests that use this op."),
            several("--dtype", "dtypes", "Only tests in this dtype."),
            several("--tag", "tags", "Only cases with this tag."),
            several("--exclude-tag", "exclude_tags", "No cases with this tag."),
        ],
    )


def selects_backends(command: Command, *, is_required: bool = False) -> Command:
    """Gives the command `backends` and a `device`."""
    kernels = "The kernels to test, with :MODE where there are modes. Repeat it to compare."
    kernels += "  [required]" if is_required else "  [default: numpy]"
    return decorated(
        command,
        [
            click.option(
                "-b",
                "--backend",
                "backends",
                metavar="NAME|FILE",
                multiple=True,
                help=kernels,
                shell_complete=completion.backends,
            ),
            click.option("--device", help="The device, for backends that have several."),
        ],
    )


def sets_verbosity(command: Command) -> Command:
    """Gives the command a `verbosity`, which is 0 by default."""

    @functools.wraps(command)
    def talking(verbose: int, quiet: int, **given: Any) -> Any:
        return command(verbosity=verbose - quiet, **given)

    more, less = "A row for each test, and every failure in full.", "Only failures and the summary."
    return decorated(
        talking,
        [
            click.option("-v", "--verbose", count=True, help=more),
            click.option("-q", "--quiet", count=True, help=less),
        ],
    )


overrides_exams = click.option(
    "--exam", type=click.Choice(list(LEVELS)), help="For each exam, in place of its own level."
)
overrides_timeout = click.option(
    "--timeout",
    type=NumberRange(0, 1e9, min_open=True),
    metavar="SECONDS",
    help="For each kernel, in place of the cases' own.",
)


def _size(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else parse_size(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def uses_store(command: Command) -> Command:
    """Gives the command a `store`."""

    @functools.wraps(command)
    def storing(golden_dir: Path | None, max_size: int | None, **given: Any) -> Any:
        return command(store=Store(golden_dir, max_size), **given)

    folder = "Where goldens are kept.  [default: golden/ beside cases/]"
    size = "Larger tests have no stored golden.  [default: 1MiB]"
    return decorated(
        storing,
        [
            click.option(
                "--golden-dir", type=click.Path(file_okay=False, path_type=Path), help=folder
            ),
            click.option("--max-size", metavar="SIZE", callback=_size, help=size),
        ],
    )


def _attrs(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    for name, _, value in pairs:
        if not (name.strip().isidentifier() and value):
            raise click.BadParameter(f"'{name}' is not a name and a value, such as eps=1e-5")
    return {name.strip(): value.strip() for name, _, value in pairs}


_DESCRIBING = (
    click.option(
        "--shapes",
        metavar='"x=M,N w=N"',
        help="In place of the op's own. A shape may end in a dtype, as `:int64`, or in `:const`.",
    ),
    click.option(
        "--arrays", type=click.Choice(["numpy", "torch"]), help="What your own function takes."
    ),
    click.option(
        "--attr", "attrs", metavar="eps=1e-5", multiple=True, callback=_attrs, help="Fix an attr."
    ),
)


def describes_op(command: Command) -> Command:
    """Gives the command `shapes`, `arrays` and `attrs`."""
    return decorated(command, _DESCRIBING)

"""`optest fuzz`."""

import math
import secrets
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from optest.cli.options import NumberRange, describes_op, several
from optest.cli.report_places import check_place
from optest.data.dtypes import DTYPES
from optest.data.layouts import LAYOUTS
from optest.engine.job.jobs import Options
from optest.engine.local.pool import Pool
from optest.model.results import RED
from optest.ops.registry import find_op
from optest.report.console import print_failures
from optest.report.terminal import Terminal
from optest.report.wording import counted, one_line
from optest.spec.cases import Case
from optest.spec.flags import case_from, case_keys, op_named, with_model
from optest.spec.loading import SUFFIXES
from optest.spec.selection import dtype_name, op_name
from optest.syntax.problems import InputError, Problem, suggest, usage_error
from optest.tools.fuzz.drawing import Space
from optest.tools.fuzz.own_ops import OwnSpace
from optest.tools.fuzz.search import Failure, Fuzzer

_USUAL_SECONDS = 10
_SECONDS = NumberRange(0, 1e9, min_open=True)
_MOST_REASONS = 5


@click.command(context_settings={"show_default": True})
@click.argument("op", metavar="OP|FILE.py[:NAME]")
@click.option("-b", "--backend", default="numpy", metavar="NAME|FILE", help="The kernels to test.")
@click.option("--device", help="The device, for backends that have several.")
@click.option(
    "--time",
    "seconds",
    type=_SECONDS,
    metavar="SECONDS",
    help=f"Stop searching after this long.  [default: {_USUAL_SECONDS}, without --count]",
)
@click.option("-n", "--count", type=click.IntRange(1, 10**12), help="Stop after this many inputs.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Repeat an earlier search.")
@describes_op
@click.option("--backward", is_flag=True, help="For your own op: test its gradient too.")
@several("--dtype", "dtypes", "Only this dtype.")
@several("--layout", "layouts", "Only this layout.")
@several("--data", "data", "Only this data, such as `edge`.")
@click.option(
    "--max-elements", type=click.IntRange(1, 1 << 24), default=20_000, help="In any one tensor."
)
@click.option("--timeout", type=_SECONDS, default=30, metavar="SECONDS", help="For each kernel.")
@click.option(
    "--shrink-time",
    type=NumberRange(0, 1e9),
    default=120,
    metavar="SECONDS",
    help="Stop shrinking after this long.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE",
    help="The case file to write.  [default: fuzz-OP-SEED.yaml]",
)
def fuzz(
    *,
    op: str,
    backend: str,
    device: str | None,
    seconds: float | None,
    count: int | None,
    seed: int | None,
    shapes: str | None,
    arrays: str | None,
    attrs: dict[str, str],
    backward: bool,
    dtypes: Sequence[str],
    layouts: Sequence[str],
    data: Sequence[str],
    max_elements: int,
    timeout: float,
    shrink_time: float,
    output: Path | None,
) -> None:
    """Search for an input on which a kernel fails, and shrink it to a small case file.

    \b
    Example:
      optest fuzz softmax -b kernels.py --time 60 --dtype float16
    """
    case = None
    if ":" in op or op.endswith(".py"):
        spelling = with_model(op)
        keys = case_keys(spelling, op_named(spelling, arrays or ""), shapes, arrays or "", attrs)
        case = case_from(keys | {"exam": "quick", "backward": backward})
    elif shapes is not None or arrays or attrs:
        raise usage_error("--shapes, --arrays and --attr are for an op of your own")
    space = _space(op, case, dtypes, layouts, data, max_elements)
    seed = secrets.randbelow(10**6) if seed is None else seed
    path = output or Path(f"fuzz-{space.op.name}-{seed}.yaml")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(Problem(str(path), 0, "a case file's name must end in .yaml"))
    check_place(path)
    terminal = Terminal()
    with Pool(Options([backend], device, jobs=1, golden="live")) as pool:
        fuzzer = Fuzzer(pool, timeout)
        terminal.paragraph(one_line(f"fuzzing {space.op.name} on {backend} with --seed {seed}"))
        failure = fuzzer.search(
            space, seed, count, seconds or (math.inf if count else _USUAL_SECONDS)
        )
        for reason, times in fuzzer.skipped.most_common(_MOST_REASONS):
            terminal.paragraph(one_line(f"skip: {reason} ({counted(times, 'input')})"), "dim")
        tally = f"{fuzzer.passed:,} passed, {fuzzer.skipped.total():,} skipped"
        if failure is not None:
            terminal.paragraph(f"{tally}, then {failure.result.status}: {failure.draft.label}")
            found_by = f"optest fuzz --seed {seed} found this on {backend}"
            small = _shrunk(terminal, fuzzer, space, failure, shrink_time)
            _save(terminal, fuzzer, small, path, found_by)
            sys.exit(1)
    if not fuzzer.passed:
        terminal.paragraph(one_line(f"nothing ran on {backend}: {tally}"), "bold red")
        sys.exit(5)
    terminal.paragraph(f"no failure: {tally}", "bold green")


def _space(
    spelling: str,
    case: Case | None,
    dtypes: Sequence[str],
    layouts: Sequence[str],
    data: Sequence[str],
    most: int,
) -> Space:
    op = case.chain[0].op if case else find_op(op_name(spelling, set()))
    names = list(map(dtype_name, dtypes))
    assert op is not None
    for name in names:
        if DTYPES[name].kind not in op.kinds:
            raise usage_error(f"{op.name} does not take {name}")
    for what, words, known in (("layout", layouts, LAYOUTS), ("data", data, op.data_names)):
        for word in words:
            if word not in known:
                raise usage_error(f"unknown {what} '{word}'", suggest(word, known))
    settings = op, names, layouts, data, most
    return OwnSpace(*settings, case=case) if case else Space(*settings)


def _shrunk(
    terminal: Terminal, fuzzer: Fuzzer, space: Space, found: Failure, seconds: float
) -> Failure:
    small, finished = fuzzer.shrink(space, found, seconds)
    sizes = f"from {found.draft.elements:,} to {counted(small.draft.elements, 'input element')}"
    terminal.paragraph(f"shrunk {sizes}" + ", then stopped early" * (not finished))
    return small


def _save(terminal: Terminal, fuzzer: Fuzzer, small: Failure, path: Path, found_by: str) -> None:
    try:
        replayed = fuzzer.save(small.draft, path, found_by)
    except OSError as error:
        raise InputError(Problem(str(path), 0, f"cannot be written: {error.strerror}")) from None
    if replayed.status in RED:
        print_failures(terminal, [replayed], everything=False)
    else:
        terminal.paragraph(small.result.message, indent=2)
        terminal.paragraph("the file then passed: the fault comes and goes", "yellow")
    terminal.line()
    terminal.line(one_line(f"wrote {path}"), "bold red")

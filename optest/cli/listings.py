"""The commands that show what there is, and run no kernel."""

import os
import sys
from collections.abc import Sequence

import click

from optest.backends import cache_space
from optest.backends.builtin_arrays import array_kernels_by_op
from optest.backends.frameworks.coverage import FRAMEWORKS, mapped_ops
from optest.backends.registry import BUILT_IN, added_backends, check_against_tests
from optest.cli import completion
from optest.cli.options import overrides_exams, selects_tests
from optest.engine.job.jobs import Options, too_large
from optest.engine.local.pool import Pool
from optest.ops.core.attrs import with_defaults
from optest.ops.core.features import features_of
from optest.ops.core.record import Op
from optest.ops.core.templates import Template
from optest.ops.reference.sketching import sketching
from optest.ops.registry import added_ops, by_family, find_op, gradient_op, suggest_op
from optest.report.terminal import Cell, Terminal
from optest.report.wording import counted, one_line
from optest.spec.exams.selecting import Exams
from optest.spec.loading import load_cases
from optest.spec.selection import Selection
from optest.syntax.problems import InputError, Problems, usage_error

_UNCHECKED = "only a run gives the outputs' shapes at this size, so they were not checked"


@click.command("list")
@selects_tests
@overrides_exams
def list_tests(targets: Sequence[str], selection: Selection, exam: str | None) -> None:
    """Print the id of each test that would run.

    \b
    Example:
      optest list cases/ --tag level0 --dtype float16
    """
    exams = Exams(exam, selection, is_for_built_ins=True, on_cached=cache_space.grown)
    with sketching():
        loaded = load_cases(*targets, exam=exams)
    tests = selection.apply(loaded)
    click.echo("".join(test.id + "\n" for test in tests), nl=False)
    click.echo(counted(len(tests), "test"), err=True)
    sys.exit(0 if tests else 5)


@click.command()
@selects_tests
@click.option(
    "-b",
    "--backend",
    "files",
    metavar="FILE",
    multiple=True,
    help="Check it too.",
    shell_complete=completion.backends,
)
def validate(targets: Sequence[str], selection: Selection, files: Sequence[str]) -> None:
    """Check case files, and report every problem, without running a kernel.

    \b
    Example:
      optest validate cases/
    """
    problems = Problems()
    is_unnamed = not click.get_current_context().params["targets"]
    if files and is_unnamed and not os.path.exists("cases"):  # as for `check`, which needs none
        targets = ()
    with problems.gathering(), sketching() as sketch:
        tests = selection.apply(load_cases(*targets, exam=Exams("quick", selection)))
        sure = (test for test in tests if (test.file, test.line) not in sketch.guessed)
        if refused := list(filter(None, (too_large(test, 1) for test in sure))):
            raise InputError(*refused)
    with problems.gathering(), Pool(Options(files)) as pool:
        pool.backends()
    problems.raise_any()
    check_against_tests(pool.requests, tests)
    for warning in dict.fromkeys(f"{t.file}:{t.line}: {w}" for t in tests for w in t.warnings):
        click.echo(f"warning: {one_line(warning)}", err=True)
    for file, line in sorted(sketch.guessed & {(test.file, test.line) for test in tests}):
        click.echo(one_line(f"note: {file}:{line}: {_UNCHECKED}"), err=True)
    if not targets:
        click.echo(f"{counted(len(files), 'backend')}, no problems")
        return
    in_files = counted(len({test.file for test in tests}), "file")
    click.echo(f"{counted(len(tests), 'test')} in {in_files}, no problems")
    sys.exit(0 if tests else 5)


@click.command()
@click.argument("name", required=False, shell_complete=completion.ops)
def ops(name: str | None) -> None:
    """List the ops with their signatures, or describe one.

    \b
    Example:
      optest ops prelu_grad
    """
    terminal = Terminal()
    if name is None:
        rows = [
            [op.name, family, op.signature, " ".join(_backends_with(op))]
            for family, of in {**by_family(), "added": list(added_ops().values())}.items()
            for op in of
        ]
        terminal.table(["op", "family", "inputs; attrs -> outputs", "backends"], rows, wrap=[2, 3])
    elif op := find_op(name):
        _describe(terminal, op)
    else:
        raise usage_error(f"unknown op '{name}'", suggest_op(name))


def _backends_with(op: Op) -> list[str]:
    own = ["numpy", "cupy"] if op.name in array_kernels_by_op() else []
    return own + [name for name in FRAMEWORKS if op.name in mapped_ops(name)]


def _templates(op: Op) -> list[Template]:
    return op.templates(with_defaults(op.all_attrs, {}))


def _describe(terminal: Terminal, op: Op) -> None:
    terminal.paragraph(f"{op.name}: {op.signature}", "bold")
    facts = {
        "also spelled": ", ".join(op.aliases),
        "dtypes": ", ".join(op.kinds),
        "data": ", ".join(op.data_names),
        "shapes in exams": "; ".join(dict.fromkeys(t.text or "0-d" for t in _templates(op))),
        "gradient": f"{op.name}_grad"
        if gradient_op(op.name)
        else "derived" * bool(op.derivative or op.pullback or (op.decomposition and not op.wrt)),
        **{f"feature {name}": meaning for name, meaning in features_of(op).items()},
        "backends": ", ".join(_backends_with(op)),
        **{f"conventions for {c.question}": ", ".join(c.choices) for c in op.conventions},
    }
    for topic, fact in facts.items():
        if fact:
            terminal.paragraph(f"{topic}: {fact}", indent=2)


@click.command()
@click.option("--device", help="The device, for backends that have several.")
def backends(device: str | None) -> None:
    """Show which built-in backends work here, and why the others do not.

    \b
    Example:
      optest backends
    """
    rows: list[list[Cell]] = []
    for name, kind in (BUILT_IN | added_backends()).items():
        try:
            with Pool(Options([name], device)) as pool:
                (environment,) = pool.backends().values()
            works, details = ("yes", "green"), ", ".join(f"{k} {v}" for k, v in environment.items())
        except InputError as error:
            works, details = ("no", "yellow"), str(error)
        rows.append([name, ", ".join(kind.modes), works, f"{kind.summary}: {details}"])
    Terminal().table(["backend", "modes", "works", "details"], rows, wrap=[1, 3])

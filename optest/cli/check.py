"""`optest check`."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import click

from optest.backends.contract import Request
from optest.cli import completion
from optest.cli.known_files import KnownFiles
from optest.cli.options import (
    describes_op,
    overrides_timeout,
    selects_backends,
    sets_verbosity,
    several,
)
from optest.cli.report_files import conclude, writes_reports
from optest.cli.report_places import check_distinct, check_unread, check_writable, files_of
from optest.cli.running import Part, controls_run, run_with_progress
from optest.cli.stale_reports import ReportingCommand
from optest.engine.job.jobs import Options
from optest.engine.local.pool import open_session
from optest.model.tests import Test
from optest.report.quorum import with_quorum
from optest.report.terminal import Terminal
from optest.spec.exams.levels import LEVELS
from optest.spec.selection import dtype_name
from optest.syntax.problems import suggest, usage_error
from optest.tools.check.paper import Brief, Paper, set_paper


@dataclass(frozen=True)
class _CheckOptions(Options):
    brief: Brief = field(kw_only=True)

    def rerun_start(self, tests: Sequence[Test], request: Request) -> list[str]:
        """With all backends, since a test may have been fitted to another one."""
        brief = self.brief
        ops = [each for each in brief.ops if ":" in each or each.endswith(".py")]
        ops += (each.op for each in tests if not each.program.forward[0].user)
        words = ["check", *dict.fromkeys(ops)]
        words += (word for backend in self.backends for word in ("-b", backend))
        words += ["--exam", brief.level] * (brief.level == "thorough")
        words += ["--dtype", ",".join(brief.dtypes)] * bool(brief.dtypes)
        words += ["--shapes", brief.shapes or ""] * (brief.shapes is not None)
        for name, sizes in brief.sizes.items():
            words += ["--size", f"{name}={','.join(map(str, sizes))}"]
        words += ["--arrays", brief.arrays] * bool(brief.arrays)
        words += (word for pair in brief.attrs.items() for word in ("--attr", "=".join(pair)))
        words += ["--backward"] * brief.backward
        return words + [word for each in tests for word in ("--id", each.local_id)]


def _sizes(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> dict[str, list[int]]:
    sizes: dict[str, list[int]] = {}
    for text in given:
        match = re.fullmatch(
            r"([A-Za-z_]\w*)=([0-9]{1,12}(?:,[0-9]{1,12})*)", text.replace(" ", "")
        )
        if match is None:
            raise click.BadParameter(f"'{text}' is not a name and sizes, such as N=768,4096")
        sizes.setdefault(match[1], []).extend(map(int, match[2].split(",")))
    return sizes


@click.command(cls=ReportingCommand)
@click.argument("ops", nargs=-1, metavar="[OP|FILE.py[:NAME]]...", shell_complete=completion.ops)
@partial(selects_backends, is_required=True)
@click.option(
    "--exam",
    type=click.Choice(list(LEVELS)),
    default="standard",
    help="How hard.  [default: standard]",
)
@click.option(
    "--size",
    "sizes",
    metavar="N=4096",
    multiple=True,
    callback=_sizes,
    help="A size that matters to you, tested beside the drawn ones.",
)
@describes_op
@several("--dtype", "dtypes", "In place of the kernel's, or of float16, bfloat16 and float32.")
@click.option("--backward", is_flag=True, help="Test the gradient too.")
@click.option("--id", "ids", metavar="ID", multiple=True, help="Only these tests, in this order.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    metavar="DIR",
    help="Write the exams there, as case files for `run`.",
)
@controls_run
@sets_verbosity
@overrides_timeout
@writes_reports
def check(
    *,
    ops: Sequence[str],
    backends: Sequence[str],
    device: str | None,
    exam: str,
    sizes: dict[str, list[int]],
    shapes: str | None,
    arrays: str | None,
    attrs: dict[str, str],
    dtypes: Sequence[str],
    backward: bool,
    ids: Sequence[str],
    save: Path | None,
    seed: int | None,
    jobs: int | None,
    exitfirst: bool,
    max_skips: int | None,
    known: Sequence[str],
    dump: Path | None,
    scheduler: str | None,
    shard: Part | None,
    verbosity: int,
    timeout: float | None,
    **files: Path | None,
) -> None:
    """Examine a backend's kernels, with inputs fitted to what each takes. Needs no case file.

    \b
    Example:
      optest check softmax -b kernels.yaml
    """
    if not backends:
        raise usage_error("there are no kernels to check", "name them, as in `-b kernels.yaml`")
    check_writable({**files, "dump": dump and dump / "tensors", "save": save and save / "cases"})
    check_distinct(files)
    chosen = list(dict.fromkeys(map(dtype_name, dtypes)))
    brief = Brief(ops, exam, chosen, sizes, shapes, backward, seed, arrays or "", attrs)
    options = _CheckOptions(
        backends=backends,
        device=device,
        jobs=jobs,
        stop_at_first_failure=exitfirst,
        timeout=timeout,
        seed=seed,
        known=known,
        scheduler=scheduler,
        dump=dump,
        brief=brief,
    )
    terminal, known_files = Terminal(), KnownFiles(known, None)
    with open_session(options) as pool:
        paper = set_paper(brief, pool)
        tests = known_files.mark(_with_ids(paper, ids) if ids else list(paper.tests.values()))
        check_unread(files, [*known, *(each.target for each in pool.requests), *files_of(tests)])
        if save is not None:
            from optest.spec.writing import write_suite

            write_suite(save, tests)
        origin = ascii((shapes, arrays, sorted(attrs.items())))  # which ids need not show
        report = run_with_progress(pool, tests, terminal, verbosity, shard, origin)
    report = replace(report, max_skips=max_skips)
    if not ids:
        report = with_quorum(replace(report, unexamined=paper.gaps), paper.problems)
    if ops:  # the other entries were not asked about
        wanted = {step.op for test in tests for step in test.program.steps}
        for name, entries in report.entries.items():
            report.entries[name] = [entry for entry in entries if entry.op in wanted]
    report.warnings.extend(paper.remarks)
    report.environment.update(device=device, command=shlex.join(["optest", *sys.argv[1:]]))
    conclude(report, files, terminal, verbosity)


def _with_ids(paper: Paper, ids: Sequence[str]) -> list[Test]:
    wanted = [each.rpartition("::")[2] for each in ids]
    for each in wanted:
        if each not in paper.tests:
            fix = suggest(each, list(paper.tests)[:2000])
            raise usage_error(f"no test has the id '{each}'", fix or "give the flags that drew it")
    return [paper.tests[each] for each in wanted]

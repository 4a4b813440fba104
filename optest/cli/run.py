"""`optest run`."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal

import click

from optest.backends import cache_space
from optest.backends.registry import BUILT_IN, is_users
from optest.cli.last_failed import remember, retry
from optest.cli.options import (
    overrides_exams,
    overrides_timeout,
    selects_backends,
    selects_tests,
    sets_verbosity,
    uses_store,
)
from optest.cli.report_files import conclude, write_reports, writes_reports
from optest.cli.report_places import check_distinct, check_unread, check_writable, files_of
from optest.cli.running import FILE, Part, controls_run, making_lasting_objects, run_with_progress
from optest.cli.stale_reports import ReportingCommand
from optest.engine.job.jobs import Options
from optest.engine.local.pool import open_session
from optest.engine.process.children import default_jobs
from optest.engine.session import Session
from optest.golden.store import Store
from optest.report.terminal import Terminal
from optest.spec.exams.selecting import Exams
from optest.spec.loading import load_cases
from optest.spec.selection import Selection
from optest.syntax.problems import usage_error


@click.command(cls=ReportingCommand)
@selects_backends
@selects_tests
@overrides_exams
@controls_run
@click.option("--last-failed", is_flag=True, help="Only the tests that failed when last run here.")
@sets_verbosity
@overrides_timeout
@click.option("--build-only", is_flag=True, help="Compile the kernels, and run no test.")
@click.option("--arch", metavar="sm_XX", help="The GPU to compile for, or to emulate.")
@click.option("--write-known", type=FILE, help="Write this run's failures as such rules.")
@click.option(
    "--golden",
    type=click.Choice(["auto", "require", "live"]),
    default="auto",
    help="`require` makes a missing or stale golden an error, and `live` ignores the store.",
)
@uses_store
@writes_reports
def run(
    *,
    targets: Sequence[str],
    selection: Selection,
    exam: str | None,
    backends: Sequence[str],
    device: str | None,
    seed: int | None,
    jobs: int | None,
    scheduler: str | None,
    exitfirst: bool,
    shard: Part | None,
    last_failed: bool,
    verbosity: int,
    timeout: float | None,
    max_skips: int | None,
    build_only: bool,
    arch: str | None,
    known: Sequence[str],
    write_known: str | None,
    golden: Literal["auto", "require", "live"],
    dump: Path | None,
    store: Store,
    **files: Path | None,
) -> None:
    """Run the tests of some case files, folders or ids (by default cases/).

    \b
    Example:
      optest run cases/ --op softmax -b kernels.py --junit report.xml
    """
    check_writable({**files, "dump": dump and dump / "tensors"})
    check_distinct({**files, "write-known": Path(write_known) if write_known else None})
    if arch is not None and not re.fullmatch(r"sm_\d+[a-z]?", arch):
        raise usage_error(f"'{arch}' is not a GPU architecture", "write it as sm_90")
    if build_only and write_known:
        raise usage_error("--write-known needs the tests to run", "leave out --build-only")
    if last_failed and shard:
        raise usage_error("each machine has its own last failures, so they cannot be sharded")
    options = Options(
        backends=backends or ["numpy"],
        device=device,
        jobs=jobs,
        stop_at_first_failure=exitfirst,
        timeout=timeout,
        golden=golden,
        store=store,
        seed=seed,
        build_only=build_only,
        arch=arch,
        known=known,
        scheduler=scheduler,
        dump=dump,
    )
    terminal, known_files = Terminal(), None
    if known or write_known:
        from optest.cli.known_files import KnownFiles

        known_files = KnownFiles(known, write_known)
    failed = retry(options, backends) if last_failed else None
    if failed:
        options = failed.options
        targets = click.get_current_context().params["targets"] or failed.files or targets
    with open_session(options) as pool:
        exams = Exams(
            exam,
            selection,
            kernels=cache(partial(_ops_offered, pool)),
            is_for_built_ins=all(request.target in BUILT_IN for request in pool.requests),
            # A rule for a file that was passed over would look stale.
            on_cached=None if known_files else cache_space.grown,
            processes=min(options.workers, default_jobs()),
            on_tests=None if selection.narrows or last_failed or shard else pool.expect,
        )
        with making_lasting_objects():
            loaded = load_cases(*targets, seed=options.seed, exam=exams)
        check_unread(files, [*known, *(r.target for r in pool.requests), *files_of(loaded, store)])
        tests = selection.apply(known_files.mark(loaded) if known_files else loaded)
        again = [test for test in tests if test.id in failed.ids] if failed else []
        tests = again or tests
        report = run_with_progress(pool, tests, terminal, verbosity, shard)
    report = replace(report, max_skips=max_skips)
    report.environment.update(device=options.device, command=shlex.join(["optest", *sys.argv[1:]]))
    if build_only:
        from optest.report.builds import build_exit_code, print_builds

        print_builds(terminal, report, verbosity=verbosity)
        write_reports(report, files)
        sys.exit(build_exit_code(report))
    if last_failed and not again:
        report.warnings.append("none of these tests failed when last run, so all were run")
    if exams.is_lowered and any(test.is_drawn for test in tests):
        report.warnings.append("built-in backends sit quick exams; `--exam standard` draws more")
    remember(report, list(map(str, pool.requests)), options)
    if known_files:
        known_files.finish(report, pool.requests, targets, exams.partial)
    conclude(report, files, terminal, verbosity)


def _ops_offered(session: Session) -> set[str] | None:
    """Only the user's own backends say."""
    if not all(map(is_users, session.requests)):
        return None
    from optest.tools.check.subjects import subjects_by_backend

    return {each.op for own in subjects_by_backend(session, ()).values() for each in own}

"""Prints which of the reported faults optest catches, and which of their twins it flags."""

import os
import subprocess
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import click

HERE = Path(__file__).resolve().parent
KERNELS = sorted((HERE / "kernels").glob("*_*.py"))


def op_of(kernel: Path) -> str:
    """A kernel's file is named OP_PROJECT.py."""
    return kernel.stem.rpartition("_")[0]


def _is_red(arguments: Sequence[str], root: Path, mended: bool) -> bool:
    environment = {key: value for key, value in os.environ.items() if key != "MENDED"}
    environment["PYTHONPATH"] = str(root)
    if mended:
        environment["MENDED"] = "1"
    command = [sys.executable, "-m", "optest", *arguments]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        said = done.stdout + done.stderr
        raise click.ClickException(f"no verdict from optest {' '.join(arguments)}\n{said}")
    return done.returncode == 1


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--check", is_flag=True, help="Use `optest check` in place of the shipped cases.")
@click.option("-j", "--jobs", type=click.IntRange(1), default=1, help="Tests to run at once.")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=HERE.parents[1],
    help="Another checkout, whose optest and cases to measure.",
)
def main(names: Sequence[str], check: bool, jobs: int, root: Path) -> None:
    chosen = [path for path in KERNELS if any(fnmatchcase(path.stem, n) for n in names or "*")]
    if not chosen:
        raise click.UsageError("no kernel matches; a name is a glob, like 'conv2d_*'")
    catches = alarms = 0
    click.echo(f"{'report':26}{'fault':8}twin")
    for kernel in chosen:
        op = op_of(kernel)
        arguments = ["check", op] if check else ["run", "cases/", "--op", op]
        arguments += ["-b", str(kernel), "-q", "-x", "-j", str(jobs)]
        caught, flagged = (_is_red(arguments, root, mended) for mended in (False, True))
        catches, alarms = catches + caught, alarms + flagged
        fault, twin = "caught" if caught else "missed", "flagged" if flagged else "passed"
        click.echo(f"{kernel.stem:26}{fault:8}{twin}")
    click.echo(f"caught {catches} of {len(chosen)} faults, flagged {alarms} of {len(chosen)} twins")


if __name__ == "__main__":
    main()

"""Counts the reported faults that optest catches, and their mended twins that it flags.

NAMES are globs of kernels, like 'conv2d_*'. The totals come first, then a row for each kernel.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import click

HERE = Path(__file__).resolve().parent
KERNELS = sorted((HERE / "kernels").glob("*_*.py"))


def op_of(kernel: Path) -> str:
    """A kernel's file is named OP_PROJECT.py."""
    return kernel.stem.rpartition("_")[0]


@dataclass(frozen=True)
class Outcome:
    """One run of optest. `red` is None if it gave no verdict, and `said` then holds its output."""

    red: bool | None
    said: str


@dataclass(frozen=True)
class Score:
    name: str
    fault: Outcome
    twin: Outcome

    @property
    def caught(self) -> bool:
        """A fault that is red beside a red twin may be red for another reason."""
        return self.fault.red is True and self.twin.red is False

    @property
    def undecided(self) -> list[Outcome]:
        return [outcome for outcome in (self.fault, self.twin) if outcome.red is None]


def _judge(kernel: Path, mended: bool, check: bool, root: Path, flags: Sequence[str]) -> Outcome:
    environment = {key: value for key, value in os.environ.items() if key != "MENDED"}
    environment["PYTHONPATH"] = str(root)
    if mended:
        environment["MENDED"] = "1"
    op = op_of(kernel)
    arguments = ["check", op] if check else ["run", "cases/", "--op", op, "-x"]
    with tempfile.TemporaryDirectory() as scratch:
        # Keeps these failures out of the record that `--last-failed` reads.
        environment["OPTEST_CACHE_DIR"] = str(Path(scratch, "cache"))
        report = Path(scratch, "report.json")
        arguments += ["-b", str(kernel), "--json", str(report), *flags]
        done = subprocess.run(
            [sys.executable, "-m", "optest", *arguments],
            # `check` has no shipped cases at hand, and leaves nothing in the checkout.
            cwd=scratch if check else root,
            env=environment,
            capture_output=True,
            text=True,
        )
        # Python also exits with 1 on a traceback, but then no report is written.
        if done.returncode not in (0, 1) or not report.exists():
            return Outcome(None, f"exit code {done.returncode}\n{done.stdout}{done.stderr}")
        counts = json.loads(report.read_text(encoding="utf-8"))["summary"]
    return Outcome(done.returncode == 1, ", ".join(f"{n} {word}" for word, n in counts.items()))


def total_line(scores: Sequence[Score]) -> str:
    caught = sum(score.caught for score in scores)
    flagged = sum(score.twin.red is True for score in scores)
    line = f"caught {caught} of {len(scores)} faults, flagged {flagged} of {len(scores)} twins"
    undecided = sum(len(score.undecided) for score in scores)
    return f"{line}; no verdict from {undecided} of {2 * len(scores)} runs" if undecided else line


def detail_lines(scores: Sequence[Score]) -> Iterator[str]:
    def cell(outcome: Outcome) -> str:
        if outcome.red is None:
            return "no verdict"
        return f"{'red' if outcome.red else 'green'} ({outcome.said})"

    yield f"\n{'report':24} {'caught':6} {'fault':34} twin"
    for score in scores:
        caught = "yes" if score.caught else "no"
        yield f"{score.name:24} {caught:6} {cell(score.fault):34} {cell(score.twin)}"
    for score in scores:
        if score.undecided:
            yield f"\n{score.name}: {score.undecided[0].said.rstrip()}"


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--check", is_flag=True, help="Use `optest check` in place of the shipped cases.")
@click.option("--totals", is_flag=True, help="Print the totals alone, and name no kernel.")
@click.option("--flags", default="", help="More flags for optest, like '-j 2 --seed 7'.")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=HERE.parents[1],
    help="Another checkout, whose optest and cases to measure.",
)
def main(names: Sequence[str], check: bool, totals: bool, flags: str, root: Path) -> None:
    chosen = [path for path in KERNELS if any(fnmatchcase(path.stem, n) for n in names or "*")]
    if not chosen:
        raise click.UsageError("no kernel matches; a name is a glob, like 'conv2d_*'")
    if not (root / "optest").is_dir():
        raise click.UsageError(f"{root} is not a checkout of optest")
    scores = []
    for kernel in chosen:
        fault, twin = (
            _judge(kernel, mended, check, root, shlex.split(flags)) for mended in (False, True)
        )
        scores.append(Score(kernel.stem, fault, twin))
    click.echo(total_line(scores))
    if not totals:
        click.echo("\n".join(detail_lines(scores)))
    if any(score.undecided for score in scores):
        sys.exit(1)


if __name__ == "__main__":
    main()

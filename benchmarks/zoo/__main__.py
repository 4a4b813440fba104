"""Prints the catch rate and the false alarms of the shipped suite, and of a plain test."""

import sys
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from functools import partial

import click

from benchmarks.zoo import plain
from benchmarks.zoo.exhibits import INDEX_WIDTH, Exhibit, exhibits
from benchmarks.zoo.proofs import objection
from benchmarks.zoo.suite import ROOT, Trials, by_op
from optest import Result, Test, load_cases
from optest.cli.options import overrides_exams
from optest.spec.exams.selecting import Exams

TARGET = 0.98
Suite = Callable[[Sequence[Exhibit], int | None], dict[str, list[Test]]]


def _tests_for(
    cases: str, exam: str | None, group: Sequence[Exhibit], seed: int | None
) -> dict[str, list[Test]]:
    exams = Exams(exam, kernels=lambda: {exhibit.op for exhibit in group})
    return by_op(load_cases(cases, seed=seed, exam=exams))


def _row(title: str, group: Sequence[Exhibit], *reds: Collection[str]) -> str:
    counts = [sum(exhibit.name in red for exhibit in group) for red in reds]
    return f"{title:22}{len(group):8}" + "".join(f"{n:7} {n / len(group):6.1%}" for n in counts)


def _story(exhibit: Exhibit, result: Result) -> str:
    return f"{exhibit.name}: {result.id}: {result.status}: {result.message.splitlines()[0][:160]}"


def _score_wrong(trials: Trials, wrong: Sequence[Exhibit], suite: Suite, verbose: bool) -> bool:
    tests, caught, notes = suite(wrong, None), set(), []
    for exhibit in wrong:
        result = trials.first_red(exhibit, tests[exhibit.op])
        if result is None:
            notes.append(f"missed {exhibit.name} ({exhibit.kind}, {exhibit.dtypes[0]})")
        elif result.status != "fail":  # no fault in the zoo raises, so this is a slip in the zoo
            notes.append(f"not counted {_story(exhibit, result)}")
        else:
            caught.add(exhibit.name)
            if verbose:
                click.echo(f"caught {_story(exhibit, result)}")
    by_plain = {exhibit.name for exhibit in wrong if plain.is_red(exhibit)}
    click.echo(f"{'caught':22}{'kernels':>8}{'optest':>14}{'plain test':>14}")
    for kind in sorted({str(exhibit.kind) for exhibit in wrong}):
        click.echo(_row(kind, [e for e in wrong if e.kind == kind], caught, by_plain))
    click.echo("\n".join([_row("all", wrong, caught, by_plain), *notes, ""]))
    return len(caught) >= TARGET * len(wrong)


def _score_right(trials: Trials, right: Sequence[Exhibit], suite: Suite, seeds: range) -> bool:
    alarms, by_plain = set(), set()
    click.echo(f"{'false alarms':22}{'kernels':>8}{'optest':>14}{'plain test':>14}")
    for seed in seeds:
        tests = suite(right, seed or None)
        reds = {e.name: r for e in right if (r := trials.first_red(e, tests[e.op]))}
        plain_reds = {exhibit.name for exhibit in right if plain.is_red(exhibit, seed)}
        click.echo(_row(f"seed {seed}", right, reds, plain_reds))
        for name, result in reds.items():
            click.echo(f"false alarm {_story(exhibits()[name], result)}")
        alarms |= set(reds)
        by_plain |= plain_reds
    click.echo(_row("in any seed", right, alarms, by_plain))
    return not alarms


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--only", type=click.Choice(["wrong", "right"]), help="Run one half of the zoo.")
@click.option("--seeds", type=click.IntRange(1), default=1, help="Repeat the right kernels.")
@click.option("--first-seed", type=click.IntRange(0), default=0, help="0 is each case's own.")
@click.option("--cases", type=click.Path(exists=True), help="In place of the shipped cases.")
@overrides_exams
@click.option("--large", is_flag=True, help="Run only the index-width faults: 7 GiB, and minutes.")
@click.option("-v", "--verbose", is_flag=True, help="Show the test that caught each kernel.")
def main(
    names: Sequence[str],
    only: str | None,
    seeds: int,
    first_seed: int,
    cases: str | None,
    exam: str | None,
    large: bool,
    verbose: bool,
) -> None:
    cases = cases or str(ROOT / ("examples/large" if large else "cases"))
    everything = list(exhibits().values())
    chosen = [e for e in everything if any(fnmatchcase(e.name, glob) for glob in names or "*")]
    chosen = [exhibit for exhibit in chosen if (exhibit.kind == INDEX_WIDTH) == large]
    wrong = [exhibit for exhibit in chosen if exhibit.kind and only != "right"]
    right = [exhibit for exhibit in chosen if not exhibit.kind and only != "wrong"]
    if not wrong + right:
        raise click.UsageError("no kernel matches; a name is a glob over op/label, like 'sum/*'")
    if unproved := [f"{e.name}: {why}" for e in wrong if (why := objection(e, everything))]:
        raise click.ClickException("\n".join(["these proofs do not hold", *unproved]))
    suite = partial(_tests_for, cases, exam)
    with Trials() as trials:
        enough = not wrong or _score_wrong(trials, wrong, suite, verbose)
        quiet = not right or _score_right(
            trials, right, suite, range(first_seed, first_seed + seeds)
        )
    if not large and not names:
        click.echo("The index-width faults are counted apart, with --large.")
    sys.exit(0 if enough and quiet else 1)


main()

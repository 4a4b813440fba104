"""`optest record`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from optest.backends.arrays import require
from optest.cli.report_places import check_place
from optest.report.terminal import Terminal
from optest.report.wording import counted, one_line
from optest.spec.loading import SUFFIXES
from optest.spec.writing import check_replaceable, write_document
from optest.syntax.problems import InputError, Problem, error_in_code

_RECORDED = "# Written by `optest record`, which replaces it while this line stands.\n"


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, metavar="[ARGS]...", type=click.UNPROCESSED)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE",
    required=True,
    help="The case file to write.",
)
def record(script: Path, arguments: Sequence[str], output: Path) -> None:
    """Run a PyTorch program, and write a case for each distinct call that it makes.

    \b
    Example:
      optest record -o cases/model.yaml train.py -- --steps 1
    """
    if output.suffix.lower() not in SUFFIXES:
        raise InputError(Problem(str(output), 0, "a case file's name must end in .yaml"))
    check_place(output)
    check_replaceable(output, _RECORDED, "record", "choose another name")
    require("torch", "optest with the extra torch")
    from optest.tools.record.cases import cases_from
    from optest.tools.record.watching import Watch, run_watched

    watch, failure = Watch(), None
    place = output.absolute()  # the program may change the folder
    try:
        run_watched(script, arguments, watch)
    except KeyboardInterrupt:  # a way to end a long run, whose calls only repeat
        pass
    except (Exception, SystemExit) as error:
        if not isinstance(error, SystemExit) or error.code:
            failure = error_in_code(str(script), error)
    recorded, terminal = cases_from(watch), Terminal()
    if recorded.cases:
        write_document(place, {"golden": "live", "cases": recorded.cases}, _RECORDED)
        terminal.line(one_line(f"wrote {counted(len(recorded.cases), 'case')} to {output}"))
    if recorded.lacking:
        listed = (f"{op} ({counted(n, 'call')})" for op, n in recorded.lacking.most_common())
        terminal.paragraph(f"the catalogue lacks these, as they were called: {', '.join(listed)}")
    if failure is not None:
        raise failure
    if not recorded.cases:
        terminal.line(one_line(f"{script} called no op of the catalogue"), "bold red")
        sys.exit(5)

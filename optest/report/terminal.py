"""A console on which users' text stays text."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from optest.report.wording import one_line, printable

_PIPE_WIDTH = 200
"""A pipe has no width of its own, and whole lines are easier to search."""
_NARROWEST = 8

Cell = str | tuple[str, str]
"""Text, or text with its style."""


class Terminal:
    def __init__(self, file: TextIO | None = None) -> None:
        file = file or sys.stdout
        sized = file.isatty() or os.environ.get("COLUMNS", "").isdigit()
        self.console = Console(
            file=file,
            width=None if sized else _PIPE_WIDTH,
            color_system=None if os.environ.get("NO_COLOR") else "auto",
            markup=False,
            emoji=False,
            highlight=False,
        )

    def line(self, text: str = "", style: str = "") -> None:
        """Never wrapped, so that a command or a path can be copied."""
        self.console.print(Text(printable(text), style), soft_wrap=True)

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        for line in printable(text).expandtabs(4).split("\n"):
            margin = indent + len(line) - len(line.lstrip())
            pieces = [line.strip()]
            if margin + cell_len(pieces[0]) > self.console.width:
                width = max(self.console.width - margin - 2, _NARROWEST)
                pieces = [
                    piece.plain.rstrip() for piece in Text(pieces[0]).wrap(self.console, width)
                ]
            for number, piece in enumerate(pieces):
                self.line(" " * (margin + 2 * bool(number)) + piece, style)

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[Cell]], wrap: Sequence[int]
    ) -> None:
        """Where it is too wide, the columns in `wrap` give way, the widest first.

        Laid out here because rich's Table takes seconds for thousands of rows.
        """
        cells = [[(one_line(header), "bold") for header in headers]]
        for row in rows:
            cells.append(
                [(one_line(c), "") if isinstance(c, str) else (one_line(c[0]), c[1]) for c in row]
            )
        widths = [max(cell_len(row[column][0]) for row in cells) for column in range(len(headers))]
        gap = 2 if sum(widths) + 2 * (len(widths) - 1) <= self.console.width else 1
        for _ in range(sum(widths) + gap * (len(widths) - 1) - self.console.width):
            widest = max(wrap, key=widths.__getitem__)
            widths[widest] -= widths[widest] > _NARROWEST
        for row in cells:
            columns = [_fold(text, width) for (text, _), width in zip(row, widths, strict=True)]
            for number in range(max(map(len, columns))):
                line = Text()
                for pieces, (_, style), width in zip(columns, row, widths, strict=True):
                    piece = pieces[number] if number < len(pieces) else ""
                    line.append(piece, style or None).append(" " * (width - cell_len(piece) + gap))
                line.rstrip()
                if self.console.color_system is None:
                    self.console.file.write(line.plain + "\n")
                else:
                    self.console.print(line, soft_wrap=True)


def _fold(text: str, width: int) -> list[str]:
    """Breaks after a separator where there is one."""
    pieces = []
    while cell_len(text) > width:
        head = chop_cells(text, width)[0]
        cut = max(map(head.rfind, " /+,:")) + 1 or head.rfind("_") + 1 or head.rfind("x") + 1
        cut = len(head) if text[len(head)] == " " or not cut else cut
        pieces.append(text[:cut].rstrip())
        text = text[cut:].lstrip()
    return [*pieces[:1], *map(printable, [*pieces[1:], text])] if pieces else [text]

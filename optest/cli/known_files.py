"""`--known` and `--write-known`."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from optest.backends.contract import Request
from optest.backends.registry import name_with_mode
from optest.cli.report_files import write_file
from optest.cli.report_places import check_place
from optest.model.results import RED, Report
from optest.report.known import render_known
from optest.spec.known import KnownFailures
from optest.syntax.documents import read_file_text
from optest.syntax.problems import InputError, Problem


class KnownFiles:
    def __init__(self, files: Sequence[str], to_write: str | None) -> None:
        self.mark = (known := KnownFailures(*files)).mark
        self._known = known
        self._to_write = None if to_write is None else Path(to_write)
        self._adds = False
        if self._to_write is not None:
            check_place(self._to_write)
            if self._to_write.is_file():
                _refuse_to_overwrite_another_kind(self._to_write)
                self._adds = any(os.path.samefile(file, self._to_write) for file in files)

    def finish(
        self,
        report: Report,
        requests: Sequence[Request],
        targets: Sequence[str],
        undrawn: Collection[str],
    ) -> None:
        """Adds the warnings to the report, and writes the file."""
        if report.interrupted:
            return
        pairs = zip(report.backends, requests, strict=True)
        with_modes = {name: name_with_mode(name, request) for name, request in pairs}
        report.warnings.extend(self._known.unmatched(list(with_modes.values()), targets, undrawn))
        if self._to_write is None:
            return
        # A run that tested nothing knows no failures, and must not forget those in the file.
        broken = not self._adds and not all(result.excusable for result in report.results)
        if report.idle_backends or (broken and self._to_write.exists()):
            report.warnings.append(f"{self._to_write} was not written, since kernels did not run")
            return
        rules = render_known(report, with_modes)
        if not self._adds:
            write_file(self._to_write, rules)
        elif any(result.status in RED and result.excusable for result in report.results):
            # As a further document, so that the reasons and comments written by hand stay.
            earlier = read_file_text(str(self._to_write)).rstrip()
            write_file(self._to_write, f"{earlier}\n---\n".encode() + rules)


def _refuse_to_overwrite_another_kind(path: Path) -> None:
    try:
        KnownFailures(path)
    except InputError:
        cause = "--write-known would overwrite this file, which is not one of known failures"
        raise InputError(Problem(str(path), 0, cause)) from None

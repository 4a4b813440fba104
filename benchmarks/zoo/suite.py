"""Runs the zoo's kernels through optest, as a kernels.py, over a folder of cases."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks.zoo.exhibits import Exhibit, Function, exhibits
from optest import Options, Result, Test
from optest.engine.local.pool import Pool
from optest.model.results import RED

ROOT = Path(__file__).resolve().parents[2]
_BACKEND = """\
import sys

sys.path.insert(0, {root!r})
from benchmarks.zoo.suite import kernels_named_in

PRECISION = {precision!r}
globals().update(kernels_named_in({choice!r}))
"""


def kernels_named_in(choice: str) -> dict[str, Function]:
    """Each call goes to the kernel that the file names, so that one worker serves them all."""

    def call(*inputs: object, **attrs: object) -> object:
        return exhibits()[Path(choice).read_text()](*inputs, **attrs)

    return dict.fromkeys((exhibit.op for exhibit in exhibits().values()), call)


def by_op(tests: Sequence[Test]) -> dict[str, list[Test]]:
    """The tests that need the kernel of just one op."""
    found = defaultdict(list)
    for test in tests:
        if len(ops := {step.op for step in test.program.steps}) == 1:
            found[ops.pop()].append(test)
    return found


class Trials(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.choice = self.folder / "choice"
        self.pools: dict[str, Pool] = {}

    def _pool(self, precision: str) -> Pool:
        if precision not in self.pools:
            file = self.folder / f"{precision}.py"
            file.write_text(
                _BACKEND.format(root=str(ROOT), precision=precision, choice=str(self.choice))
            )
            options = Options([str(file)], jobs=1, stop_at_first_failure=True, golden="live")
            self.pools[precision] = self.enter_context(Pool(options))
        return self.pools[precision]

    def first_red(self, exhibit: Exhibit, tests: Sequence[Test]) -> Result | None:
        self.choice.write_text(exhibit.name)
        served = [test for test in tests if test.dtype in exhibit.dtypes]
        results = self._pool(exhibit.precision).results(served)
        if not exhibit.kind and not any(result.status != "skip" for result in results):
            raise LookupError(f"no test ran on {exhibit.name}")
        return next((result for result in results if result.status in RED), None)

"""A harness for testing tensor kernels.

    tests = optest.load_cases("cases/")
    report = optest.run_tests(tests, optest.Options(backends=["kernels.py"]))

Names are imported on first use, so that the command and its workers start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from optest.engine.job.jobs import Options as Options
    from optest.engine.local.pool import run_tests as run_tests
    from optest.judge.comparison import compare_tensor as compare_tensor
    from optest.model.results import Finding as Finding
    from optest.model.results import Report as Report
    from optest.model.results import Result as Result
    from optest.model.tests import Test as Test
    from optest.spec.known import KnownFailures as KnownFailures
    from optest.spec.loading import load_cases as load_cases
    from optest.spec.selection import Selection as Selection
    from optest.spec.tensors import make_inputs as make_inputs
    from optest.syntax.problems import InputError as InputError

_HOMES = {
    "Finding": "model.results",
    "InputError": "syntax.problems",
    "KnownFailures": "spec.known",
    "Options": "engine.job.jobs",
    "Report": "model.results",
    "Result": "model.results",
    "Selection": "spec.selection",
    "Test": "model.tests",
    "compare_tensor": "judge.comparison",
    "load_cases": "spec.loading",
    "make_inputs": "spec.tensors",
    "run_tests": "engine.local.pool",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'optest' has no attribute '{name}'")
    return getattr(importlib.import_module(f"optest.{_HOMES[name]}"), name)

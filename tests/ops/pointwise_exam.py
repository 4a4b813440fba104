"""What the tests of the elementwise families share."""

import textwrap

import mpmath
import numpy as np
from harness import ROOT

from optest.ops.core.conventions import Choices
from optest.ops.registry import catalogue

SOUND = ROOT / "tests" / "ops" / "pointwise_sound.py"
_PRELUDE = """
import ml_dtypes
import numpy as np
from ops.pointwise_sound import in_working_type as working
"""
_PATH = {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}"}


def _case_files(family, ops):
    return sorted({ROOT / "cases" / family / f"{op.removesuffix('_grad')}.yaml" for op in ops})


def assert_sound_kernels_pass(project, family, ops):
    quick = "not large and not layouts and not shapes and not smoke"
    run = project.run(*_case_files(family, ops.split()), "-b", SOUND, "-j", 1, "-k", quick)
    assert run.code == 0, run.text
    assert {r["op"] for r in run.results if r["status"] == "pass"} >= set(ops.split())
    assert not [result["id"] for result in run.results if result["warnings"]]


def run_faulty(project, kernels, files, id_parts):
    """For each part of an id, the statuses of the shipped tests that have it."""
    path = project.write("faulty.py", _PRELUDE + textwrap.dedent(kernels))
    run = project.run(*files, "-b", path, "-j", 1, "-k", " or ".join(id_parts), env=_PATH)
    assert set(run.statuses) <= {"pass", "fail", "skip"}, run.text
    return {part: {r["status"] for r in run.results if part in r["id"]} for part in id_parts}


def assert_faults_show(project, family, kernels, **shown_by):
    """Each op must pass a plain float32 test, and fail a test of the shipped case named for it."""
    plain = [f"::{op.removesuffix('_grad')}/shapes/float32/256" for op in shown_by]
    telling = [f"::{op.removesuffix('_grad')}/{part}" for op, part in shown_by.items()]
    statuses = run_faulty(project, kernels, _case_files(family, shown_by), plain + telling)
    assert [part for part in telling if "fail" not in statuses[part]] == []
    assert [part for part in plain if "fail" in statuses[part]] == []


def reference(name, *inputs, **attrs):
    with np.errstate(all="ignore"):
        return catalogue()[name].compute([np.array(x) for x in inputs], attrs, Choices())[0]


def assert_matches_mpmath(name, exact, *inputs, rtol=2e-15, **attrs):
    with mpmath.workprec(1300):  # enough for 1 + 1e-300
        expected = [float(exact(*map(mpmath.mpf, point))) for point in zip(*inputs, strict=True)]
    actual = reference(name, *(np.array(x, float) for x in inputs), **attrs)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=1e-320)

"""What was written against the first release keeps working."""

import pkgutil
import zlib

import numpy as np
import pytest
from harness import ROOT

import optest
from optest.golden.fingerprint import fingerprint

NAMES = {
    "optest": " ".join(optest.__all__),
    "optest.ops": "ANY_KIND FLOATS NUMBERS Attr Broadcasting Choices Convention Elementwise "
    "Geometry Input Op Output Precision Reducing Rowwise Split Terms by_row gradient_of pointwise "
    "relative",
    "optest.ops.record": "Op Input Output DomainError gradient_of",
    "optest.ops.attrs": "Attr real integer",
    "optest.ops.bounds": "Precision Either relative",
    "optest.ops.geometry": "Geometry Split",
    "optest.ops.samples": "pointwise Site",
    "optest.backends.contract": "Backend Kernel Declaration Request Skip KernelError Refusal",
    "optest.backends.registry": "Kind",
    "optest.backends.stepwise": "StepwiseBackend",
}


@pytest.mark.parametrize("module", NAMES)
def test_its_names_can_be_imported(module):
    assert all(pkgutil.resolve_name(f"{module}:{name}") for name in NAMES[module].split())


def test_each_shipped_test_keeps_its_id_its_tags_and_what_decides_its_data(monkeypatch):
    monkeypatch.chdir(ROOT)
    tests = optest.load_cases("cases", exam="quick")
    described = (f"{t.id} {sorted(t.tags)} {fingerprint(t)}" for t in tests)
    released = np.load(ROOT / "tests/samples/shipped-tests-1.npy")
    assert np.isin(released, [zlib.crc32(text.encode()) for text in described]).sum() == 11_078

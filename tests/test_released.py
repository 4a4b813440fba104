"""What was written against the first release keeps working."""

import dataclasses
import pkgutil
import zlib

import numpy as np
import pytest
from harness import ROOT

import optest
from optest.golden.fingerprint import fingerprint
from optest.spec.exams.selecting import Exams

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
    tests = optest.load_cases("cases", exam=Exams(is_drawing=False))
    described = (f"{t.id} {sorted(t.tags)} {fingerprint(t)}" for t in tests)
    released = np.load(ROOT / "tests/samples/shipped-tests-1.npy")
    assert np.isin(released, [zlib.crc32(text.encode()) for text in described]).sum() == 11_078


def test_a_helper_that_shares_an_added_alias_of_a_released_op_stays_a_helper(project):
    case = project.write("a.yaml", "{shape: [4, 5], cases: [op: neg, op: take]}")
    kernels = project.write("k.py", "def neg(x): return -x\ndef gather_v2(): return 1")
    assert project.run(case, "-b", kernels).statuses == ["pass", "skip"]
    kernels = project.write("k.py", "def neg(x): return -x\ndef index_select(): return 1")
    assert project.run(case, "-b", kernels).statuses == ["pass", "error"]


def test_an_entry_of_an_added_ops_name_is_another_ops_only_if_its_names_differ(project):
    case = project.write("a.yaml", "{op: softcap, shape: [4]}")
    project.write("k.c", "void f(const float *x, float *y, float cap) {}")
    entry = "{{type: c, source: k.c, kernels: [{{op: softcap, call: 'f(x, y, {})'}}]}}"
    uncast = project.run(case, "-b", project.write("k.yaml", entry.format("cap")))
    assert uncast.statuses == ["error"] and "has no C type" in uncast.text
    other = project.run(case, "-b", project.write("k.yaml", entry.format("float32(limit)")))
    assert other.statuses == ["skip"] and "taken for your own softcap" in other.text


@pytest.mark.parametrize("name", ["optest:Options", "optest:Test", "optest.ops:Attr"])
def test_its_frozen_classes_can_have_frozen_subclasses(name):
    made = dataclasses.make_dataclass("Mine", [], bases=(pkgutil.resolve_name(name),), frozen=True)
    with pytest.raises(dataclasses.FrozenInstanceError):
        object.__new__(made).other = 1


def test_a_record_takes_its_released_fields_by_position():
    released = "name reference error inputs outputs attrs geometry kinds conventions wrt accepts random aliases"
    fields = dataclasses.fields(pkgutil.resolve_name("optest.ops:Op"))
    assert [field.name for field in fields[:13]] == released.split()

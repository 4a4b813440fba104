"""The zoo is broad, its proofs hold, and its runner can both catch and miss."""

import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
from harness import ROOT, environment

from benchmarks.zoo.exhibits import INDEX_WIDTH, exhibits, given
from benchmarks.zoo.proofs import objection
from optest import load_cases
from optest.ops.registry import by_family

EVERYTHING = list(exhibits().values())
WRONG = [exhibit for exhibit in EVERYTHING if exhibit.kind]
KINDS = {
    "formula", "tail and tile", "axis and broadcast", "layout", "range", "cancellation",
    "precision", "NaN and infinity", "kinks and ties", "empty", "memory", "state", "random",
    "index width", "drift", "fast path", "guard terms",
}  # fmt: skip


def zoo(*arguments):
    command = [sys.executable, "-m", "benchmarks.zoo", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_every_kind_and_family_has_wrong_kernels():
    assert len(WRONG) >= 150
    assert len(EVERYTHING) - len(WRONG) >= 40
    assert {exhibit.kind for exhibit in WRONG} == KINDS
    ops = {exhibit.op for exhibit in WRONG}
    assert [
        name for name, family in by_family().items() if not ops & {o.name for o in family}
    ] == []


def test_the_large_cases_reach_past_32_bit_offsets_in_each_op_with_such_a_fault():
    tests = load_cases(ROOT / "examples" / "large")
    assert all(math.prod(test.shape) - test.shape[-1] >= 2**31 for test in tests)
    faulty = {(e.op, e.dtypes[0]) for e in WRONG if e.kind == INDEX_WIDTH}
    assert faulty <= {(test.op, test.dtype) for test in tests}


def test_every_proof_holds_but_those_that_take_gigabytes():
    small = [exhibit for exhibit in WRONG if exhibit.kind != INDEX_WIDTH]
    assert {e.name: why for e in small if (why := objection(e, EVERYTHING))} == {}


def test_a_proof_must_show_the_fault():
    harmless = replace(exhibits()["relu6/no_ceiling"], proof=given([5.0]))
    assert objection(harmless, EVERYTHING) == "the kernel gets its proof right"


def test_a_proof_must_not_fault_a_right_kernel():
    cancelling = given(np.array([1e8, 1, -1e8] * 16))
    unfair = replace(exhibits()["sum/no_tail_past_1024"], proof=cancelling)
    assert "fails it too" in objection(unfair, EVERYTHING)


def test_the_shipped_cases_tell_wrong_from_right():
    names = [
        "softmax/no_shift",
        "softmax/shifts_input",
        "softmax/rows_unpadded_0",
        "softmax/online",
    ]
    code, said = zoo(*names, "--cases", "cases/normalisation/softmax.yaml")
    assert code == 0, said
    assert "all 3 3 100.0% 0 0.0%" in said
    assert "in any seed 1 0 0.0%" in said


def test_weak_cases_miss(tmp_path):
    (cases := tmp_path / "weak.yaml").write_text("op: relu\nshape: [8]")
    code, said = zoo("relu/no_tail_of_4", "--cases", cases)
    assert code == 1
    assert "missed relu/no_tail_of_4" in said


def test_a_tolerance_too_tight_is_a_false_alarm_in_each_seed(tmp_path):
    (cases := tmp_path / "tight.yaml").write_text("op: div\nshape: [999]\ntolerance: exact")
    code, said = zoo("div/by_reciprocal", "--cases", cases, "--seeds", 2)
    assert code == 1
    assert said.count("false alarm div/by_reciprocal") == 2

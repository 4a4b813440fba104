"""The search for causes, on made-up results as many and as varied as an exam's."""

import math
import random
import time
from dataclasses import dataclass, replace

import pytest

from optest.model.results import Result
from optest.model.traits import TensorTraits, Traits
from optest.report.faults import find_faults

LENGTHS = [1, 2, 3, 7, 31, 32, 33, 64, 127, 128, 129, 768, 1024, 1376, 4096, 8219]
LAYOUTS = ["contiguous"] * 3 + ["strided", "offset", "transposed"]


@dataclass
class Drawn:
    rows: int
    length: int
    dtype: str
    weight_layout: str
    shift: int
    has_nan: bool
    luck: float


BUGS = {
    "the last axis of x is no multiple of 8": lambda test: test.length % 8,
    "x holds NaN or infinity": lambda test: test.has_nan,
    "weight is not contiguous": lambda test: test.weight_layout in ("strided", "transposed"),
    "shift is below 0": lambda test: test.shift < 0,
    "the number of rows is 1 and the dtype is float16": lambda test: (
        test.rows == 1 and test.dtype == "float16"
    ),
}


def results(count, *bugs, seed=0, op="norm"):
    rng = random.Random(seed)
    for number in range(count):
        test = Drawn(
            rows=rng.choice([1, 2, 5, 8, 33]),
            length=rng.choice(LENGTHS),
            dtype=rng.choice(["float16", "bfloat16", "float32"]),
            weight_layout=rng.choice(LAYOUTS),
            shift=rng.choice([-3, -1, 0, 0, 0, 1, 4]),
            has_nan=rng.random() < 0.2,
            luck=rng.random(),
        )
        shape = [test.rows, test.length]
        inputs = [
            TensorTraits("x", shape, test.dtype, rng.choice(LAYOUTS), ["nan"] * test.has_nan),
            TensorTraits("weight", shape[1:], test.dtype, test.weight_layout, []),
        ]
        traits = Traits(inputs, attrs={"shift": str(test.shift)}, row_axes=[1])
        status = "fail" if any(bug(test) for bug in bugs) else "pass"
        yield Result(
            f"{op}/{number}",
            "a.yaml",
            1,
            "exam",
            op,
            test.dtype,
            shape,
            "",
            [],
            "k",
            status,
            traits=traits,
        )


def conditions(text):
    return sorted(text.partition("where ")[2].split(" and "))


@pytest.mark.parametrize("cause", BUGS)
def test_one_bug_gets_its_cause_and_its_smallest_test(cause):
    (fault,) = find_faults(list(results(400, BUGS[cause])))
    assert fault.cause.startswith("only where ")
    assert (conditions(fault.cause), fault.passing) == (conditions(f"where {cause}"), 0)
    sizes = [math.prod(result.shape) + result.shape[1] for result in fault.results]
    assert sizes[0] == min(sizes)


def test_three_bugs_that_look_alike_are_three_faults():
    planted = list(BUGS)[1:4]
    faults = find_faults(list(results(400, *map(BUGS.get, planted))))
    assert sorted(fault.cause for fault in faults) == sorted(f"where {each}" for each in planted)


@pytest.mark.parametrize("share", [0.02, 0.3, 0.9])
def test_failures_by_chance_get_no_cause(share):
    for seed in range(5):
        (fault,) = find_faults(list(results(200, lambda test: test.luck < share, seed=seed)))
        assert "where" not in fault.cause


def test_a_cause_that_the_tests_confound_names_its_rival():
    tests = results(400, lambda test: test.has_nan)
    kept = [r for r in tests if (r.status == "fail") == (r.dtype == "float16")]
    (fault,) = find_faults(kept)
    assert "float16" in fault.doubt and "NaN" in fault.doubt


def test_an_ordinary_bug_is_not_blamed_on_the_call_before():
    tests = enumerate(results(400, BUGS["shift is below 0"]))
    (fault,) = find_faults([replace(r, after=["earlier"] * (n % 5 == 0)) for n, r in tests])
    assert fault.cause == "only where shift is below 0"


def test_60_000_results_take_seconds():
    bugs = [BUGS["shift is below 0"], BUGS["x holds NaN or infinity"]]
    red = [result for n in range(20) for result in results(600, *bugs, seed=n, op=f"red{n}")]
    green = list(results(600))
    many = red + [replace(result, op=f"green{n}") for n in range(80) for result in green]
    started = time.process_time()
    assert len(find_faults(many)) == 40
    assert time.process_time() - started < 15

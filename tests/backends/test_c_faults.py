"""Each planted fault gets its own finding, and costs no other test."""

from pathlib import Path

import pytest
from harness import kinds, needs

pytestmark = needs(programs=["cc"])
LARGE = 2_200_000


def planted(fault, keys="", **case):
    return f"call: relu(x, y, work, int32(x.size), int32({fault}))\n{keys}", case


@pytest.fixture(scope="module")
def results(shared_project, run_entries):
    shared_project.write("faults.c", Path(__file__).with_name("faults.c").read_bytes())
    entries = {
        "tail": planted(1, shape=[1, 37]),
        "added_to": planted(2),
        "added_to_zeros": planted(2, "zero: [y]"),
        "write_before": planted(3),
        "write_after": planted(4, shape=[1, 33]),
        "write_after_aligned": planted(4, "align: 64", shape=[1, 34]),
        "read_after": planted(5, shape=[1, 35]),
        "read_after_offset": planted(5, shape=[1, 36], layout="offset"),
        "read_before": planted(6),
        "input": planted(7),
        "input_rearranged": planted(7, "bind: {x: 'reshape(x, -1)'}"),
        "null": planted(8),
        "endless": planted(9, timeout=1),
        "scratch_overrun": planted(10),
        "scratch_unset": planted(11),
        "scratch_zeroed": planted(11, "zero: [work]"),
        "runaway": planted(12, "align: 64", shape=[1, 38]),
        "overread_allowed": planted(13, "overread: 16"),
        "overread_exceeded": planted(14, "overread: 16", shape=[1, 39]),
        "overread_written": planted(15, "overread: 16", shape=[1, 40]),
        "far_read": planted(16, shape=[1, 41]),
        "aligned": planted(17, "align: 32"),
        "aligned_offset": planted(17, "align: 32", layout="offset"),
        "large_read_after": planted(5, shape=[1, LARGE]),
        "large_input": planted(7, shape=[2, LARGE]),
        "large_sound": planted(0, shape=[LARGE, 1]),
        "empty": planted(0, shape=[0, 3]),
        "empty_read": planted(5, shape=[0, 4]),
        "sound": planted(0),
    }
    top = {"type": "c", "source": "faults.c", "scratch": {"work": "float32[4]"}}
    return run_entries(shared_project, top, entries)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("tail", "unwritten", "5 of 37 elements of y, the first at [0, 32], were never written"),
        ("added_to", "unwritten", "adds to its output"),
        ("write_before", "out_of_bounds", "wrote before the start of y, at element -1"),
        ("write_after", "out_of_bounds", "past the end of y, at element 33 of 33"),
        ("write_after_aligned", "out_of_bounds", "wrote past the end of y, at element 34 of 34"),
        ("read_after", "out_of_bounds", "past the end of x, at element 35 of 35"),
        ("read_after_offset", "out_of_bounds", "past the end of x, at element 36 of 36"),
        ("read_before", "out_of_bounds", "before the start of x, at element -1"),
        ("input", "input_changed", "its input x"),
        ("input_rearranged", "input_changed", "its input x"),
        ("scratch_overrun", "out_of_bounds", "past the end of work, at element 4 of 4"),
        ("runaway", "out_of_bounds", "wrote past the end of y, at element 38 of 38"),
        ("overread_exceeded", "out_of_bounds", "past the end of x, at element 43 of 39"),
        ("overread_written", "out_of_bounds", "wrote past the end of x, at element 40 of 40"),
        ("far_read", "out_of_bounds", "past the end of x, at element 100041 of 41"),
        ("large_read_after", "out_of_bounds", f"past the end of x, at element {LARGE} of {LARGE}"),
        ("large_input", "input_changed", "its input x"),
        ("empty_read", "out_of_bounds", "past the end of x, at element 0 of 0"),
    ],
)
def test_a_fault_is_named(results, name, kind, words):
    result = results[name]
    assert (result["status"], kinds(result)[0]) == ("fail", kind)
    assert words in result["message"]


def test_scratch_starts_as_poison(results):
    assert results["scratch_unset"]["status"] == "fail"


def test_a_null_dereference_is_a_crash(results):
    assert (results["null"]["status"], kinds(results["null"])) == ("crash", [])
    assert "SIGSEGV" in results["null"]["message"]


def test_an_endless_loop_times_out(results):
    assert results["endless"]["status"] == "timeout"


@pytest.mark.parametrize(
    "name",
    ["sound", "empty", "large_sound", "added_to_zeros", "scratch_zeroed", "overread_allowed"],
)
def test_what_is_sound_or_declared_passes(results, name):
    assert results[name]["status"] == "pass", results[name]["message"]


def test_a_declared_alignment_is_kept(results):
    assert results["aligned"]["status"] == "pass"
    assert results["aligned_offset"]["status"] == "skip"
    assert "aligned to 32 bytes" in results["aligned_offset"]["message"]

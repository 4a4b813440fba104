"""Small tests share a round trip to their worker, and each fault still belongs to one of them."""

import pytest
from harness import kinds

SIZES = range(1, 401)
CASE = f"op: relu\ntimeout: 5\nshapes: {[[size] for size in SIZES]}\n"
KERNELS = """
    import ctypes, os, time
    import numpy as np

    calls = 0

    def relu(x):
        global calls
        calls += 1
        y = np.maximum(x, 0)
        if x.size == 20: ctypes.string_at(0)
        if x.size == 40: os._exit(0)
        if x.size == 60: time.sleep(600)
        if x.size == 80: raise ValueError("no eighty")
        if x.size == 100: ctypes.memset(x.ctypes.data - 4, 0, 4)
        if x.size == 120: ctypes.memset(y.ctypes.data + y.nbytes, 0, 4)
        if x.size == 140: x[0] += 1
        if x.size == 160: y[0] += calls % 2
        if x.size == 180: raise NotImplementedError("not this one")
        if x.size in (199, 200, 201): print("chatter", x.size)
        if x.size in (200, 220): y[0] += 1
        if x.size == 221: print("chatter", x.size)
        if x.size == 240: return np.empty_like(x)
        if x.size == 260: time.sleep(0.3)
        if x.size == 280 and not os.fork(): return y
        if x.size == 300: os.chdir("/")
        return y
    """
FAULTS = {
    20: ("crash", []),
    40: ("crash", []),
    60: ("timeout", []),
    80: ("error", []),
    100: ("fail", ["out_of_bounds"]),
    120: ("fail", ["out_of_bounds"]),
    140: ("fail", ["input_changed"]),
    160: ("fail", ["nondeterministic", "mismatch"]),
    180: ("skip", []),
    200: ("fail", ["mismatch"]),
    220: ("fail", ["mismatch"]),
    240: ("fail", ["unwritten", "mismatch"]),
}


@pytest.fixture(scope="module")
def faulty(shared_project):
    """By backend and size. The sound backend comes first, and so sets each series' length."""
    shared_project.write("cases/a.yaml", CASE)
    shared_project.write("kernels.py", KERNELS)
    results = shared_project.run("-b", "numpy", "-b", "kernels.py", "-j", "1").results
    return {(result["backend"], result["shape"][0]): result for result in results}


def test_each_fault_costs_one_test(faulty):
    assert len(faulty) == 2 * len(SIZES)
    found = {key: (r["status"], kinds(r)) for key, r in faulty.items() if r["status"] != "pass"}
    assert found == {("kernels.py", size): fault for size, fault in FAULTS.items()}


def test_a_log_and_a_warning_are_their_own_tests(faulty):
    assert faulty["kernels.py", 200]["log"] == "chatter 200\n" * 2
    assert faulty["kernels.py", 220]["log"] == ""
    warned = [key for key, r in faulty.items() if any("folder" in w for w in r["warnings"])]
    assert warned == [("kernels.py", 300)]


def test_a_series_gives_what_single_tests_give(project):
    text = """
        dtypes: [float32, bfloat16]
        shapes: [[0, 3], [1, 1], [3, 5], [2, 4, 9]]
        data: [random, nonfinite]
        layouts: [contiguous, transposed, strided, offset, broadcast]
        cases: [{op: maximum}, {op: layer_norm}]
        """
    project.write("cases/a.yaml", text)
    kernels = "import numpy as np\nASSUMES = 'finite'\ndef maximum(x, y): return np.minimum(x, y)\n"
    project.write("kernels.py", kernels)
    arguments = ("-b", "kernels.py", "-b", "numpy", "-j", "1")
    # With so short a timeout, each test has its own round trips.
    together, apart = (project.run(*arguments, "--timeout", s).results for s in (60, 4.9))
    for result in together + apart:
        del result["seconds"], result["rerun"]
    assert together == apart
    assert {result["status"] for result in together} == {"pass", "fail", "skip"}

"""The 4-bit, exponent-only and fnuz dtypes, wherever a dtype matters."""

import numpy as np
import pytest
from harness import kinds

from optest.data.dtypes import ADDED_DTYPES, DTYPES, find_dtype
from optest.data.rounding import narrow, rounded, widen


@pytest.mark.parametrize("name", ADDED_DTYPES)
def test_rounding_gives_the_bits_of_ml_dtypes(name):
    dtype = DTYPES[name]
    if dtype.is_float:
        # Every bfloat16 value: they hold each tie, both zeros, the infinities and NaN.
        values = (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)
        values = values[~(np.abs(values) < 2.0**-126)] if dtype.is_exponent_only else values
        values = values if dtype.has_nan else values[~np.isnan(values)]
    else:
        values = np.arange(-40, 40)
    with np.errstate(all="ignore"):
        expected = values.astype(dtype.numpy)
    assert np.array_equal(narrow(widen(values), dtype).view("u1"), expected.view("u1"))
    assert np.array_equal(rounded(widen(values), dtype), widen(expected), equal_nan=True)


@pytest.mark.parametrize(
    ("name", "tie", "below"),
    [("fp4", 3.5, 3), ("e4m3fnuz", 1.1875, 1.125), ("e5m2fnuz", 1.375, 1.25), ("e8m0", 3, 2)],
)
def test_a_float64_just_below_a_tie_is_rounded_once(name, tie, below):
    assert widen(narrow(np.nextafter([tie], 0), find_dtype(name))) == below


CASES = f"""
    op: cast
    shape: [5, 37]
    data: edge
    cases:
      - {{name: into, attrs: [{", ".join(f"{{to: {name}}}" for name in ADDED_DTYPES)}]}}
      - {{name: from, dtypes: [{", ".join(ADDED_DTYPES)}], attrs: {{to: float32}}}}
"""
KERNEL = """
    import ml_dtypes, numpy as np
    TAKES = {takes}

    def cast(x, to):
        y = np.empty(x.shape, getattr(ml_dtypes, to, to))
        y[..., :{written}] = x.astype(np.float32).astype(y.dtype)[..., :{written}]
        return y
"""


def test_goldens_hold_them(project):
    project.write("cases/a.yaml", CASES)
    assert project.optest("gen-golden", "cases").code == 0
    assert project.run("cases", "--golden", "require", "-j", 1).statuses == ["pass"] * 12


def test_only_a_cast_that_asks_for_them_gets_them(project):
    project.write("a.yaml", CASES + "    golden: live")
    project.write("k.py", KERNEL.format(takes=["int4"], written=37))
    results = project.run("a.yaml", "-b", "k.py", "-j", 1).results
    assert [r["status"] for r in results] == ["skip", "skip", "skip", "skip", "pass", "skip"] * 2


def test_an_element_that_is_left_out_is_found_and_its_dump_runs_again(project):
    project.write("a.yaml", CASES + "    golden: live")
    project.write("k.py", KERNEL.format(takes=list(ADDED_DTYPES), written=36))
    finished = project.run("a.yaml", "-b", "k.py", "-j", 1, "--dump", "dumps", "--html", "r.html")
    assert [kinds(result)[0] for result in finished.results] == ["unwritten"] * 12
    assert all("5 of 185" in result["findings"][0]["message"] for result in finished.results)
    dumped = list(project.folder.glob("dumps/**/*.yaml"))
    assert project.run(*dumped, "-j", 1).statuses == ["pass"] * 12

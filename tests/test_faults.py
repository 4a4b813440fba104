"""One fault, one report: causes, the `assumes` line, keys that explain a failure, and skips."""

import json
import re

import pytest
from harness import ROOT, needs

needs_cc = needs(programs=["cc"])
SOFTMAX = """
    #include <math.h>
    void softmax(const float *x, float *y, long rows, long n) {
      for (long r = 0; r < rows; r++, x += n, y += n) {
        float peak = START, sum = 0;
        for (long i = 0; i < n; i++) peak = fmaxf(peak, x[i]);
        for (long i = 0; i < n; i++) y[i] = expf(x[i] - peak);
        for (long i = 0; i < n && i < SUMMED; i++) sum += y[i];
        for (long i = 0; i < n; i++) y[i] /= sum;
      }
    }
    """
SOFTMAX_ENTRY = """
    type: c
    source: softmax.c
    flags: [-DSTART=0, -DSUMMED={summed}]
    dtypes: [float32]
    kernels:
      - op: softmax
        when: axis == -1 and x.size > 0
        call: softmax(x, y, int64(x.size // x.shape[-1]), int64(x.shape[-1]))
    """
RELU_CASES = """
    op: relu
    shapes: [[8], [13], [16], [4, 5], [3, 32], [2, 67], [128], [5, 24]]
    cases:
      - {name: plain}
      - {name: nonfinite, data: nonfinite}
      - {name: huge, shapes: [[16], [24]], inputs: {x: {gen: gaussian, sigma: 1.0e+12}}}
      - {name: empty, shapes: [[0], [3, 0]]}
      - {name: offset, layout: offset}
    """


def causes(finished):
    return [fault["cause"] for fault in finished.report["faults"]]


def offered(finished):
    return re.search(r"declare `([^`]*)`", finished.out)[1]


def run_c_relu(project, body, keys=""):
    project.write("cases/a.yaml", RELU_CASES)
    headers = "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n"
    relu = "static float relu(float x) { return x < 0 ? 0 : x; }\n"
    project.write("k.c", f"{headers}{relu}void kernel(float *x, float *y, long n) {{ {body} }}\n")
    entry = f"  - op: relu\n    call: kernel(x, y, int64(x.size))\n    {keys}\n"
    project.write("k.yaml", f"type: c\nsource: k.c\ndtypes: [float32]\nkernels:\n{entry}")
    return project.run("-b", "k.yaml", "-j", 1)


def run_softmax(project, *flags, summed="n", **options):
    project.write("softmax.c", SOFTMAX)
    project.write(f"{summed}.yaml", SOFTMAX_ENTRY.format(summed=summed))
    cases = [ROOT / "cases/normalisation/softmax.yaml", "--op", "softmax"]
    return project.run(*cases, "-b", f"{summed}.yaml", "-j", 1, *flags, **options)


@pytest.fixture(scope="module")
def softmax(shared_project):
    finished = run_softmax(shared_project, "--markdown", "r.md")
    (shared_project.folder / "report.json").rename(shared_project.folder / "whole.json")
    return finished


@needs_cc
def test_a_maximum_that_starts_at_0_is_one_fault_on_one_screen(softmax):
    (fault,) = softmax.report["faults"]
    red = {result["id"] for result in softmax.results if result["status"] == "fail"}
    assert (fault["op"], fault["backend"]) == ("softmax", "n.yaml")
    assert fault["cause"] == "only where a whole row is below -100"
    assert len(red) > 10 and set(fault["ids"]) == red
    assert "/1x1/" in fault["smallest"]
    assert len(softmax.out.splitlines()) <= 40
    assert softmax.out.count("rerun: ") == 1
    assert f"{len(red)} tests are red" in softmax.out
    assert "1 ordinary fault" in softmax.out and "assumes" not in softmax.out


@needs_cc
def test_large_tests_whose_values_are_not_read_add_no_size_to_a_cause(project):
    project.write("softmax.c", SOFTMAX)
    project.write("k.yaml", SOFTMAX_ENTRY.format(summed="n"))
    project.write(
        "cases/a.yaml",
        """
        op: softmax
        cases:
          - {name: low, shapes: SMALL, inputs: {x: {gen: gaussian, miu: -300}}}
          - {name: plain, shapes: SMALL}
          - {name: large, shapes: [[70, 4096], [71, 4096], [72, 4096], [73, 4096]]}
        """.replace("SMALL", str([[rows, n] for rows in (1, 3, 8, 9) for n in (4, 7, 33, 64)])),
    )
    (cause,) = causes(project.run("-b", "k.yaml"))
    assert "below -" in cause and "size" not in cause


@needs_cc
def test_skips_fold_and_verbose_unfolds_everything(softmax, shared_project):
    table = softmax.out.partition("\n\n")[0]
    assert softmax.report["summary"]["skip"] > 50 and "skip" not in table
    assert 1 <= softmax.out.count(": skip: ") <= 4
    unfolded = shared_project.optest("report", "whole.json", "-v").out
    assert unfolded.count("rerun: ") == softmax.report["summary"]["fail"]
    assert unfolded.count(" skip\n") == softmax.report["summary"]["skip"]
    assert all(r["message"] in unfolded for r in softmax.results if r["status"] == "skip")


@needs_cc
def test_markdown_and_annotations_show_it_once(softmax, shared_project):
    markdown = (shared_project.folder / "r.md").read_text()
    assert markdown.count("row is below -100") == markdown.count("```sh") == 1
    marked = shared_project.optest("report", "whole.json", env={"GITHUB_ACTIONS": "true"}).out
    (annotation,) = (line for line in marked.splitlines() if line.startswith("::error"))
    assert "row is below -100" in annotation


@needs_cc
def test_merged_shards_have_the_faults_of_one_run(softmax, shared_project):
    for index in (1, 2):
        run_softmax(shared_project, "--shard", f"{index}/2")
        (shared_project.folder / "report.json").rename(shared_project.folder / f"{index}.json")
    shared_project.optest("report", "2.json", "1.json", "--json", "merged.json")
    merged = json.loads((shared_project.folder / "merged.json").read_text())
    assert merged["faults"] == softmax.report["faults"]


def test_a_report_from_before_faults_gets_them(project):
    project.optest("report", ROOT / "tests/samples/report-1.json", "--json", "new.json")
    report = json.loads((project.folder / "new.json").read_text())
    red = [r["id"] for r in report["results"] if r["status"] not in ("pass", "skip", "xfail")]
    assert red and sorted(name for f in report["faults"] for name in f["ids"]) == sorted(red)


@needs_cc
def test_two_unrelated_bugs_are_two_faults(project):
    finished = run_softmax(project, summed=1024)
    negative, long = sorted(causes(finished))
    assert negative == "where a whole row is below -100"
    assert re.fullmatch("where the last axis is over (512|1,024)", long)


@needs_cc
def test_a_lost_tail_is_not_taken_for_alignment_or_excused_with_nan(project):
    finished = run_c_relu(project, "for (long i = 0; i < n / 8 * 8; i++) y[i] = fmaxf(x[i], 0);")
    assert sorted(causes(finished)) == [
        "where the last axis is no multiple of 8",
        "where x holds NaN or infinity",
    ]
    assert "2 faults: 1 ordinary; 1 only with NaN or infinity" in finished.out
    assert "`assumes: [finite]` in the entry at line 5 of k.yaml" in finished.out
    assert "align" not in finished.out


@needs_cc
def test_the_offered_assumptions_make_an_entry_green(project):
    body = "if (!n) abort(); for (long i = 0; i < n; i++) y[i] = fminf(fmaxf(x[i], 0), 1e9);"
    finished = run_c_relu(project, body, "assumes: [nonempty]")
    assert "ordinary" not in finished.out
    assert offered(finished) == "assumes: [finite, nonempty, moderate]"
    assert run_c_relu(project, body, offered(finished)).code == 0


def test_the_offered_assumptions_make_a_python_file_green(project):
    project.write("cases/a.yaml", RELU_CASES)
    kernel = "import numpy as np\ndef relu(x):\n    x.max()\n    return np.fmax(x, 0)\n"
    project.write("k.py", kernel)
    finished = project.run("-b", "k.py")
    assert "1 only with NaN or infinity; 1 only with empty tensors" in finished.out
    assert offered(finished) == 'ASSUMES = ["finite", "nonempty"]'
    project.write("k.py", kernel + offered(finished))
    assert project.run("-b", "k.py").code == 0


def test_a_bug_at_moderate_values_is_ordinary_though_its_tests_have_extreme_ones(project):
    project.write("cases/a.yaml", "op: sigmoid\nshapes: [[300], [9, 70]]\ndata: [random, edge]\n")
    project.write(
        "k.py",
        "import numpy as np\ndef sigmoid(x): return np.where(x == 0, 0, 1 / (1 + np.exp(-x)))",
    )
    finished = project.run("-b", "k.py")
    assert [fault["ruled_out_by"] for fault in finished.report["faults"]] == [[]]
    assert "ASSUMES" not in finished.out


@needs_cc
@pytest.mark.parametrize(
    ("statement", "key"),
    [
        ("y[i] += relu(x[i])", "zero: [y]"),
        ("if (!(x[i] <= 0)) y[i] = x[i]", "zero: [y]"),
        ("y[i] = x[i] = relu(x[i])", "inplace: {y: x}"),
        ("y[i] = relu(((float *)((uintptr_t)x & -16))[i])", "align: 16"),
    ],
)
def test_a_failure_names_the_key_that_explains_it(project, statement, key):
    body = f"for (long i = 0; i < n; i++) {statement};"
    assert offered(run_c_relu(project, body)) == key
    assert run_c_relu(project, body, key).code == 0


def test_stale_state_is_a_cause(project):
    project.write("cases/a.yaml", "op: neg\nshapes: [[9], [3], [4]]\n")
    kernel = "seen = set()\ndef neg(x):\n    seen.add(x.size)\n    return -x * len(seen)\n"
    project.write("k.py", kernel)
    finished = project.run("-b", "k.py", "-j", 1)
    assert causes(finished) == ["only where another call came first in the same process"]

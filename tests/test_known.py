"""`--known` and `--write-known`."""

import shlex

import pytest
from harness import Project

KERNELS = """
    def relu(x): return x.clip(0) + (x.size == 2)
    def neg(x): raise ValueError("no: 'a' # b\\n[c]")
    def abs(x): return x * ((x > 0) * 2 - 1).astype(x.dtype)
    """


@pytest.fixture
def suite(project):
    project.write("cases/a b/relu.yaml", "op: relu\nshapes: [[1], [2]]\n")
    project.write("cases/neg.yaml", "op: neg\nshapes: [[1], [2]]\n")
    project.write("k.py", KERNELS)
    return project


def test_rules_mark_a_suite_and_a_lenient_one_lets_a_pass_stand(suite):
    suite.write("a.yaml", "skip: [{reason: slow, id: neg/*/1}]\nxfail: [{reason: bug, id: neg/*}]")
    suite.write("b.yaml", "xfail: [{reason: some CPUs, backend: k.py, id: relu/*, strict: false}]")
    finished = suite.run("-b", "k.py", "--known", "a.yaml", "--known", "b.yaml")
    assert (finished.code, finished.statuses) == (0, ["skip", "xfail", "pass", "xfail"])
    assert finished.report["warnings"] == []


def test_the_rerun_command_of_an_xpass_gives_an_xpass(suite):
    suite.write("my known.yaml", "xfail: [{reason: bug, id: relu/float32/1}]")
    first = suite.run("--known", "my known.yaml")
    (rerun,) = [result["rerun"] for result in first.results if result["status"] == "xpass"]
    again = suite.run(*shlex.split(rerun)[2:])
    assert (first.code, again.code, again.statuses) == (1, 1, ["xpass"])


def test_only_rules_that_should_have_matched_are_warned_of(suite):
    rules = """
        xfail:
          - {reason: r, id: gone/*}
          - {reason: r, id: gone/*, backend: torch}
          - {reason: r, strict: false, id: [relu/*, "neg.yaml::neg/float32/9"]}
        """
    suite.write("known.yaml", rules)

    def warned(*arguments):
        finished = suite.run(*arguments, "--known", "known.yaml")
        assert all(f"warning: {warning}" in finished.out for warning in finished.report["warnings"])
        return [int(warning.split(":")[1]) for warning in finished.report["warnings"]]

    assert warned("--op", "neg") == [2, 4]
    assert warned("cases/neg.yaml") == [4]
    assert warned("cases/a b", "cases/neg.yaml::neg/float32/1") == []


def test_a_written_file_makes_the_run_green_from_any_folder(suite):
    suite.write("cases/other/relu.yaml", "op: relu\nshapes: [[2]]\ntolerance: {atol: 2}\n")
    suite.write("cases/fixed.yaml", "op: abs\nshape: [1]\nxfail: once\n")
    suite.write("right/k.py", "def relu(x): return x.clip(0)\n")
    first = suite.run("-b", "k.py", "-b", "right/k.py", "--write-known", "cases/known.yaml")
    assert first.report["summary"] == {"pass": 5, "fail": 1, "error": 2, "skip": 3, "xpass": 1}
    inside = Project(suite.folder / "cases/other")
    backends = ("-b", "../../k.py", "-b", suite.folder / "right/k.py")
    again = inside.run("..", *backends, "--known", "../known.yaml")
    assert (again.code, again.report["summary"]) == (0, {"pass": 6, "skip": 3, "xfail": 3})
    assert again.report["warnings"] == []


def test_writing_adds_to_a_file_in_use_and_spares_other_files(suite):
    known = suite.write("known.yaml", "# mine\nxfail: [{reason: by hand, id: neg/*}]")
    suite.run("-b", "k.py", "--known", known, "--write-known", known)
    assert known.read_text().startswith("# mine\n")
    assert suite.run("-b", "k.py", "--known", known).report["summary"] == {"pass": 1, "xfail": 3}
    refused = suite.run("--write-known", "cases/neg.yaml")
    assert (refused.code, "would overwrite" in refused.err) == (2, True)


def test_a_bad_file_names_each_line(suite):
    suite.write("known.yaml", "xfails: []\nxfail:\n- {id: a}\nskip:\n- {reason: r, strict: no}\n")
    finished = suite.run("--known", "known.yaml", "--known", "absent.yaml")
    assert finished.code == 2
    for place in ("known.yaml:1:", "known.yaml:3:", "known.yaml:5:", "absent.yaml: cannot"):
        assert place in finished.err

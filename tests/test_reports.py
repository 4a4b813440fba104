"""The table, the JSON report and the JUnit report."""

import os
import pty
import subprocess
from xml.etree import ElementTree

from harness import COMMAND, ROOT, environment

WRONG_TAIL = """
    import numpy as np
    def maximum(x, y):
        out = np.maximum(x, y)
        out[..., -1] = np.nan if x.ndim == 1 else 9
        return out
    """


def on_a_terminal(project, *arguments, **variables):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=project.folder,
        env=environment(TERM="xterm", COLUMNS="80", **variables),
        stdout=theirs,
    )
    os.close(theirs)
    output = b""
    try:
        while chunk := os.read(ours, 65536):
            output += chunk
    except OSError:  # how Linux says that the other end has closed
        pass
    process.wait()
    os.close(ours)
    return output.decode()


def test_a_failure_says_how_many_where_and_how_to_rerun(project):
    inputs = "inputs: {x: {gen: arange}, y: {gen: constant, value: 1}}"
    project.write("cases/a.yaml", f"op: maximum\nshapes: [{{x: [2, 3], y: [3]}}, [2]]\n{inputs}\n")
    project.write("kernels.py", WRONG_TAIL)
    finished = project.run("-b", "kernels.py", "-v")
    assert "2 of 6 elements of out are wrong" in finished.out
    assert "out[0, 2]  x=2.0  y=1.0  got 9.0, expected 2.0" in finished.out
    assert "optest run cases/a.yaml::maximum/float32/x=2x3,y=3 -b kernels.py\n" in finished.out
    assert (finished.report["version"], finished.report["summary"]) == (1, {"fail": 2})
    matrix, vector = (result["outputs"][0] for result in finished.results)
    figures = [matrix[key] for key in ("size", "mismatched", "max_abs_error", "max_rel_error")]
    assert figures == [6, 2, 7, 3.5]
    assert [axis["counts"] for axis in matrix["evidence"]["axes"]] == [[1, 1], [0, 0, 2]]
    assert matrix["evidence"]["error_map"] == [[0, 0, 1], [0, 0, 1]]
    assert sum(matrix["evidence"]["histogram"].values()) == 6
    assert (vector["max_abs_error"], vector["evidence"]["worst"][0]["actual"]) == (None, "nan")


def test_the_table_fits_80_columns_and_is_plain_in_a_pipe(project):
    out = project.optest("run", ROOT / "cases/starter", env={"COLUMNS": "80"}).out
    assert out.split()[:8] == [
        "op",
        "case",
        "dtype",
        "shape",
        "backend",
        "error/allowed",
        "time",
        "status",
    ]
    assert sum(line.endswith(" pass") for line in out.splitlines()) == 21
    assert max(map(len, out.splitlines())) <= 80
    assert out.isascii()
    assert "\x1b" not in out


def test_a_long_run_folds_and_backends_stand_side_by_side(project):
    project.write("cases/a.yaml", f"op: relu\nshapes: {[[n] for n in range(1, 51)]}\n")
    project.write("k.py", "def relu(x): return x.clip(0) + (x.size == 7)\n")
    folded = project.optest("run", "-b", "numpy", "-b", "k.py").out.splitlines()
    assert folded[0].split()[-2:] == ["numpy", "k.py"]
    assert "49 shapes" in folded[1]
    assert folded[1].count("49 pass") == 2
    assert [word for word in folded[2].split() if word in ("7", "pass", "fail")] == [
        "7",
        "pass",
        "fail",
    ]
    assert project.optest("run", "-v").out.count(" pass\n") == 50
    assert len(project.optest("run", "-q").out.splitlines()) == 1


def test_a_terminal_gets_colour_and_progress_unless_no_color(project):
    project.write("cases/a.yaml", "op: relu\nshapes: [[1], [2]]\n")
    coloured = on_a_terminal(project, "run")
    assert "\x1b[32mpass" in coloured
    assert "2/2" in coloured
    assert "\x1b[32m" not in on_a_terminal(project, "run", NO_COLOR="1")


def test_users_text_stays_text(project):
    name = r"[bold red]x[/] :smile: \e[2J\e]0;t\a <&]]>\r\u202e"
    project.write("cases/a.yaml", f'name: "{name}"\nop: relu\nshape: [1]\n')
    project.write(
        "k.py",
        'def relu(x):\n    print("\\x1b[2J\\0")\n    raise ValueError("[/oops]\\x1b[2J<a>")\n',
    )
    shown = on_a_terminal(project, "run", "-b", "k.py", "--junit", "r.xml")
    assert "case [bold red]x[/] :smile: \\x1b[2J" in shown
    assert "[/oops]" in shown
    assert not any(code in shown for code in ("\x1b[2J", "\x1b]", "\a", "\u202e"))
    error = ElementTree.parse(project.folder / "r.xml").find(".//error")
    assert error.get("message") == "ValueError: [/oops]\\x1b[2J<a>"
    project.write("cases/a.yaml", f'"{name}": 1\n')
    assert "\x1b" not in project.optest("run").err


def test_junit_counts(project):
    cases = "[{op: relu}, {op: maximum}, {op: tanh}, {op: maximum, name: x, xfail: known}]"
    project.write("cases/a.yaml", f"shape: [3]\ncases: {cases}\n")
    project.write("k.py", WRONG_TAIL + "def relu(x): return x.clip(0)\n")
    project.optest("run", "-b", "k.py", "--junit", "reports/r.xml")
    suite = ElementTree.parse(project.folder / "reports/r.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("4102")
    assert "rerun: optest run" in suite.find("testcase/failure").text

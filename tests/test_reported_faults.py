"""Each fault from a public bug report shows on its witness, and measure.py counts them."""

import pytest
from click.testing import CliRunner
from harness import ROOT

from benchmarks.reported.measure import KERNELS, main, op_of

WITNESSES = ROOT / "benchmarks" / "reported" / "witnesses.yaml"


@pytest.mark.parametrize(
    ("env", "code", "status"),
    [({}, 1, "fail"), ({"MENDED": "1"}, 0, "pass")],
    ids=["fault", "twin"],
)
def test_each_witness_tells_its_fault_from_the_twin(project, env, code, status):
    # One backend for all, since each would start a worker of its own.
    imports = [f"from {path.stem} import {op_of(path)}" for path in KERNELS]
    folder = str(KERNELS[0].parent)
    project.write("all.py", "\n".join(["import sys", f"sys.path.append({folder!r})", *imports]))
    finished = project.run(WITNESSES, "-b", "all.py", "-j", 1, env=env)
    verdicts = sorted((result["name"], result["status"]) for result in finished.results)
    assert verdicts == sorted((path.stem, status) for path in KERNELS)
    assert finished.code == code


# Stands in for optest, so that the counting is tested whatever the real one catches.
STAND_IN = """
import json, os, pathlib, sys

*command, _, kernel, _, report = sys.argv[1:]
assert command == {command!r} and pathlib.Path(kernel).is_file()
code = {codes!r}["MENDED" in os.environ]
if code is None:
    raise RuntimeError("optest itself broke")
pathlib.Path(report).write_text(json.dumps(dict(summary=dict(fail=code))))
sys.exit(code)
"""
CHECK = ["check", "conv2d_grad"]
RUN = ["run", "cases/", "--op", "conv2d_grad", "-x"]


def measure(root, command, codes, *flags):
    (root / "optest").mkdir()
    (root / "optest" / "__init__.py").touch()
    (root / "optest" / "__main__.py").write_text(STAND_IN.format(command=command, codes=codes))
    mode = ["--check"] if command == CHECK else []
    return CliRunner().invoke(main, ["conv2d_grad_*", "--root", str(root), *mode, *flags])


@pytest.mark.parametrize("command", [RUN, CHECK], ids=["run", "check"])
@pytest.mark.parametrize(
    ("codes", "caught", "flagged"), [((1, 0), 1, 0), ((0, 0), 0, 0), ((1, 1), 0, 1)]
)
def test_a_catch_is_a_red_fault_beside_a_green_twin(tmp_path, command, codes, caught, flagged):
    result = measure(tmp_path, command, codes)
    first, *_, last = result.output.splitlines()
    assert first == f"caught {caught} of 1 faults, flagged {flagged} of 1 twins"
    assert last.startswith("conv2d_grad_")
    assert result.exit_code == 0


@pytest.mark.parametrize("code", [2, 5, None], ids=["usage", "untested", "traceback"])
def test_a_run_without_a_verdict_is_no_catch(tmp_path, code):
    result = measure(tmp_path, CHECK, (code, 0), "--totals")
    totals = "caught 0 of 1 faults, flagged 0 of 1 twins; no verdict from 1 of 2 runs"
    assert (result.output, result.exit_code) == (totals + "\n", 1)

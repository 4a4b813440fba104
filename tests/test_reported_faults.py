"""Each fault from a public bug report shows on its witness, and its mended twin does not."""

import pytest
from harness import ROOT

from benchmarks.reported.measure import KERNELS, op_of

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

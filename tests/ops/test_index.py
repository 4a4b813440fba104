"""The index says where each op is, and one that is out of date does no harm."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, environment

from optest.ops import index
from optest.ops.registry import index_text

ASK = """
from optest.ops.registry import find_op
print(*(getattr(find_op(word), "name", None) for word in ("my_helper", "newcomer", "relu", "HSwish")))
"""
NEW_OP = """
from optest.ops import composed
newcomer = composed("newcomer", {"y": "x + x"})
"""


def test_the_index_is_current():
    assert index.FILE.read_text() == index_text(), "run `python docs/generate.py`"


@pytest.mark.parametrize("damage", ["none", "moved", "emptied"])
def test_an_index_that_is_out_of_date_hides_no_op(tmp_path, damage):
    shutil.copytree(ROOT / "optest", tmp_path / "optest")
    catalogue = tmp_path / "optest/ops/catalogue"
    (catalogue / "unary/newcomer.py").write_text(NEW_OP)
    stored = json.loads(index.FILE.read_text())
    if damage == "moved":
        stored["modules"] |= {"relu": "activation.gone", "hswish": "unary.newcomer"}
    (catalogue / "index.json").write_text("" if damage == "emptied" else json.dumps(stored))
    words = subprocess.check_output(
        [sys.executable, "-c", ASK], cwd=tmp_path, env=environment(PYTHONPATH=""), text=True
    )
    assert words.split() == ["None", "newcomer", "relu", "hswish"]

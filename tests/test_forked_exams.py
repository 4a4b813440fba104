"""Exams that are drawn in several processes are those that one process draws."""

import subprocess
import sys

from harness import environment

COMPARE = """
import os
from optest import InputError, load_cases
from optest.spec.exams.selecting import Exams

forks = []
os.register_at_fork(after_in_parent=lambda: forks.append(1))

def loaded(processes):
    try:
        return repr(load_cases("a.yaml", exam=Exams(processes=processes)))
    except InputError as error:
        return str(error)

alone = loaded(1)
print(alone == loaded(2), len(forks), alone[:200])
"""
EXAMS = """
exam: quick
dtypes: [float16, bfloat16, float32, float64]
cases:
  - {op: relu}
  - {op: neg, backward: true}
  - {op: tanh}
  - {op: softmax}
"""


def compared(project, text):
    project.write("a.yaml", text)
    command = [sys.executable, "-c", COMPARE]
    return subprocess.check_output(command, cwd=project.folder, env=environment(), text=True)


def test_the_tests_are_the_same(project):
    assert compared(project, EXAMS).startswith("True 1 [Test(")


def test_a_problem_is_the_same(project):
    said = compared(project, EXAMS + "  - {op: exp, require: dtype == 'int8'}\n")
    assert said.startswith("True 1 a.yaml:8")

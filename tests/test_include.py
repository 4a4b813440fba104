"""Cases that several files share."""

import subprocess
import sys

import pytest
from harness import environment

import optest

SHARED = "- {name: small, shape: [3], tags: [quick]}\n- {name: wide, shape: [2, 33]}\n"


@pytest.fixture
def suite(project):
    project.write("cases/shared/sizes.yaml", SHARED)
    project.write("cases/relu.yaml", "op: relu\ntags: [mine]\ninclude: shared/sizes.yaml")
    project.write(
        "cases/tanh.yaml", "cases:\n  - {op: tanh, dtype: float16, include: shared/sizes.yaml}"
    )
    return project


def test_ids_count_from_the_including_file_and_tags_add_up(suite):
    finished = suite.run("cases")
    assert [(r["id"], r["line"], r["tags"], r["status"]) for r in finished.results] == [
        ("cases/relu.yaml::relu/small/float32/3", 3, ["mine", "quick"], "pass"),
        ("cases/relu.yaml::relu/wide/float32/2x33", 3, ["mine"], "pass"),
        ("cases/tanh.yaml::tanh/small/float16/3", 2, ["quick"], "pass"),
        ("cases/tanh.yaml::tanh/wide/float16/2x33", 2, [], "pass"),
    ]


def test_pytest_passes_over_a_shared_file(suite):
    command = [sys.executable, "-m", "pytest", "--optest", "-q", "cases"]
    ran = subprocess.run(
        command, cwd=suite.folder, env=environment(), capture_output=True, text=True
    )
    assert (ran.returncode, "4 passed" in ran.stdout) == (0, True), ran.stdout


def test_a_file_with_no_op_that_nothing_includes_is_an_error(suite):
    suite.write("cases/shared/forgotten.yaml", SHARED)
    finished = suite.run("cases")
    assert (finished.code, "forgotten.yaml:1: the case has no `op`" in finished.err) == (2, True)
    assert "sizes.yaml" not in finished.err


def test_an_included_file_that_stands_alone_runs_too(suite):
    suite.write("cases/half.yaml", "dtype: float16\ninclude: relu.yaml")
    assert len(optest.load_cases(suite.folder / "cases")) == 6


def test_a_report_does_not_overwrite_a_shared_file(suite):
    finished = suite.optest("run", "cases/relu.yaml", "--json", "cases/shared/sizes.yaml")
    assert (finished.code, (suite.folder / "cases/shared/sizes.yaml").read_text()) == (2, SHARED)


@pytest.mark.parametrize(
    ("shared", "words"),
    [
        (
            "- {name: a, shape: [3]}\n- {name: b, shpe: [3]}",
            "cases/shared/sizes.yaml:2: unknown key",
        ),
        ("include: ../relu.yaml", "would include itself"),
        ("include: gone.yaml", "sizes.yaml:1: there is no file"),
        ("# nothing yet", "holds no case"),
    ],
)
def test_a_mistake_in_a_shared_file_is_named_there(suite, shared, words):
    suite.write("cases/shared/sizes.yaml", shared)
    finished = suite.run("cases")
    assert (finished.code, words in finished.err) == (2, True), finished.err

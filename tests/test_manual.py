"""The manual covers every command, flag and field, and its examples run."""

import dataclasses
import re
import runpy
import shutil
import subprocess
import sys

import click
import pytest
import yaml
from harness import ROOT, environment, needs

import optest
from optest.cli.main import COMMANDS, main
from optest.model import results


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.S | re.M)


def section(text, title):
    return re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", text, re.S | re.M)[1]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_its_flags_are_documented(name):
    command = main.get_command(None, name)
    assert re.search(rf"Example:\n.*optest {name}\b", command.get_help(click.Context(command)))
    overview = page("commands.md")
    elsewhere = re.search(rf"\[`{name}`\]\(([\w.-]*)", overview)[1]
    text = page(elsewhere) if elsewhere else section(overview, name)
    text += section(overview, "Selecting tests")
    for option in command.params:
        if isinstance(option, click.Option):
            spellings = "|".join(option.opts + option.secondary_opts)
            assert re.search(rf"(?<![\w-])({spellings})(?![\w-])", text), option.opts


def test_every_field_of_the_report_and_name_of_the_library_is_documented():
    records = [each for each in vars(results).values() if dataclasses.is_dataclass(each)]
    fields = {
        f.name
        for each in records
        for f in dataclasses.fields(each)
        if f.metadata != results.UNREPORTED
    }
    assert fields - set(re.findall(r"`(\w+)`", section(page("reports.md"), "JSON"))) == set()
    assert set(optest.__all__) <= set(
        re.findall(r"`(\w+)", section(page("commands.md"), "The library"))
    )


def test_the_librarys_example_runs():
    (code,) = blocks("commands.md", "python")
    out = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment())
    assert b"hswish" in out


def test_the_example_of_known_failures_is_read(project):
    project.write("cases/a.yaml", "op: softmax\nshape: [2]\ndtypes: [float16, float32]\n")
    known = optest.KnownFailures(project.write("known.yaml", blocks("ci.md", "yaml")[2]))
    tests = known.mark(optest.load_cases(project.folder / "cases"))
    assert [len(test.xfail) for test in tests] == [1, 0]


@needs(programs=["cc", "bash"])
@pytest.mark.parametrize(("number", "written"), [(0, "summary.md"), (1, "optest.xml")])
def test_the_commands_of_each_pipeline_run(project, number, written):
    shutil.copytree(ROOT / "examples/c", project.folder, dirs_exist_ok=True)
    project.write("cases/a.yaml", "op: softmax\nshapes: [[2], [3]]\n")
    pipeline = blocks("ci.md", "yaml")[number]
    assert yaml.safe_load(pipeline)
    shard, merge = re.findall(r"- (?:run: )?(.*optest r.*)", pipeline)
    script = f"""
        set -eu
        optest() {{ "$0" -m optest "$@"; }}
        CI_NODE_TOTAL=2 GITHUB_STEP_SUMMARY=summary.md
        for SHARD in 1 2; do CI_NODE_INDEX=$SHARD; {shard}; done
        {merge}
        """
    command = ["bash", "-c", script, sys.executable]
    out = subprocess.check_output(command, cwd=project.folder, env=environment(), text=True)
    assert out.splitlines()[-1].startswith("2 passed")
    assert "softmax" in (project.folder / written).read_text()


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_page_of_ops_and_the_tables_of_keys_are_current():
    generator = runpy.run_path(ROOT / "docs/generate.py")
    assert page("ops.md") == generator["ops_page"]()
    for name in ("cases.md", "backend-files.md"):
        assert "<!-- table:" in page(name)
        assert page(name) == generator["with_tables"](page(name))


@needs(programs=["bash"])
def test_an_op_can_be_added_as_the_manual_says(project):
    for name in ("optest", "cases", "docs", "tests"):
        shutil.copytree(ROOT / name, project.folder / name)
    shutil.copy(ROOT / "pyproject.toml", project.folder)
    for text in blocks("architecture.md", "python") + blocks("architecture.md", "yaml"):
        if named := re.match(r"# (\S+)\n", text):
            project.write(named[1], text)
    (commands,) = blocks("architecture.md", "sh")
    script = f'set -e\npython() {{ "$0" "$@"; }}\n{commands}'
    own = environment(PYTHONPATH=str(project.folder))
    ran = subprocess.run(
        ["bash", "-c", script, sys.executable],
        cwd=project.folder,
        env=own,
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, "3 passed, " in ran.stdout) == (0, True), ran.stdout + ran.stderr
    assert "| tanhshrink_grad |" in (project.folder / "docs/ops.md").read_text()


def test_the_primitive_in_the_manual_works(project):
    imports = "import numpy as np\nfrom optest.ops import *\n"
    project.write("ops.py", imports + blocks("architecture.md", "python")[-1])
    project.write("a.yaml", "op: ops.py:cbrt\nshape: [999]")
    kernels = project.write("k.py", "from numpy import cbrt")
    assert project.run("a.yaml", "-b", kernels).statuses == ["pass"]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", path.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_case_in_the_manual_passes(project):
    names = ["../README.md", "cases.md", "exams.md", "tolerances.md", "porting.md"]
    cases = [text for name in names for text in blocks(name, "yaml") if text.startswith("op:")]
    for number, text in enumerate(cases):
        project.write(f"cases/{number}.yaml", text)
    finished = project.run()
    assert (finished.code, len({result["file"] for result in finished.results})) == (0, 11)


def test_the_record_and_the_kernel_in_the_manual_work(project):
    project.write("cases/records.py", blocks("own-ops.md", "python")[-1])
    project.write("cases/a.yaml", "op: records.py:squash\nshape: [9]\n")
    (softmax,) = blocks("backends.md", "python")
    project.write("kernels.py", softmax + "def squash(x): return x / (1 + abs(x))\n")
    suite = ROOT / "cases/normalisation/softmax.yaml"
    finished = project.run("cases", suite, "-b", "kernels.py")
    assert (finished.code, finished.statuses[:2]) == (0, ["pass"] * 2), finished.text


@needs("torch")
def test_the_pytorch_reference_in_the_manual_passes_its_exam(project):
    project.write("model.py", blocks("own-ops.md", "python")[0])
    project.write("a.yaml", blocks("own-ops.md", "yaml")[0])
    finished = project.run("a.yaml", "-b", "model.py", "--exam=quick", "--dtype=bfloat16", "-j1")
    assert set(finished.statuses) == {"pass"}, finished.text


@needs(programs=["cc"])
def test_the_readmes_backend_file_passes(project):
    shutil.copy(ROOT / "examples/c/kernels.c", project.folder)
    project.write("kernels.yaml", blocks("../README.md", "yaml")[0])
    finished = project.optest("check", "-b", "kernels.yaml")
    assert finished.code == 0, finished.text

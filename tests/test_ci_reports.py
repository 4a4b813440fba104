"""Markdown, JUnit XML and GitHub's annotations."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import xmlschema
from harness import ROOT
from markdown_it import MarkdownIt

from optest.report.json_reading import read_report
from optest.report.markdown import render_markdown

MARKUP = "<img src=x> ``` | *a* [b](c) </details>"
KERNELS = f"""
    PRECISION = "storage"
    def relu(x): return x + 1
    def abs(x): return x * ((x > 0) * 2 - 1).astype(x.dtype)
    def tanh(x): raise NotImplementedError({MARKUP!r})
    def neg(x):
        print("::warning::one\\n  ::notice::two\\r::debug::three ##[group]four\\n```\\n<img src=x>")
        raise ValueError("100%0A\\n::warning::five " + "::warning::six " * 30)
    """
CASES = f"""
    shape: [2]
    cases:
      - {{op: relu, name: "::warning::seven {MARKUP}"}}
      - {{op: neg}}
      - {{op: abs}}
      - {{op: tanh}}
    """


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("cases/a,b.yaml", CASES)
    shared_project.write("k|1.py", KERNELS)
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(shared_project.folder.parent)}
    files = ("--markdown", "r.md", "--junit", "r.xml", "--seed", 5)
    return shared_project.run("-b", "k|1.py", *files, env=env | {"COLUMNS": "60"})


def test_annotations_point_at_the_case_and_nothing_else_is_a_command(run, shared_project):
    commands = [line for line in run.text.splitlines() if line.lstrip().startswith("::")]
    file = f"{shared_project.folder.name}/cases/a%2Cb.yaml"
    assert [command.split("::")[1] for command in commands] == [
        f"error file={file},line=3,title=optest fail%3A relu on k|1.py",
        f"error file={file},line=4,title=optest error%3A neg on k|1.py",
    ]
    assert "100%250A" in commands[1]
    assert "warning::one" in run.out
    assert "##[" not in run.text + (shared_project.folder / "report.json").read_text()
    assert "##[group]" in run.results[1]["log"]


def test_there_are_no_annotations_elsewhere(run, shared_project):
    assert "::error" not in shared_project.optest("report", "report.json").out


def test_junit_is_valid_and_records_the_run(run, shared_project):
    xmlschema.validate(shared_project.folder / "r.xml", ROOT / "tests/samples/junit.xsd")
    tree = ElementTree.parse(shared_project.folder / "r.xml")
    facts = {each.get("name"): each.get("value") for each in tree.iter("property")}
    assert (facts["seed"], facts["numpy"]) == ("5", run.report["environment"]["numpy"])
    assert facts["command"].startswith("optest run -b 'k|1.py'")
    assert "precision storage" in tree.findall(".//system-out")[2].text


def test_markdown_keeps_text_as_text_and_shows_declarations(run, shared_project):
    page = MarkdownIt().enable("table").render((shared_project.folder / "r.md").read_text())
    assert "1 passed, 1 failed, 1 error, 1 skipped" in page
    assert not re.search("<(img|a|em)\\b", page)
    assert page.count("<details>") == page.count("</details>") == 2
    assert "<th><code>k|1.py</code></th>" in page
    assert page.index("precision storage") < page.index("Faults")
    assert "seed: 5" in page


def test_markdown_stays_within_githubs_limit():
    report = read_report(str(ROOT / "tests/samples/report-1.json"))
    failed = report.results[1]
    many = [
        replace(failed, id=f"t{n}", op=f"op{n}" * 9, log="é" * 900, notes=[f"{n}" * 50])
        for n in range(6000)
    ]
    text = render_markdown(replace(report, results=many))
    assert 300_000 < len(text) < 1 << 20
    assert b"6,000 failed" in text
    assert b"more faults left out" in text


def test_report_writes_what_the_run_wrote(run, shared_project):
    files = ("--markdown", "again.md", "--junit", "again.xml", "--json", "again.json")
    assert shared_project.optest("report", "report.json", *files).code == run.code == 1
    for suffix in ("md", "xml"):
        first, again = (shared_project.folder / f"{name}.{suffix}" for name in ("r", "again"))
        assert first.read_text() == again.read_text()
    assert json.loads((shared_project.folder / "again.json").read_text()) == run.report

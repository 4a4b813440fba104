"""The HTML report, in headless Chromium."""

import html
import json
import os
import re
import subprocess
from dataclasses import replace

import pytest
from harness import needs

from optest.report.html_report import render_html
from optest.report.json_reading import read_report

pytestmark = needs(programs=["chromium"])

MARKUP = "</script><img src=x onerror=alert(1)><!--{{js}}"
KERNELS = f"""
    PRECISION = "storage"
    def relu(x):
        y = x.clip(0)
        y[..., 3] += x.ndim == 2
        return y
    def neg(x):
        print({MARKUP!r})
        raise ValueError({MARKUP!r})
    """
CASES = f"""
    cases:
      - {{op: tanh, shape: [2]}}
      - {{op: relu, shapes: [[5], [2, 4]], dtypes: [float32, float16], name: "{MARKUP}"}}
      - {{op: neg, shape: [2], tags: ["{MARKUP}"]}}
    """
HELPERS = """
    const all = (query) => [...document.querySelectorAll(query)];
    const texts = (query) => all(query).map((node) => node.textContent);
    const enter = (id, value) => {
      byId(id).value = value;
      byId(id).dispatchEvent(new Event("input", { bubbles: true }));
      return byId("count").textContent;
    };
    """


def browse(page, fragment=""):
    """The document once its scripts have run."""
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync dump-dom enable-logging=stderr"
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    command += [f"--user-data-dir={page.parent / 'profile'}", page.as_uri() + fragment]
    process = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
    assert ":CONSOLE" not in process.stderr, process.stderr
    return process.stdout


def drive(page, script):
    """Runs a script in a copy that has no security policy, and gives what it puts in `seen`."""
    source = re.sub(r"<meta http-equiv[^>]*>", "", page.read_text())
    driver = f"const seen = {{}}; {HELPERS} {script}; document.body.title = JSON.stringify(seen)"
    copy = page.with_name("driven.html")
    copy.write_text(source.replace("</body>", f"<script>{driver}</script></body>"))
    return json.loads(html.unescape(re.search(r'<body title="([^"]*)"', browse(copy))[1]))


@pytest.fixture(scope="module")
def page(shared_project):
    shared_project.write("cases/a.yaml", CASES)
    shared_project.write("k.py", KERNELS)
    assert shared_project.run("-b", "k.py", "-b", "numpy", "--html", "r.html").code == 1
    return shared_project.folder / "r.html"


def test_the_page_needs_nothing_else_and_takes_filters_from_its_address(page):
    assert not re.search(r"https?:|<link|url\(|<\w[^>]* src=", page.read_text())
    assert ">2 of 12</span>" in browse(page, "#op=relu&status=red")


def test_the_matrix_the_evidence_and_the_filters(page):
    seen = drive(
        page,
        """
        seen.matrix = all("#matrix tr").map((row) => [...row.cells].map((cell) => cell.textContent));
        seen.notices = texts("#notices li");
        seen.facts = texts("dt");
        seen.faults = texts(".fault > summary");
        seen.map = texts(".fault:first-of-type .map .wrong");
        seen.histogram = texts(".fault:first-of-type .histogram :is(.right, .wrong)");
        seen.worst = texts(".fault:first-of-type .worst td:first-child");
        seen.rerun = texts(".rerun pre")[0];
        seen.failure = texts(".fault:last-of-type .body pre");
        seen.images = all("img").length;
        all("#matrix td button")[0].click();
        seen.counts = [byId("count").textContent, enter("dtype", "float16"), enter("status", "pass")];
        byId("clear").click();
        seen.counts.push(enter("text", "VALUEERROR img"));
        all(".fault .extent button")[0].click();
        seen.counts.push(byId("count").textContent);
        all(".result")[1].open = true;
        all(".result")[1].ontoggle();
        seen.folded = texts(".result .rerun pre");
        """,
    )
    assert seen["matrix"] == [
        ["op", "k.py", "numpy"],
        ["relu", "2 of 4 fail", "4 pass"],
        ["neg", "1 of 1 error", "1 pass"],
        ["tanh", "1 skip", "1 pass"],
    ]
    assert "precision storage" in seen["notices"][0]
    assert {"optest", "seed", "command", "backend k.py"} <= set(seen["facts"])
    assert seen["map"] == ["rows 0, last axis 3", "rows 1, last axis 3"]
    assert seen["histogram"] == ["6 exact", "2 up to inf"]
    assert sorted(seen["worst"]) == ["y[0, 3]", "y[1, 3]"]
    assert seen["rerun"].endswith("/float32/2x4 -b k.py")
    assert sum(MARKUP in text for text in seen["failure"]) == 3
    assert seen["images"] == 0
    assert seen["counts"] == ["4 of 12", "2 of 12", "1 of 12", "1 of 12", "2 of 12"]
    assert [heading.partition(":")[0] for heading in seen["faults"]] == [
        "1. relu on k.py",
        "2. neg on k.py",
    ]
    assert [rerun.endswith("/float16/2x4 -b k.py") for rerun in seen["folded"]] == [True]


def test_50_000_results_make_a_small_document(page):
    report = read_report(str(page.with_name("report.json")))
    many = [replace(report.results[n % 12], id=f"a.yaml::t{n}/") for n in range(50_000)]
    big = page.with_name("big.html")
    big.write_bytes(render_html(replace(report, results=many)))
    assert big.stat().st_size < 5_000_000
    seen = drive(
        big,
        """
        seen.nodes = all("*").length;
        byId("more").click();
        seen.rows = all(".result").length;
        seen.found = enter("text", "t49999/");
        """,
    )
    assert seen.pop("nodes") < 2000
    assert seen == {"rows": 200, "found": "1 of 50,000"}

"""No command destroys what it was not asked to, and a hostile setting gives no traceback."""

import json
import os
import resource
import subprocess

import numpy as np
import pytest
from harness import COMMAND, environment, needs

CASE = "{op: relu, name: one, shape: [3], dtypes: [float32, float16]}"


def stored(project, *arguments):
    return {result["golden"] for result in project.run(*arguments).results}


def goldens_in(path):
    return len(json.loads(str(np.load(path)["index"])))


@pytest.mark.parametrize(
    "names", [("p/cases/a", "q/cases/b"), ("p/cases/a", "q/cases/a"), ("p/a", "q/a")]
)
def test_case_files_that_share_a_store_do_not_prune_each_other(project, tmp_path_factory, names):
    files = [
        project.write(f"{name}.yaml", CASE.replace("[3]", f"[{n}]"))
        for n, name in enumerate(names, 3)
    ]
    folders, store = [file.parent for file in files], ("--golden-dir", project.folder / "G")
    project.folder = tmp_path_factory.mktemp("elsewhere")
    for targets in (folders, folders, folders[:1], folders[1:]):
        assert project.optest("gen-golden", *targets, *store, "--prune").code == 0
        assert stored(project, *folders, *store) == {"stored"}

    files[0].write_text(CASE.replace("[3]", "[9]").replace(", float16", ""))
    assert "2 pruned" in project.optest("gen-golden", folders[0], *store, "--prune").out
    assert stored(project, *folders, *store) == {"stored"}
    assert sum(map(goldens_in, store[1].rglob("*.npz"))) == 3


def test_a_golden_that_two_files_use_goes_with_the_last(project):
    files = [project.write(f"{top}/cases/a.yaml", CASE) for top in "pq"]
    options = ("p/cases", "q/cases", "--golden-dir", "G", "--prune")
    project.optest("gen-golden", *options)
    files[0].write_text(CASE.replace("[3]", "[4]"))
    project.optest("gen-golden", "p/cases", *options[2:])
    assert stored(project, *options[:-1]) == {"stored"}
    for file in files:
        file.unlink()
    project.optest("gen-golden", *options)
    assert not list((project.folder / "G").iterdir())


def test_goldens_of_no_known_file_go_only_by_force(project):
    project.write("cases/a.yaml", CASE)
    project.write("cases/b.yaml", CASE)
    project.optest("gen-golden")
    (project.folder / "golden").rename(project.folder / "G")
    (project.folder / "cases/b.yaml").unlink()
    assert (
        "--prune --force removes"
        in project.optest("gen-golden", "--golden-dir", "G", "--prune").out
    )
    assert (project.folder / "G/b.npz").exists()
    project.optest("gen-golden", "--golden-dir", "G", "--prune", "--force")
    assert os.listdir(project.folder / "G") == ["a.npz"]


def test_pruning_a_selection_keeps_the_stale_goldens_of_the_rest(project):
    project.write("cases/a.yaml", CASE)
    project.optest("gen-golden")
    project.write("cases/a.yaml", CASE.replace("}", ", seed: 5}"))
    project.optest("gen-golden", "--prune", "--dtype", "float16")
    assert [result["golden"] for result in project.run().results] == ["stale", "stored"]
    assert goldens_in(project.folder / "golden/a.npz") == 2


@needs(programs=["cc"])
@pytest.mark.parametrize(
    "victim", ["k.c", "table.def", "golden/case.npz", "x.npy", "case.json", "link.xml", "limit.txt"]
)
def test_a_report_never_replaces_what_the_run_reads(project, victim):
    np.save(project.folder / "x.npy", np.ones(1, "f4"))
    project.write("case.json", '{"op": "relu", "inputs": {"x": {"file": "x.npy"}}}')
    project.write("table.def", "0")
    project.write("k.c", 'void relu(float *x, float *y) { *y = *x +\n#include "table.def"\n; }')
    project.write("k.yaml", "{type: c, op: relu, source: k.c, call: 'relu(x, y)'}")
    project.write("limit.txt", "0")
    project.write("k.py", "def relu(x): return x.clip(float(open('limit.txt').read()))")
    (project.folder / "link.xml").symlink_to("k.c")
    project.optest("gen-golden", "case.json")
    before = (project.folder / victim).read_bytes()
    flag = "--json" if victim.endswith("json") else "--junit"
    finished = project.optest("run", "case.json", "-b", "k.yaml", "-b", "k.py", flag, victim)
    assert (finished.code, (project.folder / victim).read_bytes()) == (2, before)
    assert f"{victim}: a report would overwrite" in finished.err


@pytest.mark.parametrize("flag", ["--html", "--write-known"])
def test_two_reports_cannot_share_a_file(project, flag):
    project.write("cases/a.yaml", CASE)
    finished = project.optest("run", "--junit", "out", flag, "cases/../out")
    assert (finished.code, "name the same file" in finished.err) == (2, True)
    assert project.optest("run", "--junit", os.devnull, "--html", os.devnull).code == 0


def test_known_failures_outlive_a_run_of_nothing(project):
    project.write("cases/a.yaml", CASE)
    known = project.write("known.yaml", "xfail: [{reason: by hand, id: relu/*}]\n")
    assert project.run("-k", "nothing", "--write-known", known).code == 5
    assert "by hand" in known.read_text()


def test_init_on_a_full_disk_leaves_no_part_and_is_mended_by_the_next(project):
    full = project.optest(
        "init", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    )
    assert (full.code, "cannot be written" in full.err) == (2, True)
    assert not [path for path in project.folder.rglob("*") if path.is_file()]
    empty = project.write("cases/starter/hswish.yaml", "")
    assert project.optest("init").code == 0
    assert "hswish" in empty.read_text()


@needs(programs=["/bin/sh"])
@pytest.mark.parametrize("arguments", ["run --json r.json", "list", "ops", "--help", "gen-golden"])
@pytest.mark.parametrize(
    ("redirection", "code"), [(">/dev/full", 2), (">&-", 0), ("<&- >&- 2>&-", 0)]
)
def test_a_full_or_closed_stdout(project, arguments, redirection, code):
    project.write("cases/a.yaml", CASE)
    script = f'exec "$@" {arguments} {redirection}'
    done = subprocess.run(
        ["sh", "-c", script, "sh", *COMMAND],
        cwd=project.folder,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr
    assert ("No space left" in done.stderr) == bool(code)
    if "json" in arguments:
        assert json.loads((project.folder / "r.json").read_text())["summary"] == {"pass": 2}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "--json", "r" * 300], "name too long"),
        (["run", "--html", f"new/{'r' * 300}/r.html"], "name too long"),
        (["run", "--timeout", "nan"], "not a number"),
        (["bench", "--time", "nan"], "not a number"),
        (["fuzz", "relu", "--time", "NaN"], "not a number"),
    ],
)
def test_odd_options_are_refused(project, arguments, words):
    project.write("cases/a.yaml", CASE)
    finished = project.optest(*arguments, timeout=120)
    assert (finished.code, words in finished.err) == (2, True)


@pytest.mark.parametrize("pipe", ["cases/b.yaml", "cases/x.npy", "golden/a.npz"])
def test_a_pipe_among_the_files_is_an_error_and_no_hang(project, pipe):
    project.write("cases/a.yaml", "{op: relu, inputs: {x: {file: x.npy}}}")
    np.save(project.folder / "cases/x.npy", np.ones(2))
    project.write(pipe, "").unlink()
    os.mkfifo(project.folder / pipe)
    finished = project.run(timeout=120)
    assert (finished.code, pipe in finished.err, "a pipe" in finished.err) == (2, True, True)


def test_values_nested_too_deeply_name_their_line(project):
    project.write("cases/a.yaml", f"op: relu\ninputs:\n  x: {'[' * 40}1{']' * 40}\n")
    assert "a.yaml:3: x has 40 axes" in project.run().err


@pytest.mark.parametrize(
    ("old", "new"), [(b"(2,)", b"(2, "), (b"'<f8'", b"'<f8 "), (b"}", b"{"), (b"'<f8'", b"[(),]")]
)
def test_a_damaged_npy_header_names_its_file(project, old, new):
    project.write("cases/a.yaml", "{op: relu, inputs: {x: {file: x.npy}}}")
    np.save(path := project.folder / "cases/x.npy", np.ones(2))
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    assert "a.yaml:1: cases/x.npy is not a .npy file" in project.run().err

import json
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from harness import COMMAND, ROOT, environment

CASES = """
op: tanh
shape: [5]
cases:
  - {name: a, dtype: bfloat16}
  - {name: b, seed: 1, tags: [one]}
  - {name: large, shape: [300000]}
  - {name: live, golden: live}
"""


@pytest.fixture
def stored(project):
    project.write("cases/sub/t.yaml", CASES)
    assert project.optest("gen-golden").code == 0
    return project.folder / "golden/sub/t.npz"


def goldens(project, *arguments):
    return [result["golden"] for result in project.run(*arguments).results]


def rewrite(path, change):
    arrays = dict(np.load(path))
    change(arrays)
    np.savez(path, **arrays)


def test_the_shipped_goldens_are_current_small_and_reproducible(project):
    shutil.copytree(ROOT / "cases/starter", project.folder / "cases/starter")
    shutil.copytree(ROOT / "golden", project.folder / "golden")
    before = {path: path.stat().st_mtime_ns for path in project.folder.glob("golden/**/*.npz")}
    assert sum(path.stat().st_size for path in before) < 5_000_000
    assert project.optest("gen-golden", "--check").code == 0
    assert project.optest("gen-golden").code == 0
    assert before == {
        path: path.stat().st_mtime_ns for path in project.folder.glob("golden/**/*.*")
    }
    finished = project.run("--golden", "require")
    assert finished.report["summary"] == {"pass": 21}
    assert [result["golden"] for result in finished.results].count("stored") == 17


def test_format_1_still_opens(project):
    shutil.copytree(ROOT / "tests/samples/golden-1", project.folder, dirs_exist_ok=True)
    finished = project.run("--golden", "require")
    assert {(r["status"], r["golden"]) for r in finished.results} == {("pass", "stored")}


def test_plain_numpy_opens_a_golden(stored):
    with np.load(stored, allow_pickle=False) as archive:
        assert archive["format_version"] == 1
        a, b = json.loads(str(archive["index"]))
        assert (a["id"], a["inputs"]) == ("tanh/a/bfloat16/5", {"x": "bfloat16"})
        assert archive[f"{a['fingerprint']}/inputs/x"].dtype == np.uint16
        x, y = (archive[f"{b['fingerprint']}/{name}"] for name in ("inputs/x", "outputs/y"))
        assert np.array_equal(y, np.tanh(x.astype(float)).astype(np.float32))


def test_stored_live_and_stale(project, stored):
    assert goldens(project) == ["stored", "stored", "live", "live"]
    assert goldens(project, "--golden", "live") == goldens(project, "--seed", "5") == ["live"] * 4
    assert project.run("--golden", "require").code == 0
    project.write("cases/sub/t.yaml", CASES.replace("tags: [one]", "tolerance: {rtol: 1e-3}"))
    assert goldens(project)[1] == "stored"
    project.write("cases/sub/t.yaml", CASES.replace("seed: 1", "seed: 2") + "  - {name: new}\n")
    assert goldens(project) == ["stored", "stale", "live", "live", "live"]
    assert project.run("--golden", "require").statuses == ["pass", "error", "pass", "pass", "error"]
    before = stored.read_bytes()
    check = project.optest("gen-golden", "--check")
    assert (check.code, stored.read_bytes()) == (1, before)
    assert "tanh/b/float32/5 is stale" in check.out
    assert "tanh/new/float32/5 is missing" in check.out
    assert "orphan" not in project.optest("gen-golden").out
    assert project.optest("gen-golden", "--check").code == 0


def test_the_stored_inputs_are_the_ones_used(project, stored):
    def to_zeros(arrays):
        arrays.update({name: np.zeros_like(array) for name, array in arrays.items() if "/" in name})

    rewrite(stored, to_zeros)
    project.write("kernels.py", "def tanh(x): return x * 0\n")
    assert project.run("-b", "kernels.py", "-k", "tanh/b/").statuses == ["pass"]


def test_a_golden_that_the_reference_contradicts_is_never_trusted(project, stored):
    def shift(arrays):
        for name, array in arrays.items():
            if name.endswith("outputs/y") and array.dtype == np.float32:
                array[2] = np.nextafter(array[2], 9)

    rewrite(stored, shift)
    result = project.run().one("b")
    assert result["status"] == "error"
    assert "golden/sub/t.npz" in result["message"]
    assert "no longer what the reference gives" in project.optest("gen-golden", "--check").out
    project.optest("gen-golden", "--force")
    assert project.run().code == 0


def test_the_last_bit_of_float64_may_differ_between_machines(project):
    project.write("cases/t.yaml", "op: tanh\nshape: [9]\ndtype: float64\n")
    project.optest("gen-golden")

    def shift(arrays):
        arrays.update({k: np.nextafter(v, 9) for k, v in arrays.items() if "outputs" in k})

    rewrite(project.folder / "golden/t.npz", shift)
    assert project.optest("gen-golden", "--check").code == 0


@pytest.mark.parametrize("damage", ["truncated", "flipped", "text", "empty"])
def test_a_damaged_file_is_named_and_kept(project, stored, damage):
    content = stored.read_bytes()
    place = content.index(b"\n", content.index(b"'<f4'")) + 3
    flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
    content = {"truncated": content[:900], "flipped": flipped, "text": b"v1", "empty": b""}[damage]
    stored.write_bytes(content)
    for command in (["run"], ["gen-golden"], ["gen-golden", "--check"]):
        finished = project.optest(*command)
        assert finished.code == 2
        assert "golden/sub/t.npz: the golden file is damaged" in finished.err
    assert stored.read_bytes() == content
    assert project.optest("gen-golden", "--force").code == project.run().code == 0


def test_orphans_go_only_with_prune(project, stored):
    project.write("cases/gone.yaml", "op: relu\nshape: [2]\n")
    project.optest("gen-golden")
    (project.folder / "cases/gone.yaml").unlink()
    np.savez(project.folder / "golden/mine.npz", a=1)
    project.write("cases/sub/t.yaml", CASES.replace("  - {name: a, dtype: bfloat16}\n", ""))
    before = stored.read_bytes()
    assert "2 orphaned" in project.optest("gen-golden").out
    assert stored.read_bytes() == before
    assert "2 pruned" in project.optest("gen-golden", "--prune", "-k", "tanh/b").out
    assert sorted(path.name for path in project.folder.glob("golden/**/*.*")) == [
        "mine.npz",
        "t.npz",
    ]
    assert [entry["id"] for entry in json.loads(str(np.load(stored)["index"]))] == [
        "tanh/b/float32/5"
    ]


def test_where_goldens_go(project):
    hostile = "op: relu\nshape: [2]\nname: ../../../escape\n"
    for name in ("deep/cases/a.yaml", "deep/cases/a.yml", "loose/b.yaml"):
        project.write(name, hostile)
    project.optest("gen-golden", "deep/cases", "loose")
    project.optest("gen-golden", "deep/cases/a.yaml", "--golden-dir", "other")
    assert sorted(str(p.relative_to(project.folder)) for p in project.folder.rglob("*.npz")) == [
        "deep/golden/a.npz",
        "deep/golden/a.yml.npz",
        "golden/loose/b.npz",
        "other/a.npz",
    ]
    assert goldens(project, "deep/cases/a.yaml", "--golden-dir", "other") == ["stored"]


@pytest.mark.parametrize("killed", [False, True])
def test_a_write_that_fails_midway_leaves_the_old_golden_whole(project, stored, killed):
    """A limit on file size stands in for a full disk, and its signal for a kill in mid-write."""
    before = stored.read_bytes()
    script = "from optest.cli.main import main; main()"
    if killed:
        script = "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL); " + script
    process = subprocess.run(
        [COMMAND[0], "-B", "-c", script, "gen-golden", "--max-size", "9MiB"],
        cwd=project.folder,
        env=environment(),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert process.returncode == (-signal.SIGXFSZ if killed else 2)
    assert killed or "golden/sub/t.npz: cannot be written" in process.stderr
    assert stored.read_bytes() == before
    project.optest("gen-golden")
    assert [path.name for path in stored.parent.iterdir()] == ["t.npz"]


def test_writers_at_once_lose_nothing(project):
    names = [f"n{number}" for number in range(4)]
    cases = ", ".join(f"{{name: {name}, seed: {seed}}}" for seed, name in enumerate(names))
    project.write(
        "cases/t.yaml", f"op: tanh\nshapes: {[[90_000 + n] for n in range(5)]}\ncases: [{cases}]\n"
    )
    writers = [
        subprocess.Popen(
            [*COMMAND, "gen-golden", "-k", name], cwd=project.folder, env=environment()
        )
        for name in names
    ]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert project.optest("gen-golden", "--check").out == "20 up to date\n"

"""`optest init`, from a real wheel."""

import subprocess
import sys
import zipfile

from harness import ROOT, Project, needs


def built(kind, source, folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder / kind]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    (path,) = (folder / kind).iterdir()
    return path


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@needs(programs=["cc"])
def test_a_wheel_sets_up_a_green_project(tmp_path):
    with zipfile.ZipFile(built("wheel", ROOT, tmp_path)) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert "optest = optest.plugin" in next(site.glob("*/entry_points.txt")).read_text()
    env, project = {"PYTHONPATH": str(site)}, Project(tmp_path / "my kernels")
    assert "cd 'my kernels'" in Project(tmp_path).optest("init", "my kernels", env=env).out
    for name in ("cases", "golden"):
        assert files_in(project.folder / name) == files_in(ROOT / name)
    starter = project.run("cases/starter/hswish.yaml", "--golden=require", "--html=r.html", env=env)
    assert (starter.code, {result["golden"] for result in starter.results}) == (0, {"stored"})
    softmax = ("cases/normalisation/softmax.yaml", "--tag", "level0")
    assert project.run(*softmax, "-b", "kernels.yaml", env=env).code == 0


def test_nothing_is_overwritten(project):
    mine = [project.write(name, "mine") for name in ("cases/starter/hswish.yaml", "kernels.c")]
    (project.folder / "cases/starter/dropout.yaml").symlink_to("elsewhere")
    finished = project.optest("init")
    assert (finished.code, "kept 2 that were there" in finished.out) == (0, True)
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert (project.folder / "cases/starter/tanh_grad.yaml").exists()
    assert not (project.folder / "cases/starter/elsewhere").exists()
    assert not (project.folder / "kernels.yaml").exists()
    refused = project.optest("init", "kernels.c/inside")
    assert (refused.code, "cannot be written" in refused.err) == (2, True)

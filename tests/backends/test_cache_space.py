"""The cache keeps within its size, and loses nothing that is in use."""

import subprocess
import sys

from harness import environment, needs

BUILDER = """
import sys
from pathlib import Path
from optest.backends.files.drivers.c.cache import cached_build

def built(name):
    def build(folder):
        (folder / name).write_bytes(bytes(10_000))
        return []
    return cached_build([name], build, Path()) / name

used = [built(name) for name in sys.argv[1:]]
print(flush=True)
sys.stdin.read()
assert all(path.stat().st_size == 10_000 for path in used)
"""


def builder(folder, names, size="45KB"):
    env = environment(OPTEST_CACHE_DIR=str(folder), OPTEST_CACHE_SIZE=size)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", BUILDER, *names], env=env, **pipes)


def finish(process):
    process.communicate()
    assert process.returncode == 0


def kept(folder):
    return "".join(sorted(path.name for path in folder.glob("builds/*/?")))


def test_the_least_recently_used_go_first_and_only_optests_own(project):
    mine = [project.write(name, bytes(99_000)) for name in ("builds/mine/big", "triton/notes")]
    left = project.write("builds/partial-0123abcd/z", bytes(10))
    for names in ("abcd", "a", "e"):
        finish(builder(project.folder, names))
    assert kept(project.folder) == "ade"
    assert all(path.exists() for path in mine) and not left.exists()


def test_what_another_process_uses_stays_until_that_is_killed(tmp_path):
    with builder(tmp_path, "ab") as user:
        user.stdout.readline()
        finish(builder(tmp_path, "c", size="0"))
        finish(builder(tmp_path, "d", size="0"))
        assert kept(tmp_path) == "abd"
        user.kill()
    finish(builder(tmp_path, "d", size="0"))
    assert kept(tmp_path) == "d"
    assert len(list(tmp_path.glob("usage/lease-*"))) == 1


def test_processes_that_trim_at_once_lose_no_build(tmp_path):
    names = [[str((start + n) % 90) for n in range(60)] for start in (0, 20, 40, 60)]
    processes = [builder(tmp_path, each, size="0") for each in names]
    for process in processes:
        finish(process)


def test_a_size_that_is_none_is_bad_usage(project):
    project.write("cases/a.yaml", "{op: relu, shape: [3]}")
    finished = project.optest("run", env={"OPTEST_CACHE_SIZE": "plenty"})
    assert finished.code == 2 and "OPTEST_CACHE_SIZE: 'plenty' is not a size" in finished.err


@needs("triton")
def test_tritons_builds_count_too(tmp_path):
    script = """if True:
        import sys
        from optest.backends.emulation.triton.caching import use_own_cache
        from triton.runtime.cache import get_cache_manager
        use_own_cache()
        get_cache_manager(sys.argv[1] * 64).put(bytes(10_000), sys.argv[1])
        """
    env = environment(OPTEST_CACHE_DIR=str(tmp_path), OPTEST_CACHE_SIZE="15KB")
    for name in "ab":
        subprocess.run([sys.executable, "-c", script, name], env=env, check=True)
    assert [path.name for path in tmp_path.glob("triton/*/?")] == ["b"]

"""`type: command`."""

import json
import os
import time

import pytest
from harness import kinds

PROGRAM = """
    import json, os, signal, struct, subprocess, sys, time

    habit, *words = sys.argv[1:]
    if habit == "words":
        json.dump({"words": words, "manifest": json.load(open(words[-1]))}, open("seen.json", "w"))
        words = words[:2]
    if habit == "hang":
        sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
        child = subprocess.Popen(sleeper, start_new_session=True)
        open("child.pid", "w").write(str(child.pid))
        time.sleep(600)
    if habit == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if habit == "failing":
        sys.exit("the board is not plugged in")
    raw = open(words[0], "rb").read()
    header = raw[: raw.index(b"\\n") + 1] if words[0].endswith(".npy") else b""
    x = [value for value, in struct.iter_unpack("f", raw[len(header) :])]
    y = header + struct.pack(f"{len(x)}f", *(max(value, 0) for value in x))
    y = {"short": y[:-4], "long": y + y, "ints": y.replace(b"<f4", b"<i4")}.get(habit, y)
    if habit != "silent":
        open(words[1], "wb").write(y)
    if habit == "clobbering":
        open(words[0], "wb").write(y)
"""


def command(habit, keys="", more="", **case):
    return f"command: ['{{python}}', -S, sim.py, {habit}, '{{x}}', '{{y}}'{more}]\n{keys}", case


@pytest.fixture(scope="module")
def results(shared_project, run_entries):
    shared_project.write("sim.py", PROGRAM)
    raw = "files: raw"
    words = ", '$(touch injected); *', '--n={x.size}', '{{braces}}', '{manifest}'"
    entries = {
        "npy": command("sound"),
        "raw": command("sound", raw),
        "empty": command("sound", raw, shape=[0]),
        "words": command("words", "op: leaky_relu", words, shape=[2, 5], attrs={"alpha": 0}),
        "silent": command("silent"),
        "short_npy": command("short"),
        "short_raw": command("short", raw),
        "long_raw": command("long", raw),
        "ints": command("ints"),
        "clobbering": command("clobbering"),
        "failing": command("failing"),
        "killed": command("killed"),
        "hang": command("hang", timeout=3),
    }
    return run_entries(shared_project, {"type": "command"}, entries)


@pytest.mark.parametrize("name", ["npy", "raw", "empty", "words"])
def test_a_program_passes(results, name):
    assert results[name]["status"] == "pass", results[name]["message"]


def test_words_reach_the_program_as_they_are(shared_project, results):
    seen = json.loads((shared_project.folder / "seen.json").read_text())
    assert seen["words"][2:5] == ["$(touch injected); *", "--n=10", "{braces}"]
    assert not (shared_project.folder / "injected").exists()
    manifest = seen["manifest"]
    assert (manifest["op"], manifest["attrs"]) == ("leaky_relu", {"alpha": 0})
    assert manifest["outputs"] == {
        "y": {"path": seen["words"][1], "dtype": "float32", "shape": [2, 5]}
    }
    assert not os.path.exists(seen["words"][0])


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("silent", "unwritten", "y.npy was not written"),
        ("short_npy", "unwritten", "y.npy is not a whole .npy file"),
        ("short_raw", "unwritten", "y.bin has 1,180 bytes, but 296 elements of float32 take 1,184"),
        ("long_raw", "shape", "y.bin has 2,664 bytes"),
        ("ints", "dtype", "y is int32, not float32"),
        ("clobbering", "input_changed", "its input x"),
    ],
)
def test_wrong_files_are_findings(results, name, kind, words):
    assert (results[name]["status"], kinds(results[name])) == ("fail", [kind])
    assert words in results[name]["message"]


def test_an_exit_code_is_an_error_and_a_signal_a_crash(results):
    assert results["failing"]["status"] == "error"
    assert "the board is not plugged in" in results["failing"]["log"]
    assert results["killed"]["status"] == "crash"


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc")
def test_a_timeout_ends_the_programs_children(shared_project, results):
    assert results["hang"]["status"] == "timeout"
    pid, deadline = (shared_project.folder / "child.pid").read_text(), time.monotonic() + 30
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(pid)

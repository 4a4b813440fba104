"""Each example runs by the command in its first line, and passes."""

import pytest
from harness import ROOT, needs


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("c", marks=needs(programs=["cc"])),
        pytest.param("cpp", marks=needs(programs=["c++"])),
        pytest.param("cuda", marks=needs(programs=["c++"])),
        "python",
        pytest.param("triton", marks=needs("torch", "triton")),
        "command",
    ],
)
def test_an_example_passes(project, name):
    text = (ROOT / "examples" / name / "kernels.yaml").read_text()
    words = text.split("\n")[0].removeprefix("# optest run ").split()
    arguments = [ROOT / word if "/" in word else word for word in words]
    finished = project.run(*arguments, "-j", 1, "--tag", "level0")
    assert finished.code == 0, finished.text
    passed = {result["op"] for result in finished.results if result["status"] == "pass"}
    written = (line.split()[-1] for line in text.split("\n") if line.lstrip(" -")[:3] == "op:")
    assert passed >= set(written)

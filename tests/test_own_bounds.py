"""What the bound of a traced op admits, and what it does not."""

import pytest
from harness import needs

pytestmark = needs("torch")

HEAD = """
import torch
import torch.nn.functional as F

ARRAYS = "torch"
PRECISION = "storage"
"""
LEVELS = "return ({} + 3).clamp(0, 255).to(torch.uint8)"
LOSS = "return F.cross_entropy(x, y, reduction='none') + x.mean(-1){}"
TURN = "return (x.float().abs() * 9000).sin().to(x.dtype)"
HALF_GRADIENT = "shape: [33, 129], dtype: float16, data: edge, backward: true"
# The case's keys, the reference's body, a right kernel's and a wrong one's.
OPS = {
    "levels": (
        "shape: [99, 999], dtypes: [float32, bfloat16]",
        LEVELS.format("(x * 7.3).round()"),
        "return (x.float() * 7.3 + 3).round().clamp(0, 255).to(torch.uint8)",
        LEVELS.format("(x * 7.3).trunc()"),
    ),
    "saturated": (
        "shape: [999], dtypes: [float32, bfloat16]",
        "return (x * 99.9).round().clamp(-127, 127).to(torch.int8)",
        "return (x * 99.9).clamp(-127, 127).round().to(torch.int8)",
        "return (x * 99.9).round().clamp(-127, 128).int().to(torch.int8)",
    ),
    "multiplied_out": (
        "shape: [99, 999]",
        "return x * (1 + y)",
        "return x + x * y",
        "return x * (1.00001 + y)",
    ),
    "ignored_labels": (
        "shape: {x: [33, 9], y: [33]}, inputs: {y: {dtype: int64}}, data: [random, edge]",
        LOSS.format(" * (y != -100)"),
        LOSS.format(".masked_fill(y < 0, 0)"),
        LOSS.format(""),
    ),
    "two_clamps": (
        "shape: [33, 129], data: edge, backward: true",
        "return x.clamp(max=3) + 2 * y.clamp(max=3)",
        "return torch.where(x >= 3, 3, x) + 2 * y.clamp(max=3)",
        "return x + (x.clamp(max=3) - x).detach() + 2 * y.clamp(max=3)",
    ),
    "half_gradient": (
        HALF_GRADIENT,
        "return F.gelu(x) * y + 0.5 * x.relu() ** 2",
        "return F.gelu(x) * y + 0.5 * x.relu() ** 2",
        "return F.gelu(x) * y + 0.5 * x.relu() * x.relu().detach()",
    ),
    "compared": (
        "shape: [999], data: nonfinite",
        "return x > y",
        "return y < x",
        "return ~(x <= y)",
    ),
    "many_turns": (
        "shape: [99, 999], dtype: bfloat16",
        TURN,
        TURN.replace(".float()", ""),
        TURN + " * 4",
    ),
}


@pytest.fixture(scope="module")
def judged(shared_project):
    def parameters(op):
        return "x, y" if "y" in OPS[op][1].replace("entropy", "") else "x"

    for place, name in enumerate(("model.py", "right.py", "wrong.py"), 1):
        bodies = (f"\ndef {op}({parameters(op)}):\n    {OPS[op][place]}\n" for op in OPS)
        shared_project.write(name, HEAD + "".join(bodies))
    cases = (f"  - {{op: 'model.py:{op}', {OPS[op][0]}}}\n" for op in OPS)
    shared_project.write("a.yaml", "cases:\n" + "".join(cases))
    return shared_project.run("a.yaml", "-b", "right.py", "-b", "wrong.py", "-j", 1)


@pytest.mark.parametrize("op", OPS)
def test_the_bound_tells_another_way_from_a_fault(judged, op):
    own = [result for result in judged.results if result["op"] == op]
    for dtype in {result["dtype"] for result in own}:
        right, wrong = (
            {r["status"] for r in own if (r["backend"], r["dtype"]) == (backend, dtype)}
            for backend in judged.report["backends"]
        )
        assert right == {"pass"}, judged.text
        assert "fail" in wrong and wrong <= {"pass", "fail"}, judged.text

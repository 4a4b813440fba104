"""The references of the elementwise families against PyTorch, all in one run."""

from harness import needs

from optest.ops.registry import by_family

FAMILIES = ("unary", "activation", "binary", "cast")
BROADCAST = "shape: {x: [4, 1, 7], y: [5, 1]}"
TARGETS = ", ".join(f"{{to: {to}}}" for to in ("f16", "bf16", "e4m3", "e5m2", "i8", "i64"))
SETTINGS = {
    **dict.fromkeys(("gelu", "gelu_grad"), "attrs: [{}, {approximate: tanh}]"),
    **dict.fromkeys(("elu", "elu_grad"), "attrs: {alpha: 1.5}"),
    **{op.name: BROADCAST for op in by_family()["binary"] if op.wrt},
    **{op.name: "dtype: int64" for op in by_family()["binary"] if "float" not in op.kinds},
    **dict.fromkeys(("glu", "glu_grad"), "shape: [4, 66]"),
    "masked_fill": "attrs: {value: 0.1}",
    "threshold": "attrs: {threshold: 0.1, value: 2}",
    "hsigmoid_grad": "tolerance: {rtol: 1e-7}",  # PyTorch's 1/6 is a float32
    "digamma_grad": "tolerance: {rtol: 1e-8}",  # PyTorch cuts its series short
    "clip": "attrs: [{min: -0.5, max: 0.3}, {max: 0}, {min: 1, max: -1}]",
    "cast": f"dtypes: [float32, int32], data: edge, attrs: [{TARGETS}]",
    "quantize": "dtype: float32, attrs: {scale: 0.125}, data: edge",
    "dequantize": "dtype: int8, attrs: {scale: 0.125, zero_point: 4}, data: edge",
}
ONLY_BY_AUTOGRAD = {"bias_add_grad", "sqrt_grad", "rsqrt_grad", "exp_grad", "reciprocal_grad"}
"""PyTorch has no such op. See test_special_functions.py."""


@needs("torch")
def test_references_match_torch(project):
    """In float64 and under a written tolerance, so that no error model has a say."""
    names = [op.name for family in FAMILIES for op in by_family()[family]]
    names = [name for name in names if name not in ONLY_BY_AUTOGRAD]
    lines = ["dtype: float64", "golden: live", "shape: [4, 67]"]
    lines += ["tolerance: {rtol: 1e-12, atol: 1e-14}", "cases:"]
    lines += [f"  - {{op: {name}, {SETTINGS.get(name, '')}}}" for name in names]
    run = project.run(project.write("torch.yaml", "\n".join(lines)), "-b", "torch", "-j", 1)
    assert set(run.statuses) == {"pass"}, run.text
    assert {result["op"] for result in run.results} == set(names)

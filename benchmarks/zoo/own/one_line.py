"""Compares each catalogue op's exam with that of the same op as one line of PyTorch."""

import itertools
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.zoo.exhibits import INDEX_WIDTH, Exhibit, exhibits
from benchmarks.zoo.proofs import SOUND
from optest import Test
from optest.backends.frameworks.torch.kernels import KERNELS
from optest.data.dtypes import DTYPES, Array
from optest.judge.verdict import would_pass
from optest.ops.core.attrs import with_defaults
from optest.ops.core.record import Op
from optest.ops.core.templates import Template
from optest.ops.reference.survey import complete_shapes
from optest.ops.registry import catalogue
from optest.spec.exams.drawing import draw_exam
from optest.spec.exams.fitting import Conditions, NoFit
from optest.spec.flags import case_from
from optest.spec.tensors import make_inputs
from optest.syntax.problems import InputError

_BY_GUARDS = ("memory", "state", "layout", "random", INDEX_WIDTH)
"""These kinds need a worker, whose guards are the same for every op."""
_BY_AUTOGRAD = {
    f"{name}_grad"
    for name in (
        *("abs", "prelu", "add", "mul", "div", "maximum", "minimum"),
        *("layer_norm", "rms_norm", "matmul", "conv2d", "attention"),
    )
}
"""PyTorch has no function for these."""
_MARKS = (44, 52, 68, 76, 92, 116, 124)
"""Sizes by which a name can be found again in the shapes that follow from it."""
_SOURCE = """\
import torch

from optest.backends.frameworks.torch.kernels import KERNELS

ARRAYS = "torch"
LINE = getattr(KERNELS[{name!r}], "function", KERNELS[{name!r}])


def {name}({parameters}):
    return {line}
"""
_SPELT_OUT = {
    "quantize": "((x.float() / scale).round() + zero_point)"
    ".clamp(torch.iinfo(to := getattr(torch, to)).min, torch.iinfo(to).max).to(to)",
    "dequantize": "((x.float() - zero_point) * scale).to(getattr(torch, to))",
}
"""PyTorch has deprecated its quantised tensors, and a reference cannot hold one."""


def reference_file(op: Op, folder: Path) -> Path:
    attrs = [attr.name for attr in op.attrs]
    parameters = ", ".join([*op.input_names, *["*"] * bool(attrs), *attrs])
    arguments = ", ".join([*op.input_names, *(f"{name}={name}" for name in attrs)])
    file = folder / f"one_{op.name}.py"
    line = _SPELT_OUT.get(op.name, f"LINE({arguments})")
    file.write_text(_SOURCE.format(name=op.name, parameters=parameters, line=line))
    return file


def _case_keys(op: Op, template: Template, dtype: str) -> dict[str, Any]:
    """The shapes by name, and the attrs that a user would list."""
    typical = {attr.name: attr.typical for attr in op.attrs if attr.typical is not None}
    usual = with_defaults(op.attrs, typical | dict(template.attrs))
    sizes = dict(zip(template.size_names(usual), _MARKS, strict=False))
    sizes |= {name: sizes[other] for name, other in template.same.items()}
    shapes = complete_shapes(op, usual, template.shapes_for(op.main_input, sizes, usual))
    names = {f * size: f"{f} * {name}" for f in (4, 3, 2) for name, size in sizes.items()}
    names |= {size: name for name, size in sizes.items()}
    others = (
        usual | {attr.name: value}
        for attr in op.attrs
        if attr.name not in template.attrs
        for value in attr.worth_trying(DTYPES[dtype])
    )
    own = {each.name: {"dtype": each.dtype} for each in op.inputs if each.dtype in DTYPES}
    return {
        "shape": {key: [names.get(n, n) for n in shape] for key, shape in shapes.items()},
        **({"attrs": [usual, *others]} if op.attrs else {}),
        **({"inputs": own} if own else {}),
    }


def exams(cases: Sequence[dict[str, Any]], dtype: str) -> Iterator[Test]:
    """The quick ones first, which are part of the standard ones and take far less time to draw."""
    for level, keys in itertools.product(("quick", "standard"), cases):
        with suppress(InputError, NoFit):
            yield from draw_exam(
                case_from(keys | {"exam": level}), "", dtype, level, 0, Conditions()
            )


def own_cases(op: Op, file: Path, dtype: str) -> Iterator[dict[str, Any]]:
    """One for each arrangement of shapes that the record has."""
    for template in op.templates(with_defaults(op.attrs, {})):
        with suppress(ValueError):
            yield {"op": f"{file}:{op.name}", **_case_keys(op, template, dtype)}


def _is_red(kernel: Exhibit, test: Test, inputs: Sequence[Array]) -> bool:
    """An exception is no catch."""
    try:
        outputs = kernel(*map(np.array, inputs), **test.program.steps[0].attrs)
    except Exception:
        return False
    if [y.shape for y in outputs] != [tensor.shape for tensor in test.program.outputs]:
        return True
    return not would_pass(test, inputs, {}, [outputs])[0]


def caught_by(tests: Iterable[Test], kernels: Sequence[Exhibit]) -> set[str]:
    """A test counts only if optest's own kernel passes it, which it may not at a kink or at NaN."""
    alive = list(kernels)
    for test in tests if alive else ():
        if test.before or test.program.steps[0].features:
            continue
        inputs, sound = make_inputs(test), replace(alive[0], function=SOUND[alive[0].op], raw=False)
        red = [each for each in alive if _is_red(each, test, inputs)]
        if red and not _is_red(sound, test, inputs):
            alive = [each for each in alive if each not in red]
        if not alive:
            break
    return {each.name for each in kernels if each not in alive}


@click.command()
@click.argument("globs", nargs=-1)
def main(globs: Sequence[str]) -> None:
    """Exits with 0 if the one-line ops catch at least 95% of what the records do."""
    wrong = [
        each
        for each in exhibits().values()
        if each.kind not in (None, *_BY_GUARDS)
        and each.op in KERNELS.keys() - _BY_AUTOGRAD
        and any(fnmatchcase(each.name, glob) for glob in globs or "*")
    ]
    by_records, by_lines = set[str](), set[str]()
    with tempfile.TemporaryDirectory() as folder:
        for name, dtype in dict.fromkeys((each.op, each.dtypes[0]) for each in wrong):
            op = catalogue()[name]
            group = [each for each in wrong if (each.op, each.dtypes[0]) == (name, dtype)]
            by_records |= caught_by(exams([{"op": name}], dtype), group)
            group = [each for each in group if each.name in by_records]
            cases = list(own_cases(op, reference_file(op, Path(folder)), dtype))
            by_lines |= caught_by(exams(cases, dtype), group)
            for each in (each for each in group if each.name not in by_lines):
                print(f"missed {each.name} ({each.kind}, {dtype})", flush=True)
    print(f"of {len(wrong)} wrong kernels, the records' exams catch {len(by_records)}")
    print(f"the one-line ops catch {len(by_lines)} of those")
    sys.exit(len(by_lines) < 0.95 * len(by_records))


if __name__ == "__main__":
    main()

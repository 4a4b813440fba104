"""Writes tests back out as case files that stand alone."""

import ast
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import yaml

from optest.data.dtypes import DTYPES, Array, DType, dtype_of
from optest.data.rounding import as_float32, narrow, widen
from optest.model.files import locate, replacing
from optest.model.programs import Step
from optest.model.tests import Computed, Generated, NamedData, Planned, Test
from optest.model.tolerances import AUTO, Tolerance
from optest.ops.registry import op_of, record_of
from optest.spec.tensors import given_outputs, layout_of
from optest.syntax.problems import InputError, Problem

_SAVED = "# Written by `optest check --save`, which replaces it while this line stands.\n"


def tensor_file(role: str, name: str) -> str:
    return f"{role}.{quote(name, safe='')}.npy"


def save_tensor(path: Path, array: Array) -> None:
    """Types that NumPy lacks go in as float32, which holds them exactly."""
    dtype = dtype_of(array)
    with replacing(path) as file:
        np.save(file, as_float32(array, dtype) if dtype and not dtype.in_numpy else array)


def write_case(
    path: Path,
    test: Test,
    inputs: Mapping[str, Array],
    *,
    description: str,
    prefix: str = "",
    most_inline: int = -1,
) -> None:
    """Inputs that `inputs` lacks are drawn as the test draws them.

    Tensors of more than `most_inline` elements go into files whose names start with `prefix`.
    """
    write_document(
        path, {"description": description} | _case(path, test, inputs, prefix, most_inline)
    )


def write_suite(folder: Path, tests: Sequence[Test]) -> None:
    """A file for each op, with a case for each test. Raises InputError, and overwrites no other."""
    by_op: dict[str, list[Test]] = {}
    for test in tests:
        by_op.setdefault(test.op, []).append(test)
    paths = {op: folder / f"{quote(op, safe='')}.yaml" for op in by_op}
    for path in paths.values():
        check_replaceable(path, _SAVED, "--save", "choose another folder")
    for op, path in paths.items():
        cases = [_case(path, test, {}, f"{path.stem}.", -1) for test in by_op[op]]
        shared = {k: v for k, v in cases[0].items() if all(each.get(k) == v for each in cases)}
        own = [{k: v for k, v in each.items() if k not in shared} for each in cases]
        write_document(path, shared | {"cases": own}, _SAVED)


def check_replaceable(path: Path, heading: str, writer: str, fix: str) -> None:
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(heading.encode())):
        cause = f"{writer} would overwrite this file, which it did not write"
        raise InputError(Problem(str(path), 0, cause, fix))


def write_document(path: Path, document: Mapping[str, Any], heading: str = "") -> None:
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=100)
    with replacing(path) as file:
        file.write((heading + text).encode())


def _case(
    path: Path, test: Test, inputs: Mapping[str, Array], prefix: str, most_inline: int
) -> dict[str, Any]:
    def spelled(role: str, name: str, array: Array, dtype: str) -> dict[str, Any]:
        if array.size <= most_inline:
            return _inline(array, DTYPES[dtype])
        file = prefix + tensor_file(role, name)
        save_tensor(path.with_name(file), array)
        return {"file": file}

    program, wiring = test.program, dict(test.wiring)
    usual = {tensor.name: test.dtype for tensor in program.operands}
    operands = {tensor.key for tensor in program.operands}
    for step in reversed(program.forward):  # the first step that takes an input has the say
        for operand, tensor in zip(op_of(step).inputs, step.inputs.values(), strict=True):
            if tensor.key in operands:
                usual[tensor.name] = operand.dtype_for(test.dtype, step.attrs)
    constant = {tensor.name for tensor in program.operands if tensor.constant}
    declared, data = {}, "random"
    for planned in test.inputs:
        own: dict[str, Any] = (
            {"dtype": planned.dtype} if usual.get(planned.name) not in (None, planned.dtype) else {}
        )
        # Only drawn values can have a stride of 0.
        if planned.name in inputs and layout_of(planned, test.layout) != "broadcast":
            own |= spelled("input", planned.name, inputs[planned.name], planned.dtype)
        else:
            own |= _drawn(planned) | ({"range": planned.range} if planned.range else {})
            data = planned.source.name if isinstance(planned.source, NamedData) else data
        own |= {"gradient": False} if planned.name in constant else {}
        declared[planned.name] = own | ({"layout": planned.layout} if planned.layout else {})
    draws = any("values" not in own and "file" not in own for own in declared.values())
    declared |= wiring.pop("inputs", {})
    draws = draws or test.layout == "broadcast" or test.before is not None
    dtypes = {planned.name: planned.dtype for planned in test.expected}
    expect = {n: spelled("given", n, a, dtypes[n]) for n, a in given_outputs(test).items()}
    last = program.forward[-1].user
    settings = {
        **({} if "graph" in wiring else _steps(program.forward, path, prefix)),
        "outputs": dict(last.outputs) if last else None,
        "arrays": any(s.user and s.user.arrays == "torch" for s in program.forward) and "torch",
        **wiring,
        "dtype": test.dtype,
        "layout": test.layout if test.layout != "contiguous" else None,
        "backward": any(planned.name not in usual for planned in test.inputs),
        "data": data if data != "random" else None,
        "seed": draws and test.seed,
        "rng": draws and test.legacy_rng and "legacy",
        "inputs": declared,
        "before": test.before and _before(test, test.before),
        "expect": {"error": True} if test.must_refuse else expect,
        "tolerance": _tolerances(test),
        "convention": list(test.conventions),
        "deterministic": test.deterministic,
        "timeout": test.timeout,
        "golden": "live",
    }
    return {key: value for key, value in settings.items() if value}


def _before(test: Test, earlier: Test) -> dict[str, Any]:
    sources = (planned.source for planned in earlier.inputs)
    constants = [s for s in sources if isinstance(s, Generated) and s.generator == "constant"]
    shapes = {tensor.name: tensor.shape for tensor in earlier.program.operands}
    steps = zip(test.program.forward, earlier.program.forward, strict=False)
    attrs = {n: v for own, other in steps for n, v in other.attrs.items() if v != own.attrs.get(n)}
    written = {"shape": shapes} | ({"attrs": attrs} if attrs and "graph" not in test.wiring else {})
    return written | ({"fill": constants[0].parameters["value"]} if constants else {})


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _inline(array: Array, dtype: DType) -> dict[str, Any]:
    values = [_shortest(value, dtype) for value in widen(array).ravel().tolist()]
    if not array.size or not array.ndim:
        return {"shape": array.shape, "values": values}
    return {"values": np.array(values, object).reshape(array.shape).tolist()}


def _shortest(value: Any, dtype: DType) -> Any:
    """The float with the fewest digits that rounds to this one."""
    if not dtype.is_float or not np.isfinite(value):
        return value
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    exact = [value] if value % 1 == 0 and abs(value) < 1e7 else []
    return next(v for v in (*exact, *shorter) if widen(narrow(np.array(v), dtype)) == value)


def _drawn(planned: Planned) -> dict[str, Any]:
    source = planned.source
    if isinstance(source, Generated):
        return {"shape": planned.shape, "gen": source.generator, **source.parameters}
    if isinstance(source, Computed):
        return {"shape": planned.shape, "expr": source.expression}
    return {"shape": planned.shape}


def _steps(steps: tuple[Step, ...], path: Path, prefix: str) -> dict[str, Any]:
    written = []
    for number, step in enumerate(steps):
        defaults = {attr.name: attr.default for attr in record_of(step).all_attrs}
        attrs = {n: v for n, v in step.attrs.items() if repr(v) != repr(defaults[n])}
        name = step.op
        if step.user is not None:
            copy = path.with_name(f"{prefix}op{number or ''}.py")
            name = f"{_own_file(locate(step.user.file), copy)}:{name}"
        written.append((name, attrs))
    if len(written) == 1:
        return {"op": written[0][0], "attrs": written[0][1]}
    return {"op": [{name: attrs} if attrs else name for name, attrs in written]}


def _own_file(source: Path, copy: Path) -> str:
    """A copy where the file can do without its neighbours, else the way to the original."""
    code = source.read_bytes()
    nodes = list(ast.walk(ast.parse(code)))
    imported = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    neighbours = {each.stem for each in source.parent.iterdir()}
    if b"__file__" in code or any(name.split(".")[0] in neighbours for name in imported):
        return os.path.relpath(source.resolve(), copy.parent.resolve())
    with replacing(copy) as file:
        file.write(code)
    return copy.name


def _tolerances(test: Test) -> dict[str, Any]:
    chosen = {t.name: test.tolerances.select(test.dtype, t.name) for t in test.program.outputs}
    return {name: _rule(tolerance) for name, tolerance in chosen.items() if tolerance != AUTO}


def _rule(tolerance: Tolerance) -> Any:
    if tolerance.adds_to_auto:
        return {"auto": True, "rtol": tolerance.rtol, "atol": tolerance.atol}
    if tolerance.kind == "close":
        return {"rtol": tolerance.rtol, "atol": tolerance.atol, "equal_nan": tolerance.equal_nan}
    if tolerance.kind == "ulp":
        return {"ulp": tolerance.ulp, "equal_nan": tolerance.equal_nan}
    return tolerance.kind

"""Test ids: `file::op/name/dtype/shape/attrs/data/layout/backward`, less the defaults."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

import xxhash

from optest.model.programs import Shape, shape_text
from optest.model.tests import DataFile, Made
from optest.ops.core.attrs import attr_text
from optest.spec.cases import Case


def display_path(path: str | os.PathLike[str]) -> str:
    """From the current folder where it lies below it, else absolute."""
    absolute = Path(os.path.abspath(path))
    return str(
        absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else absolute
    )


def file_prefix(file: str) -> str:
    quoted = quote(os.fsencode(file), safe="/").replace("~", "%7E")
    return ("./" if quoted.startswith("-") else "") + quoted + "::"


def _word(text: str) -> str:
    return quote_plus(text, safe="", errors="replace").replace("~", "%7E")


def case_label(case: Case, *, stands_alone: bool) -> str:
    """A case with no name of its own, among others, is told apart by what it declares."""
    label = "+".join(_word(step.op.name) for step in case.chain)
    name = case.leaf.settings.get("name")
    if name is not None:
        label += "/" + _word(case.name)
    if stands_alone or (name is not None and name.depth == case.leaf.depth):
        return label
    declared: list[Any] = [step.attrs for step in case.chain if step.attrs]
    for tensor in (*case.inputs.values(), *case.expected.values()):
        source = tensor.source
        source = replace(source, path="") if isinstance(source, DataFile | Made) else source
        declared.append((tensor.name, source, tensor.shape, tensor.dtype))
        declared += filter(None, [tensor.layout, tensor.range, getattr(source, "key", None)])
        declared += ["constant"] * tensor.constant
    declared += filter(None, [case.omitted, case.chain[0].graph, case.chain[-1].outputs])
    declared += filter(None, [case.seed, case.legacy_rng, case.must_refuse, case.conventions])
    declared += filter(None, [case.before])
    return label + "@" + xxhash.xxh32_hexdigest(ascii(declared).encode())[:6] if declared else label


def shapes_label(entry: Mapping[str, Shape], shapes: Mapping[str, Shape], main: str) -> str:
    if set(entry) <= {main}:
        return shape_text(shapes[main])
    return ",".join(f"{_word(n)}={shape_text(shape)}" for n, shape in shapes.items() if n in entry)


def attrs_label(swept: Sequence[Mapping[str, Any]]) -> str:
    attrs = {name: value for step in swept for name, value in step.items()}
    return ",".join(f"{_word(name)}={_value(value)}" for name, value in attrs.items())


def layouts_label(layouts: Mapping[str, str]) -> str:
    return ",".join(f"{_word(name)}={layout}" for name, layout in layouts.items())


def _value(value: Any) -> str:
    if isinstance(value, tuple):
        return ":".join(map(_value, value)) + (":" if len(value) < 2 else "")
    return _word(attr_text(value))

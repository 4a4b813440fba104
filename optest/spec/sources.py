"""Reads one entry of `inputs` or `expect`, and fits it to a shape and a dtype."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from optest.data.domains import held_range
from optest.data.dtypes import DTYPES
from optest.data.generators import (
    GENERATORS,
    PARAMETER_SPELLINGS,
    REQUIRED,
    SPELLINGS,
    check_parameters,
)
from optest.data.layouts import LAYOUTS
from optest.data.reading import read_dtype
from optest.frozen import frozen
from optest.model.files import content_digest
from optest.model.programs import Shape
from optest.model.tests import Computed, DataFile, Generated, Made, Number, Planned, Source, Values
from optest.spec.chain import beside
from optest.spec.data_files import SUFFIXES, check_file, doubt_about, shape_in_file
from optest.spec.keys import FILE_KEYS, SOURCE_KEYS, TENSOR_KEYS
from optest.spec.makers import sizes_taken
from optest.syntax import expressions
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, one_or_many, unknown_key
from optest.syntax.problems import CaseError, Problems, error_at
from optest.syntax.scalars import (
    MAX_RANK,
    read_choice,
    read_element,
    read_flag,
    read_number,
    read_shape,
    read_text,
)


@frozen
class Declared:
    """What a case says of one tensor. What it leaves open is None."""

    name: str
    node: MapNode
    source: Source | None
    shape: Shape | None
    dtype: str | None
    flat: bool = False
    """The shape is only the length of a flat list, so the case's shape may take its place."""
    elements: tuple[Node, ...] = ()
    layout: str = ""
    range: tuple[Number, Number] | None = None
    constant: bool = False

    @property
    def is_spelled_out(self) -> bool:
        return isinstance(self.source, Values | DataFile)

    def plan(self, shape: Shape, dtype: str, otherwise: Source) -> Planned:
        source, kind = self.source or otherwise, DTYPES[dtype]
        try:
            if isinstance(source, Generated):
                check_parameters(source, math.prod(shape), kind)
            elif isinstance(source, DataFile):
                check_file(source, shape, kind)
            if self.range:
                held_range(*self.range, kind)
        except ValueError as error:
            raise error_at(self.node, f"{self.name}: {error}") from None
        if isinstance(source, Values):
            for value, node in zip(source.flat, self.elements, strict=True):
                if not kind.holds(value):
                    cause = f"{self.name}: {dtype} cannot hold {value}"
                    raise error_at(node, cause, "change the value or the dtype")
            source = Values(tuple(map(float if kind.is_float else int, source.flat)))
        warning = doubt_about(source, kind) if isinstance(source, DataFile) else ""
        return Planned(self.name, shape, dtype, source, warning, self.layout, self.range)


def read_declared(name: str, node: Node, sizes: Mapping[str, int]) -> Declared:
    if isinstance(node, ListNode):
        node = _with_key("values", node)
    elif isinstance(node, Scalar):
        fix = f"write `{name}: {{gen: gaussian}}` or `{name}: {{values: [1, 2]}}`"
        raise error_at(node, f"{name} must be a map", fix)
    given = node.values
    kinds = [key for key in SOURCE_KEYS if key in given and (key != "values" or "gen" not in given)]
    if len(kinds) > 1:
        raise error_at(node, f"{name} has both `{kinds[0]}` and `{kinds[1]}`", "keep one")
    problems = Problems()
    source: Source | None = None
    shape, dtype, own_shape, elements = None, None, None, list[Node]()
    with problems.gathering():
        shape = read_shape(given["shape"]) if "shape" in given else None
    with problems.gathering():
        dtype = read_dtype(given["dtype"]) if "dtype" in given else None
    with problems.gathering():
        if "gen" in given:
            source = _read_generator(node)
        else:
            node.check_keys(
                (*SOURCE_KEYS, *TENSOR_KEYS, *[*FILE_KEYS] * ("file" in given)), problems
            )
        if kinds == ["values"]:
            own_shape = _flatten(given["values"], elements)
            source = Values(_read_elements(elements, has_shape=shape is not None))
        elif kinds == ["file"]:
            source, own_shape = _read_file(given)
        elif kinds == ["expr"]:
            source = _read_expression(given["expr"])
        elif kinds == ["make"]:
            source = _read_maker(given["make"], sizes)
    layout, ends, is_drawn = "", None, kinds in ([], ["gen"])
    with problems.gathering():
        layout = read_choice(given["layout"], "layout", LAYOUTS) if "layout" in given else ""
        if layout == "broadcast" and not is_drawn:
            raise error_at(given["layout"], f"a stride of 0 would change what `{kinds[0]}` gives")
    with problems.gathering():
        ends = _read_range(given["range"]) if "range" in given else None
        if ends and not is_drawn:
            raise error_at(given["range"], f"`range` is for drawn values, not for `{kinds[0]}`")
    constant = False
    with problems.gathering():
        constant = "gradient" in given and not read_flag(given["gradient"], "gradient")
    problems.raise_any()
    if own_shape is not None and len(own_shape) > MAX_RANK:
        raise error_at(node, f"{name} has {len(own_shape)} axes, over the limit of {MAX_RANK}")
    if shape is not None and own_shape not in (None, shape, (math.prod(shape),)):
        cause = f"{name} has the shape {list(shape)}, but its values make {list(own_shape or ())}"
        raise error_at(given["shape"], cause, "check for a missing value or a decimal comma")
    flat = shape is None and own_shape is not None and len(own_shape) == 1
    shape = own_shape if shape is None else shape
    return Declared(name, node, source, shape, dtype, flat, (*elements,), layout, ends, constant)


def _read_range(node: Node) -> tuple[Number, Number]:
    if not isinstance(node, ListNode) or len(node.items) != 2:
        raise error_at(node, "`range` takes two numbers", "write it as [0, 1]")
    low, high = (_one_spelling(read_number(item, "each end of `range`")) for item in node.items)
    if not low <= high:
        raise error_at(node, f"a range cannot go from {low} to {high}")
    return low, high


def _read_maker(node: Node, sizes: Mapping[str, int]) -> Made:
    file, _, function = read_text(node, "`make`").rpartition(":")
    if not file:
        raise error_at(node, "`make` names a file and a function", "write it as data.py:table")
    path = beside(node, file)
    try:
        source = Made(path, content_digest(path, text=True), function)
        return replace(source, sizes=sizes_taken(source, sizes))
    except (OSError, ValueError) as error:
        cause = f"cannot read {path}: {getattr(error, 'strerror', error)}"
        raise error_at(node, cause, "the path counts from the case file") from None
    except CaseError as error:
        raise error_at(node, str(error)) from None


def _with_key(key: str, value: Node) -> MapNode:
    node = MapNode(value.file, value.line)
    node.put(Scalar(value.file, value.line, key), value)
    return node


def _read_generator(node: MapNode) -> Generated:
    word = read_choice(node.values["gen"], "generator", (*GENERATORS, *SPELLINGS))
    name = SPELLINGS.get(word, word)
    defaults = GENERATORS[name].defaults
    problems = Problems()
    given: dict[str, Any] = {}
    for key, value in node.entries():
        parameter = PARAMETER_SPELLINGS.get(key.text, key.text)
        with problems.gathering():
            if parameter in given:
                raise error_at(key, f"{parameter} is set twice", "keep one spelling")
            if parameter == "values" and parameter in defaults:
                given[parameter] = _read_elements(one_or_many(value), has_shape=False)
            elif parameter in defaults:
                given[parameter] = read_element(value, key.text)
            elif key.text not in ("gen", *TENSOR_KEYS):
                raise unknown_key(key, (*defaults, *TENSOR_KEYS), f"parameter of {name}")
    problems.raise_any()
    parameters = {**defaults, **given}
    if missing := [key for key, value in parameters.items() if value is REQUIRED or value == ()]:
        raise error_at(node, f"{name} needs {' and '.join(missing)}")
    return Generated(name, {key: _one_spelling(value) for key, value in parameters.items()})


def _one_spelling(value: Any) -> Any:
    """1 and 1.0 are one parameter, in ids and in goldens."""
    if isinstance(value, tuple):
        return tuple(map(_one_spelling, value))
    is_whole = abs(value) < 1 << 53 and value % 1 == 0 and str(value) != "-0.0"
    return int(value) if is_whole else value


def _flatten(node: Node, elements: list[Node]) -> Shape:
    if not isinstance(node, ListNode):
        elements.append(node)
        return ()
    shapes = [_flatten(item, elements) for item in node.items]
    for item, shape in zip(node.items, shapes, strict=True):
        if shape != shapes[0]:
            cause = f"the values are ragged: this row is {list(shape)}, the first {list(shapes[0])}"
            raise error_at(item, cause, "check for a missing value or a decimal comma")
    return (len(shapes), *(shapes[0] if shapes else ()))


def _read_elements(nodes: list[Node], *, has_shape: bool) -> tuple[bool | int | float, ...]:
    problems = Problems()
    values = []
    for node in nodes:
        with problems.gathering():
            values.append(read_element(node, "each value"))
        if problems.count >= 5:
            break
    problems.raise_any()
    scalars = [node for node in nodes if isinstance(node, Scalar)]
    decimals = [i for i, node in enumerate(scalars) if i and node.tight and node.text.isdigit()]
    # `[1,5, 2,25]`: whole numbers in tight pairs, with spaces between the pairs.
    in_pairs = not has_shape and len(scalars) > 2 and all(isinstance(v, int) for v in values)
    in_pairs = in_pairs and all(i - 1 not in decimals[n - 1 : n] for n, i in enumerate(decimals))
    for index in decimals:
        whole, part = scalars[index - 1].text, scalars[index].text
        if in_pairs or (len(part) > 1 and part.startswith("0")):
            fix = f"write {whole}.{part}, or put a space after each comma"
            raise error_at(scalars[index], f"'{whole},{part}' looks like a decimal comma", fix)
    return tuple(values)


def _read_file(given: Mapping[str, Node]) -> tuple[DataFile, Shape | None]:
    node, bits = given["file"], given.get("bits")
    key = read_text(given["key"], "`key`") if "key" in given else None
    path = beside(node, read_text(node, "`file`"))
    as_bits = None if bits is None else read_flag(bits, "`bits`")
    try:
        if not path.lower().endswith(SUFFIXES):
            raise ValueError(
                f"{path} must be a .npy, .npz or .safetensors file, or a raw .bin file"
            )
        source = DataFile(path, content_digest(path), as_bits, key)
        return source, shape_in_file(source)
    except OSError as error:
        fix = "the path counts from the case file"
        raise error_at(node, f"cannot read {path}: {error.strerror}", fix) from None
    except ValueError as error:
        raise error_at(node, str(error)) from None


def _read_expression(node: Node) -> Computed:
    try:
        return Computed(expressions.canonical(read_text(node, "`expr`")))
    except expressions.ExpressionError as error:
        raise error_at(node, str(error)) from None

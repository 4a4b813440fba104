"""Reads a backend file, and reports every problem in it at once."""

import glob
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from optest.backends.arrays import ARRAYS
from optest.backends.files.format.calls import placeholders, read_call, read_expression, read_setup
from optest.backends.files.format.constants import possible_constants
from optest.backends.files.format.entries import BackendFile, Call, Entry, Expression, Scratch, Text
from optest.backends.files.format.fitting import check_fit, signature_of
from optest.backends.files.format.keys import COMMON_KEYS, ENTRY_KEYS, KEY_SPELLINGS, LAUNCH_KEYS
from optest.backends.files.format.kinds import KINDS
from optest.backends.files.plan.arrangements import format_axes
from optest.backends.files.plan.packing import CHANNEL_BLOCKS
from optest.backends.files.plan.values import OWN_DTYPE, call_functions
from optest.data.layouts import LAYOUTS
from optest.data.reading import read_dtype, read_precision, read_tolerances
from optest.model.files import locate
from optest.model.tolerances import ASSUMPTIONS, join_precisions
from optest.ops.first_release import is_released
from optest.ops.registry import feature_names, find_op
from optest.syntax.documents import read_documents
from optest.syntax.nodes import ListNode, MapNode, Node, Scalar, as_map, describe, one_or_many
from optest.syntax.problems import InputError, Problem, Problems, error_at, suggest
from optest.syntax.scalars import (
    read_choice,
    read_count,
    read_number,
    read_plain,
    read_text,
    read_texts,
)

_MERGED_BY_NAME = ("defines", "tune", "options", "scratch", "bind")
_MOST_BYTES = 1 << 20
_FAST_MATH = {"--use_fast_math", "-use_fast_math"}


def read_backend_file(path: str) -> BackendFile:
    """Raises InputError."""
    problems = Problems()
    name, entries = None, list[Entry]()
    with problems.gathering():
        documents = read_documents(path, problems)
        if not documents:
            raise InputError(Problem(path, 1, "the file holds no kernel", "start with `type: c`"))
        for document in documents:
            top = as_map(document, "a backend file")
            if "name" in top.values:
                with problems.gathering():
                    name = read_text(top.values["name"], "`name`")
            entries += _read_document(top, problems)
    problems.raise_any()
    return BackendFile(path, name, tuple(entries))


def _read_document(top: MapNode, problems: Problems) -> Iterator[Entry]:
    if "kernels" not in top.values and top.values.keys() & {"cases", "shape", "shapes", "inputs"}:
        raise error_at(top, "this is a case file, not a backend file", "name it without -b")
    defaults = _keys_of(top, ("name", "kernels"), problems)
    items = one_or_many(top.values["kernels"]) if "kernels" in top.values else None
    if items == []:
        raise error_at(top.keys["kernels"], "`kernels` is empty")
    for item in items or [top]:
        with problems.gathering():
            node = as_map(item, "each of `kernels`")
            own = _keys_of(node, ("name",), problems) if items else defaults
            yield from _read_entry(node, own, defaults, problems)


def _keys_of(node: MapNode, others: tuple[str, ...], problems: Problems) -> dict[str, Node]:
    node.check_keys(
        (*ENTRY_KEYS, *others, *(s for s in KEY_SPELLINGS if s in node.values)), problems
    )
    found: dict[str, Node] = {}
    for key, value in node.entries():
        if (name := KEY_SPELLINGS.get(key.text, key.text)) in found:
            problems.add(error_at(key, f"`{name}` is set twice", "keep one spelling"))
        elif name in ENTRY_KEYS:
            found[name] = value
    return found


def _read_entry(
    node: MapNode, own: dict[str, Node], defaults: dict[str, Node], problems: Problems
) -> Iterator[Entry]:
    if not (type_node := own.get("type") or defaults.get("type")):
        raise error_at(node, "`type` is missing", f"use one of: {', '.join(KINDS)}")
    is_cpp = read_text(type_node, "`type`").lower() in ("c++", "cxx")
    kind = "cpp" if is_cpp else read_choice(type_node, "type", KINDS)
    allowed = (*COMMON_KEYS, *KINDS[kind].keys)
    # A default for entries of another type is no mistake in a file that mixes types.
    for key, value in (own if "type" in own else defaults | own).items():
        if key not in allowed:
            users = " and ".join(name for name, other in KINDS.items() if key in other.keys)
            problems.add(error_at(value, f"`{key}` is for type {users}, not {kind}"))
    if "library" in own and "source" not in own and not _is_header(defaults.get("source")):
        defaults = {key: value for key, value in defaults.items() if key != "source"}
    nodes = {k: v for k, v in (defaults | own).items() if k in allowed and not _is_null(v)}
    before, fields = problems.count, dict[str, Any]()
    for key in nodes.keys() & _READERS.keys():
        with problems.gathering():
            fields[key] = _READERS[key](nodes[key], f"`{key}`")
            if key in _MERGED_BY_NAME and not _is_null(defaults.get(key)):
                fields[key] = _READERS[key](defaults[key], f"`{key}`") | fields[key]
    with problems.gathering():
        fields |= _read_action(node, kind, nodes, problems)
    if kind == "cuda" and _FAST_MATH.intersection(fields.get("flags", ())):
        fields["precision"] = join_precisions([fields.get("precision", "working"), "fast_math"])
    readable = problems.count == before
    inherited = nodes.keys() - own.keys()
    lines = {key: value.line for key, value in nodes.items()}
    _check_paths(node, kind, nodes, problems)
    if "op" not in nodes:
        raise error_at(node, "`op` is missing", "name the op that this kernel computes")
    for op_node in one_or_many(nodes["op"]):
        file, _, spelling = read_text(op_node, "an op").rpartition(":")
        spelling = unicodedata.normalize("NFKC", spelling)  # as Python does with a function's name
        op = None if file else find_op(spelling)
        if op is None and not spelling.isidentifier():
            raise error_at(op_node, f"unknown op '{spelling}'", "`optest ops` lists them")
        name = op.name if op else spelling
        entry = Entry(
            node.file, node.line, kind, name, lines, inherited, not (op or file), spelling, **fields
        )
        entry = replace(entry, constants=possible_constants(entry))
        # Any later op's name may be that of the user's own, which only a test can tell.
        if op is not None and is_released(spelling) and readable:
            check_fit(entry, signature_of(op, entry), problems)
        yield entry


def _is_null(node: Node | None) -> bool:
    return node is None or (isinstance(node, Scalar) and node.is_null)


def _is_header(node: Node | None) -> bool:
    return node is not None and all(re.search(r"\.h\w*$", p) for p in _paths(node, "`source`"))


def _sources(node: Node, what: str) -> tuple[str, ...]:
    """A glob that matches nothing stays, to be reported as missing."""
    folder = locate(node.file).parent
    found = (
        path
        for each in _paths(node, what)
        for path in [each] * (folder / each).exists()
        or sorted(glob.glob(each, root_dir=folder, recursive=True))
        or [each]
    )
    return tuple(dict.fromkeys(found))


def _check_paths(entry: Node, kind: str, nodes: dict[str, Node], problems: Problems) -> None:
    if KINDS[kind].compiled and not nodes.keys() & {"source", "library"}:
        problems.add(error_at(entry, "there is no code to call", "add `source` or `library`"))
    for key in nodes.keys() & {"source", "library", "include"}:
        with problems.gathering():
            for path in _READERS[key](nodes[key], f"`{key}`"):
                is_module = kind == "python" and re.fullmatch(r"[\w.]+(?<!\.py)", path)
                if not is_module and not (found := locate(entry.file).parent / path).exists():
                    close = suggest(found.name, [other.name for other in found.parent.glob("*")])
                    fix = close if "mean" in close else "paths count from the backend file"
                    problems.add(error_at(nodes[key], f"there is no '{path}'", fix))


def _read_action(
    entry: Node, kind: str, nodes: dict[str, Node], problems: Problems
) -> dict[str, Any]:
    if kind == "command":
        if not (node := nodes.get("command") or nodes.get("call")):
            raise error_at(entry, "`command` is missing", "write it as [./simulate, '{manifest}']")
        return {"command": _command(node)}
    if not (items := one_or_many(nodes["call"]) if "call" in nodes else []):
        raise error_at(entry, "`call` is missing", "write it as relu(x, y, int32(x.size))")
    launch_keys = [key for key in LAUNCH_KEYS if key in KINDS[kind].keys]
    calls, is_python, functions = [], kind == "python", list(call_functions("float32"))
    for item in one_or_many(nodes["setup"]) if "setup" in nodes else ():
        with problems.gathering():
            text = read_text(item, "each of `setup`")
            calls.append(read_setup(item, text, functions, is_python=is_python))
    for item in items:
        with problems.gathering():
            own = {"call": item}
            if isinstance(item, MapNode):
                item.check_keys(("call", *launch_keys), problems)
                if "call" not in (own := item.values):
                    raise error_at(item, "this item has no `call`")
            calls.append(_call(nodes | own, launch_keys, is_python))
    return {"calls": tuple(calls)}


def _call(nodes: dict[str, Node], launch_keys: list[str], is_python: bool) -> Call:
    launch: dict[str, Any] = {
        key: _expression(nodes[key], f"`{key}`")
        for key in launch_keys
        if not _is_null(nodes.get(key))
    }
    text = read_text(nodes["call"], "`call`")
    return replace(read_call(nodes["call"], text, is_python=is_python), **launch)


def _command(node: Node) -> tuple[Text, ...]:
    if isinstance(node, ListNode):
        words = [Text(item.file, item.line, _word(item)) for item in node.items]
    else:
        words = [Text(node.file, node.line, word) for word in _split(node, "`command`")]
    if not words:
        raise error_at(node, "`command` is empty")
    for word in words:
        list(placeholders(word))
    return tuple(words)


def _word(node: Node) -> str:
    """YAML takes an unquoted `{x}` for a map."""
    if isinstance(node, MapNode) and len(node.values) == 1 and _is_null(*node.values.values()):
        return f"{{{next(iter(node.values))}}}"
    if not isinstance(node, Scalar):
        raise error_at(node, f"a word of a command cannot be {describe(node)}", "quote it")
    return node.text


def _split(node: Node, what: str) -> list[str]:
    try:
        return shlex.split(read_text(node, what))
    except ValueError as error:
        raise error_at(node, f"cannot split {what} into words: {error}", "write a list") from None


def _flags(node: Node, what: str) -> tuple[str, ...]:
    if not isinstance(node, ListNode):
        return tuple(_split(node, what))
    flags: list[str] = []
    for item in node.items:
        # In brackets, YAML splits `-Wl,-rpath` at its comma.
        is_piece = isinstance(item, Scalar) and item.tight and flags and flags[-1][:3] == "-Wl"
        flags.append((flags.pop() + "," if is_piece else "") + read_text(item, what))
    return tuple(flags)


def _paths(node: Node, what: str) -> tuple[str, ...]:
    return tuple(path.replace("\\", "/") for path in read_texts(node, what))


def _expression(node: Node, what: str) -> Expression:
    items = read_texts(node, what)
    if what == "`when`" and len(items) > 1:
        return read_expression(node, " and ".join(f"({item})" for item in items))
    return read_expression(node, ", ".join(items))


def _by_name(read: Callable[[Node, str], Any], node: Node, what: str) -> dict[str, Any]:
    problems, found = Problems(), {}
    for key, value in as_map(node, what).entries():
        with problems.gathering():
            if not key.text.isidentifier():
                raise error_at(key, f"'{key.text}' is not a plain name", "write `name: value`")
            found[key.text] = read(value, f"{key.text} under {what}")
    problems.raise_any()
    return found


def _setting(node: Node, what: str) -> Text:
    return Text(node.file, node.line, read_text(node, what))


def _defines(node: Node, what: str) -> dict[str, Any]:
    """A map, or a list of `NAME` and `NAME=value`. With no value, a macro is 1."""
    if not isinstance(node, MapNode):
        pairs, node = read_texts(node, what), MapNode(node.file, node.line)
        for name, _, value in (pair.partition("=") for pair in pairs):
            node.put(Scalar(node.file, node.line, name), Scalar(node.file, node.line, value))
    one = Text(node.file, node.line, "1")
    return _by_name(lambda n, what: one if _is_null(n) else _setting(n, what), node, what)


def _choices(node: Node, what: str) -> tuple[Any, ...]:
    if not read_texts(node, what):
        raise error_at(node, f"{what} lists no value")
    return tuple(read_plain(item) for item in one_or_many(node))


def _scratch(node: Node, what: str) -> Scratch:
    match = re.fullmatch(r"([\w.]+)\s*\[(.+)\]", read_text(node, what), re.DOTALL)
    if match is None:
        raise error_at(node, f"{what} needs a dtype and a size", 'write it as "float32[x.size]"')
    is_own = match[1] in (*OWN_DTYPE, "same")
    dtype = None if is_own else read_dtype(Scalar(node.file, node.line, match[1]))
    return Scratch(dtype, read_expression(node, match[2]))


def _format(node: Node, what: str) -> dict[Any, str]:
    def one(value: Node, what: str) -> str:
        spelling = read_text(value, what).lower().replace("channels_last", "nhwc")
        if format_axes(spelling) is None and spelling != CHANNEL_BLOCKS:
            fix = "write nc1hwc0, reorder nchw, oihw, ncw, ncdhw or bhsd, or use `bind`"
            raise error_at(value, f"unknown format '{spelling}'", fix)
        return spelling

    return _by_name(one, node, what) if isinstance(node, MapNode) else {None: one(node, what)}


def _each(read: Callable[[Node], Any], node: Node, what: str) -> tuple[Any, ...]:
    problems, found = Problems(), []
    for item in one_or_many(node):
        with problems.gathering():
            found.append(read(item))
    problems.raise_any()
    if not found:
        raise error_at(node, f"{what} is empty")
    return tuple(found)


def _bytes(node: Node, what: str) -> int:
    if (count := read_count(node, what)) > _MOST_BYTES:
        raise error_at(node, f"{what} is in bytes, and at most {_MOST_BYTES}")
    return count


def _alignment(node: Node, what: str) -> int:
    if (count := read_count(node, what)).bit_count() != 1 or count > 4096:
        raise error_at(node, f"{what} must be a power of two up to 4096, in bytes, not {count}")
    return count


def _status(node: Node) -> int:
    if isinstance(node, Scalar) and node.text.lower() in ("true", "false"):
        return node.text.lower() == "true"
    if not isinstance(status := read_number(node, "`success`"), int):
        raise error_at(node, f"`success` must be a whole number, not {describe(node)}")
    return status


_READERS: dict[str, Callable[[Node, str], Any]] = {
    "dtypes": partial(_each, read_dtype),
    "when": _expression,
    "takes": lambda node, _: tuple(
        read_choice(item, "feature", feature_names()) for item in one_or_many(node)
    ),
    "files": lambda node, _: read_choice(node, "kind of files", ("npy", "raw")),
    "source": _sources,
    "library": _paths,
    "include": _paths,
    "flags": _flags,
    "defines": _defines,
    "tune": partial(_by_name, _choices),
    "scratch": partial(_by_name, _scratch),
    "zero": read_texts,
    "clobbers": read_texts,
    "inplace": partial(_by_name, read_text),
    "bind": partial(_by_name, _expression),
    "format": _format,
    "layouts": partial(_each, lambda node: read_choice(node, "layout", LAYOUTS)),
    "align": _alignment,
    "overread": _bytes,
    "success": partial(_each, _status),
    "precision": lambda node, _: read_precision(node),
    "assumes": lambda node, _: tuple(
        read_choice(item, "assumption", ASSUMPTIONS) for item in one_or_many(node)
    ),
    "tolerance": lambda node, _: read_tolerances(node),
    "arrays": lambda node, _: read_choice(node, "array library", ARRAYS),
    "options": partial(_by_name, _setting),
}

"""The keys of a backend file's entry."""

from optest.backends.arrays import ARRAYS
from optest.backends.files.format.kinds import KINDS
from optest.model.tolerances import ASSUMPTIONS, PRECISIONS
from optest.syntax.keys import COUNT, TEXT, Key, by_name, either, one_or_more, record, ref

_TEXTS = one_or_more(TEXT)
_PRECISION = either(
    {"enum": list(PRECISIONS)},
    {"type": "string", "pattern": "^({0})( *[+] *({0}))+$".format("|".join(PRECISIONS))},
)
LAUNCH_KEYS = {
    "grid": Key(
        "Launches a [CUDA](cuda.md) or [Triton](#python-and-triton) kernel with this grid", _TEXTS
    ),
    "block": Key("The threads of a CUDA block", _TEXTS),
    "shared": Key("Bytes of dynamic shared memory", TEXT, "0"),
}
_LAUNCH = record({"call": Key("One launch", TEXT), **LAUNCH_KEYS}) | {"required": ["call"]}

ENTRY_KEYS = {
    "type": Key(
        "`c`, `cpp`, `cuda`, `python` or `command`", {"enum": [*KINDS, "c++", "cxx"]}, "required"
    ),
    "op": Key(
        "An op or a list of them, spelled as in case files. Your own op or graph goes by its bare "
        "name; write `ops.py:name` if that is, or is close to, a built-in name",
        one_or_more(either(ref("op"), TEXT)),
        "required",
        ("ops",),
    ),
    "description": Key("For people", TEXT),
    "dtypes": Key(
        "The tests' dtypes that it takes",
        one_or_more(ref("dtype")),
        "all; float32 for a `library` with no `source`",
        ("dtype",),
    ),
    "when": Key("A condition, or a list that must all hold", _TEXTS),
    "takes": Key(
        "[Features](cases.md#features) that it takes, beyond those that `call` names", _TEXTS
    ),
    "assumes": Key(
        "[Assumptions](#assumptions) about its inputs", one_or_more({"enum": list(ASSUMPTIONS)})
    ),
    "layouts": Key(
        "The input layouts that it takes",
        one_or_more(ref("layout")),
        "contiguous and offset; all for a Python function; only contiguous for a program",
        ("layout",),
    ),
    "call": Key(
        "One call, or a list that runs in order. An item may be a map of `call` and `grid`",
        one_or_more(either(TEXT, _LAUNCH)),
        "required, but for a program",
    ),
    "setup": Key("Calls and assignments to globals that [run first](#setup), untimed", _TEXTS),
    **LAUNCH_KEYS,
    "success": Key(
        "The return values that mean success. Any other is a refusal: an `error`, or a pass under "
        "`expect: {error: true}`",
        _TEXTS,
        "not looked at; 0 for a command",
    ),
    "scratch": Key("Work [buffers](#buffers)", by_name(TEXT)),
    "zero": Key("Buffers that the kernel adds into", _TEXTS),
    "inplace": Key("Outputs that overwrite an input", by_name(TEXT)),
    "clobbers": Key("Inputs that it may leave changed", _TEXTS),
    "bind": Key(
        "Buffers that are made of the op's tensors, such as [packed](#packed-operands) ones",
        by_name(_TEXTS),
    ),
    "format": Key("The order of axes, for all tensors or by tensor", either(TEXT, by_name(TEXT))),
    "align": Key("The alignment that it needs, in bytes; see [Guards](#guards)", COUNT),
    "overread": Key("Bytes that it may read past a buffer's end", COUNT, "0"),
    "source": Key("Files to [build](#c-and-c) or import, or globs", _TEXTS, "", ("sources",)),
    "library": Key("A shared library that is already built", _TEXTS, "", ("libraries",)),
    "include": Key("Folders of headers", _TEXTS, "", ("includes",)),
    "flags": Key("For the compiler", _TEXTS),
    "defines": Key("Macros, whose values may be expressions", either(by_name({}), _TEXTS)),
    "arrays": Key("What a [Python function](#python-and-triton) is handed", {"enum": list(ARRAYS)}),
    "options": Key("Further keyword arguments, such as `num_warps`", by_name(TEXT)),
    "command": Key(
        "A [program](#programs) and its arguments",
        one_or_more(either(TEXT, by_name({"type": "null"}))),
        "required for a program",
    ),
    "files": Key("How a program gets and gives tensors", {"enum": ["npy", "raw"]}, "`npy`"),
    "tune": Key(
        "`{TILE: [16, 32]}`: each name is a macro, and a name in expressions. `run` uses the first "
        "values, and [`bench`](bench.md) searches them all",
        by_name(_TEXTS),
    ),
    "precision": Key(
        "[How narrow its intermediates may be](tolerances.md#declared-precision)",
        one_or_more(_PRECISION),
        "`working`",
    ),
    "tolerance": Key(
        "[In place of `auto`](tolerances.md). Reports always show it", ref("tolerance")
    ),
}
KEY_SPELLINGS = {other: name for name, key in ENTRY_KEYS.items() for other in key.spellings}
COMMON_KEYS = tuple(
    key for key in ENTRY_KEYS if all(key not in kind.keys for kind in KINDS.values())
)

"""The schema of backend files."""

from optest.backends.arrays import ARRAYS
from optest.backends.files.format.kinds import KINDS
from optest.backends.files.format.reading import KEY_SPELLINGS
from optest.model.tolerances import ASSUMPTIONS, PRECISIONS
from optest.tools.schema.parts import (
    COUNT,
    TEXT,
    Schema,
    by_name,
    document,
    either,
    one_or_more,
    record,
    ref,
)

_TEXTS = one_or_more(TEXT)
_NULL = {"type": "null"}
_PRECISION = either(
    {"enum": list(PRECISIONS)},
    {"type": "string", "pattern": "^({0})( *[+] *({0}))+$".format("|".join(PRECISIONS))},
)
_LAUNCH = {
    "grid": ("Launches a CUDA or Triton kernel with this grid.", _TEXTS),
    "block": ("The threads of a CUDA block.", _TEXTS),
    "shared": ("Bytes of dynamic shared memory.", TEXT),
}
_STEP = record({"call": ("One launch.", TEXT), **_LAUNCH}) | {"required": ["call"]}
_KEYS: dict[str, tuple[str, Schema]] = {
    "type": ("What the code is written in.", {"enum": [*KINDS, "c++", "cxx"]}),
    "name": ("For reports.", TEXT),
    "description": ("For people.", TEXT),
    "op": ("The op, or ops, that this kernel computes.", one_or_more(either(ref("op"), TEXT))),
    "dtypes": ("The dtypes that it takes.", one_or_more(ref("dtype"))),
    "when": ("A condition on attrs and shapes. Other tests are skipped.", _TEXTS),
    "call": ("The call, or several in order.", one_or_more(either(TEXT, _STEP))),
    **_LAUNCH,
    "source": ("Files to build or import, counted from this file.", _TEXTS),
    "library": ("A shared library that is already built.", _TEXTS),
    "include": ("Folders of headers.", _TEXTS),
    "flags": ("For the compiler.", _TEXTS),
    "defines": ("Macros, whose values may be expressions.", either(by_name({}), _TEXTS)),
    "tune": ("For each name, the values that `bench` tries.", by_name(_TEXTS)),
    "scratch": ('Work buffers, as in {tmp: "float32[x.size]"}.', by_name(TEXT)),
    "zero": ("Outputs that the kernel adds into.", _TEXTS),
    "inplace": ("Outputs that overwrite an input, as in {y: x}.", by_name(TEXT)),
    "bind": ("Tensors made from the inputs, as the kernel wants them.", by_name(_TEXTS)),
    "format": ("The order of axes, such as nhwc, or one by tensor.", either(TEXT, by_name(TEXT))),
    "layouts": ("The layouts that the kernel takes.", one_or_more(ref("layout"))),
    "align": ("The alignment that it needs, in bytes.", COUNT),
    "overread": ("Bytes that it may read past an input's end.", COUNT),
    "success": ("The statuses that it returns when all went well.", _TEXTS),
    "precision": ("How narrow its intermediates may be.", one_or_more(_PRECISION)),
    "assumes": ("Tests that break these are skipped.", one_or_more({"enum": list(ASSUMPTIONS)})),
    "tolerance": ("In place of `auto`. Reports show it.", ref("tolerance")),
    "arrays": ("What a Python function is handed.", {"enum": list(ARRAYS)}),
    "options": ("Further keyword arguments, such as num_warps.", by_name(TEXT)),
    "command": ("The program and its arguments.", one_or_more(either(TEXT, by_name(_NULL)))),
    "files": ("How a command gets and gives tensors.", {"enum": ["npy", "raw"]}),
}


def backend_schema() -> Schema:
    keys = _KEYS | {
        other: (f"The same as `{k}`.", _KEYS[k][1]) for other, k in KEY_SPELLINGS.items()
    }
    # `null` takes back a default.
    keys = {key: (text, either(schema, _NULL)) for key, (text, schema) in keys.items()}
    kernels = ("Kernels, with the keys beside them as defaults.", one_or_more(record(keys)))
    return document("optest backend", record(keys | {"kernels": kernels}))

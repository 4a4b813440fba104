"""The keys of a case, and those of one of its inputs."""

from optest.data.generators import GENERATORS, SPELLINGS
from optest.spec.exams.levels import AUTO, LEVELS
from optest.syntax.keys import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Key,
    by_name,
    either,
    list_of,
    one_or_more,
    record,
    ref,
)

_NULL = {"type": "null"}
_SIZES = by_name(one_or_more(COUNT))

BEFORE_KEYS = {
    "shape": Key("As an entry of `shapes`", ref("shapes"), "the test's"),
    "attrs": Key("Those that differ from the test's", ref("attrs")),
    "fill": Key("For every element of each drawn float input, as `nan`", NUMBER, "other data"),
}
CASE_KEYS = {
    "op": Key(
        "A name from `optest ops`, [your own op](own-ops.md) or a "
        "[chain](#graphs-and-gradients). Beside `graph`, any name for a kernel that fuses it",
        ref("ops"),
        "required, or `graph`",
    ),
    "graph": Key("[Names, each with an expression of ops](#graphs-and-gradients)", by_name(TEXT)),
    "outputs": Key(
        "A list of a graph's names, or of an op's outputs with [added ones](#features). "
        "For your own function, names and dtypes, as in `{q: int8, scale: float32, h: same}`",
        either(one_or_more(TEXT), by_name(either({"const": "same"}, ref("dtype")))),
        "a graph's last name; the op's; `y`, `y2` and so on",
    ),
    "arrays": Key(
        "`torch` where [your own function](own-ops.md) takes PyTorch's tensors",
        {"enum": ["numpy", "torch"]},
        "the file's `ARRAYS`, else `numpy`",
    ),
    "name": Key("For ids and reports", TEXT, "the file's name"),
    "description": Key("For people", either(TEXT, _NULL)),
    "tags": Key("For `--tag`, and pytest's markers", one_or_more(TEXT)),
    "dtypes": Key(
        "float64, float32, float16, bfloat16, float8_e4m3fn, float8_e5m2, int8 to int64, "
        "uint8 to uint64, bool, and [those for quantised ops](#quantised-dtypes)."
        " Index and mask inputs keep their own dtype",
        one_or_more(ref("dtype")),
        "the main input's own `dtype`, else float32",
        ("dtype",),
    ),
    "shapes": Key(
        "Each entry is the main input's shape (`x`, else the first input; the op derives the "
        "others), or a map from input to shape. `[]` is 0-d and 0 is a legal size. "
        "`edge` stands for the op's boundary shapes",
        one_or_more(ref("shapes")),
        "from `inputs`",
        ("shape",),
    ),
    "sizes": Key(
        "Values for the [names in shapes](#named-sizes): a map whose lists multiply, "
        "or a list of maps",
        one_or_more(_SIZES),
    ),
    "exam": Key(
        "`quick`, `standard`, `thorough` or `auto`: optest [draws](exams.md) what the case "
        "leaves open",
        {"enum": [*LEVELS, AUTO]},
    ),
    "require": Key(
        "Conditions on sizes, attrs and `dtype`, as `N % 8 == 0`. Other tests are left out",
        one_or_more(TEXT),
    ),
    "inputs": Key(
        "[Where each input's values come from](#inputs). `null` leaves an optional one out",
        ref("inputs"),
        "`data`",
    ),
    "data": Key(
        "[The op's own data](#data), for the inputs that `inputs` leaves open",
        one_or_more(ref("data")),
        "`random`",
    ),
    "attrs": Key("A map, or a list of maps", one_or_more(ref("attrs")), "the op's"),
    "layouts": Key(
        "[How inputs lie in memory](#layouts)",
        one_or_more(ref("layout")),
        "`contiguous`",
        ("layout",),
    ),
    "seed": Key("For the inputs", COUNT, "0"),
    "rng": Key(
        "`legacy` gives the numbers of `np.random.seed(seed)` followed by `normal`, `uniform` and "
        "`randint` calls in written order, so a ported test keeps its data",
        {"enum": ["default", "legacy"]},
        "`default`",
    ),
    "tolerance": Key("See [tolerances](tolerances.md)", ref("tolerance"), "`auto`"),
    "expect": Key(
        "For each output, `values` or `file`, in place of the reference. "
        "Or `error: true`: the kernel must refuse this input",
        by_name(ref("tensor")) | {"properties": {"error": FLAG}},
    ),
    "before": Key(
        "An unjudged [call before each test](exams.md#call-sequences), as "
        "`{shape: [8, 129], fill: nan}`",
        record(BEFORE_KEYS),
    ),
    "backward": Key("`true` adds a test of the gradient", FLAG, "false"),
    "convention": Key(
        "Pins one or more [conventions](tolerances.md#conventions)",
        one_or_more(ref("convention")),
        "any",
    ),
    "golden": Key(
        "`stored` or `live`; see [goldens](goldens.md)", {"enum": ["stored", "live"]}, "`stored`"
    ),
    "skip": Key(
        "A reason, or rules with `reason` and any of `backend`, `dtype` and `id` (globs, or lists "
        "of them). `torch` also matches `torch:compile`. "
        "Rules can also [stand in a file of their own](ci.md#known-failures)",
        ref("skip"),
    ),
    "xfail": Key(
        "As `skip`, for tests that are known to fail. A pass is red, "
        "unless the rule says `strict: false`",
        ref("xfail"),
    ),
    "timeout": Key("Seconds for one run of the kernel", NUMBER, "120"),
    "deterministic": Key("Whether two runs must agree bit for bit", FLAG, "false"),
    "cases": Key(
        "A list of cases. The keys beside it are their defaults. `inputs` merge by name; "
        "any other key, `tags` included, is replaced",
        list_of(ref("case")),
    ),
    "include": Key("One or more files of [shared cases](#shared-cases)", one_or_more(TEXT)),
}

SOURCE_KEYS = {
    "gen": Key("A generator, with its parameters beside it", {"enum": [*GENERATORS, *SPELLINGS]}),
    "values": Key("Nested lists, or a flat list with `shape`", ref("values")),
    "file": Key(
        "A .npy, .npz or .safetensors file, rounded to the input's dtype, or a raw .bin file in "
        "that dtype, with `shape`. The path counts from the case file",
        TEXT,
    ),
    "expr": Key(
        "Arithmetic, comparisons and catalogue ops over the other inputs, computed in float64", TEXT
    ),
    "make": Key(
        "`file.py:name`: your function `name(rng, shape, dtype, **sizes)`, which gets a seeded "
        "NumPy `Generator`, a NumPy dtype, and those of the case's sizes that it takes",
        TEXT,
    ),
}
"""An input has at most one of these."""
FILE_KEYS = {
    "key": Key("Beside `file`: which tensor, where it holds several", TEXT),
    "bits": Key(
        "Beside `file`: `true` reads its integers as the dtype's bits, as bfloat16 is often saved. "
        "Without `bits`, such a file for a narrow float gets a warning",
        {"type": "boolean"},
    ),
}
TENSOR_KEYS = {
    "shape": Key("In place of the case's", ref("shape")),
    "dtype": Key("In place of the test's", ref("dtype")),
    "layout": Key("In place of the test's", ref("layout")),
    "gradient": Key("`false`: a backward test wants none for it, as for a table of cosines", FLAG),
    "range": Key(
        "`[low, high]`, both included. Drawn values outside it are drawn again, and ordinary "
        "integers spread over all of it",
        list_of(either(NUMBER, TEXT)) | {"minItems": 2, "maxItems": 2},
    ),
}

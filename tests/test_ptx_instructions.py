"""Each instruction on edge values, against NumPy, ml_dtypes, and exact arithmetic in Python."""

import itertools
import math
import operator
import shutil
from fractions import Fraction

import ml_dtypes
import numpy as np
import ptx_harness
import pytest
from harness import needs
from numpy.testing import assert_array_equal
from ptx_harness import FLOAT8S, FLOATS, run

from optest.backends.emulation import NotEmulated

pytestmark = [needs(programs=["c++"]), pytest.mark.filterwarnings("ignore::RuntimeWarning")]
INTEGERS = {f"{s}{n}": np.dtype(f"{k}{n // 8}") for s, k in ("si", "uu") for n in (8, 16, 32, 64)}
WORDS = [name for name in INTEGERS if name[1:] != "8"]
MODES = ("rn", "rz", "rm", "rp")


@pytest.fixture(scope="module", autouse=True)
def all_of_it_is_real_ptx(tmp_path_factory):
    yield
    if shutil.which("nvcc"):
        assert not ptx_harness.assembler_complaints(tmp_path_factory.mktemp("ptx"))


def integers(name, drawn=8):
    dtype, bits = INTEGERS[name], int(name[1:])
    edges = [
        0,
        1,
        2,
        3,
        -1,
        -2,
        -7,
        1 << bits - 1,
        (1 << bits - 1) - 1,
        (1 << bits - 1) + 1,
        1 << bits // 2,
    ]
    edges += [(1 << 24) + 1, (1 << 53) + 1, (1 << 62) + (1 << 54) + 1, 65519, 65520]
    edges += [int.from_bytes(np.random.default_rng(n).bytes(8), "little") for n in range(drawn)]
    return wrapped(edges, dtype)


def wrapped(values, dtype):
    size = np.dtype(dtype).itemsize
    return np.array([int(v) % (1 << 8 * size) for v in values], f"u{size}").view(dtype)


def floats(name, drawn=8):
    dtype = FLOATS[name]
    info, rng = ml_dtypes.finfo(dtype), np.random.default_rng(0)
    sizes = [
        0,
        1,
        0.5,
        1.5,
        2.5,
        3,
        np.inf,
        info.max,
        info.tiny,
        info.smallest_subnormal,
        info.eps / 2,
    ]
    sizes += [1 + float(info.eps), *np.exp(rng.normal(0, 4, drawn))]
    values = np.array([float(each) for each in sizes])
    return np.concatenate([values, -values, [np.nan]]).astype(dtype)


def every(*arrays):
    places = np.indices([len(each) for each in arrays]).reshape(len(arrays), -1)
    return [array[place] for array, place in zip(arrays, places, strict=True)]


def by_python(function, dtype, *arrays):
    return wrapped(map(function, *(each.tolist() for each in arrays)), dtype)


def assert_same_floats(actual, expected, message=""):
    wide, wanted = actual.astype(np.float64), np.asarray(expected).astype(np.float64)
    assert_array_equal(wide, wanted, message)
    assert_array_equal(
        np.signbit(wide) & (wide == wide), np.signbit(wanted) & (wanted == wanted), message
    )


def rounded(exact, dtype, mode):
    """A Fraction in a float format, by counting its units."""
    info, size = ml_dtypes.finfo(dtype), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (
        max(exponent - (Fraction(2) ** exponent > size), info.minexp) - info.nmant
    )
    whole = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}[mode](exact / unit)
    sign = -1.0 if exact < 0 else 1.0
    if abs(whole * unit) <= Fraction(float(info.max)):
        return sign * float(abs(whole * unit))
    return sign * (math.inf if mode in ("rn", "rp" if exact > 0 else "rm") else float(info.max))


def exactly(function, dtype, mode, *arrays):
    """Where the result is 0 or an operand is not finite, no rounding happens, and float64 knows."""
    wide = [each.astype(np.float64) for each in arrays]
    results = function(*wide)
    for index, values in enumerate(zip(*(each.tolist() for each in wide), strict=True)):
        if all(map(math.isfinite, values)) and not (
            function is operator.truediv and values[1] == 0
        ):
            if exact := function(*map(Fraction, values)):
                results[index] = rounded(exact, dtype, mode)
            elif mode == "rm" and function is not operator.mul and function is not operator.truediv:
                flipped = (-values[0], *values[1:-1], -values[-1])
                results[index] = -function(*flipped)
        elif function is fused and all(map(math.isfinite, values[:2])):
            results[index] = values[2]
    return results


def fused(a, b, c):
    return a * b + c


def quotient(a, b):
    return -1 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("name", WORDS)
def test_integer_arithmetic(name):
    dtype, bits = INTEGERS[name], int(name[1:])
    a, b = every(integers(name), integers(name))
    for opcode, function in {
        "add": operator.add,
        "sub": operator.sub,
        "mul.lo": operator.mul,
        "mul.hi": lambda a, b: a * b >> bits,
        "div": quotient,
        "rem": lambda a, b: -1 if b == 0 else a - quotient(a, b) * b,
        "min": min,
        "max": max,
    }.items():
        assert_array_equal(
            run(f"{opcode}.{name} d, a, b;", dtype, a, b), by_python(function, dtype, a, b), opcode
        )
    c = a[::-1].copy()
    for opcode, function in {
        "mad.lo": fused,
        "mad.hi": lambda a, b, c: (a * b >> bits) + c,
        "sad": lambda a, b, c: abs(a - b) + c,
    }.items():
        assert_array_equal(
            run(f"{opcode}.{name} d, a, b, c;", dtype, a, b, c),
            by_python(function, dtype, a, b, c),
            opcode,
        )
    if bits < 64:
        wide = INTEGERS[f"{name[0]}{2 * bits}"]
        assert_array_equal(run(f"mul.wide.{name} d, a, b;", wide, a, b), a.astype(wide) * b)
    if name[0] == "s":
        assert_array_equal(run(f"abs.{name} d, a;", dtype, a), np.abs(a))
        assert_array_equal(run(f"neg.{name} d, a;", dtype, a), -a)


@pytest.mark.parametrize("name", WORDS)
def test_integer_comparisons_shifts_and_logic(name):
    dtype, bits = INTEGERS[name], int(name[1:])
    a, b = every(integers(name), integers(name))
    for test in ("eq", "ne", "lt", "le", "gt", "ge"):
        found = run(
            f"setp.{test}.{name} p|q, a, b; selp.u32 d, 1, 0, p; @q add.u32 d, d, 2;", "u4", a, b
        )
        assert_array_equal(found, np.where(getattr(operator, test)(a, b), 1, 2), test)
    for opcode in ("and", "or", "xor"):
        assert_array_equal(
            run(f"{opcode}.b{bits} d, a, b;", dtype, a, b), getattr(np, f"bitwise_{opcode}")(a, b)
        )
    assert_array_equal(run(f"not.b{bits} d, a;", dtype, a), ~a)
    assert_array_equal(run(f"cnot.b{bits} d, a;", dtype, a), a == 0)
    a, by = every(integers(name), np.array([0, 1, 15, 16, 31, 32, 33, 63, 64, 300], "u4"))
    assert_array_equal(
        run(f"shl.b{bits} d, a, b;", dtype, a, by), by_python(operator.lshift, dtype, a, by)
    )
    assert_array_equal(
        run(f"shr.{name} d, a, b;", dtype, a, by), by_python(operator.rshift, dtype, a, by)
    )


def field(value, start, length, bits):
    """Bit by bit. Past the field or the register, a signed value repeats its last bit."""
    last = min(start + length - 1, bits - 1)
    fill = value >> last & 1 if length else 0
    return sum(
        (value >> start + n & 1 if n < length and start + n < bits else fill) << n
        for n in range(bits)
    )


@pytest.mark.parametrize("bits", [32, 64])
def test_bit_fields_and_counts(bits):
    dtype, places = f"u{bits // 8}", np.array([0, 1, 8, 24, 31, 32, 60, 70], "u4")
    a = integers(f"u{bits}")
    assert_array_equal(run(f"popc.b{bits} d, a;", "u4", a), np.bitwise_count(a))
    assert_array_equal(
        run(f"clz.b{bits} d, a;", "u4", a), [bits - v.bit_length() for v in a.tolist()]
    )
    assert_array_equal(
        run(f"bfind.u{bits} d, a;", "i4", a), [v.bit_length() - 1 for v in a.tolist()]
    )
    signed = [max(v, ~v).bit_length() - 1 for v in a.view(f"i{bits // 8}").tolist()]
    assert_array_equal(run(f"bfind.s{bits} d, a;", "i4", a), signed)
    assert_array_equal(
        run(f"brev.b{bits} d, a;", dtype, a),
        by_python(lambda v: int(f"{v:0{bits}b}"[::-1], 2), dtype, a),
    )
    a, start, length = every(a, places, places)
    unsigned = by_python(lambda v, s, n: v >> s & (1 << n) - 1, dtype, a, start, length)
    assert_array_equal(run(f"bfe.u{bits} d, a, b, c;", dtype, a, start, length), unsigned)
    signed = by_python(lambda v, s, n: field(v, s, n, bits), dtype, a, start, length)
    assert_array_equal(run(f"bfe.s{bits} d, a, b, c;", dtype, a, start, length), signed)
    whole = a[::-1].copy()
    inserted = by_python(
        lambda v, w, s, n: w & ~((1 << n) - 1 << s) | (v & (1 << n) - 1) << s,
        dtype,
        a,
        whole,
        start,
        length,
    )
    assert_array_equal(run(f"bfi.b{bits} d, a, b, c, e;", dtype, a, whole, start, length), inserted)


def test_operations_on_the_parts_of_a_word():
    a, b, c = every(*[integers("u32", 4)] * 3)
    pair = b.astype("u8") << 32 | a
    assert_array_equal(run("mov.b64 d, {a, b};", "u8", a, b), pair)
    assert_array_equal(
        run("{.reg .b16 w<4>; mov.b64 {w0, w1, w2, w3}, a; mov.b32 d, {w3, w0};}", "u4", pair),
        b >> 16 | a << 16,
    )
    assert_array_equal(run("shf.l.wrap.b32 d, a, b, c;", "u4", a, b, c), pair << (c & 31) >> 32)
    assert_array_equal(
        run("shf.r.clamp.b32 d, a, b, c;", "u4", a, b, c), (pair >> np.minimum(c, 32)).astype("u4")
    )
    assert_array_equal(run("lop3.b32 d, a, b, c, 0xea;", "u4", a, b, c), a & b | c)
    selectors = c[:, None] >> np.arange(0, 16, 4) & 15
    picked = np.take_along_axis(pair.view("i1").reshape(-1, 8), selectors & 7, 1)
    assert_array_equal(
        run("prmt.b32 d, a, b, c;", "u4", a, b, c),
        np.where(selectors & 8, picked >> 7, picked).view("u4")[:, 0],
    )
    assert_array_equal(
        run("prmt.b32.f4e d, a, b, c;", "u4", a, b, c), (pair >> 8 * (c & 3)).astype("u4")
    )
    x, y = a.view("i1").reshape(-1, 4).astype(int), b.view("u1").reshape(-1, 4).astype(int)
    assert_array_equal(
        run("dp4a.s32.u32 d, a, b, c;", "u4", a, b, c), ((x * y).sum(1) + c).astype("u4")
    )
    halves = a.view("i2").reshape(-1, 2).astype(int)
    assert_array_equal(
        run("dp2a.hi.s32.u32 d, a, b, c;", "u4", a, b, c),
        ((halves * y[:, 2:]).sum(1) + c).astype("u4"),
    )
    assert_array_equal(
        run("vabsdiff4.u32.s32.u32.add d, a, b, c;", "u4", a, b, c),
        (abs(x - y).sum(1) + c).astype("u4"),
    )
    assert_array_equal(
        run("vsub4.s32.s32.u32.sat d, a, b, c;", "u4", a, b, c),
        (x - y).clip(-128, 127).astype("i1").view("u4")[:, 0],
    )
    assert_array_equal(
        run("vshr.u32.u32.u32.clamp.add d, a, b.b0, c;", "u4", a, b, c),
        (a.astype("u8") >> np.minimum(b & 255, 32)).astype("u4") + c,
    )
    assert_array_equal(run("mul24.lo.u32 d, a, b;", "u4", a, b), (a & 0xFFFFFF) * (b & 0xFFFFFF))
    total = a.view("i4").astype(int) + b.view("i4")
    assert_array_equal(run("add.sat.s32 d, a, b;", "i4", a, b), total.clip(-(2**31), 2**31 - 1))


@pytest.mark.parametrize(("name", "function"), [("add", operator.add), ("sub", operator.sub)])
def test_carries_make_wider_arithmetic(name, function):
    a, b = every(integers("u64"), integers("u64"))
    steps = f"{name}.cc.u32 x0, x0, y0; {name}c.u32 x1, x1, y1;"
    body = f"{{.reg .b32 x<2>, y<2>; mov.b64 {{x0, x1}}, a; mov.b64 {{y0, y1}}, b; {steps} mov.b64 d, {{x0, x1}};}}"
    assert_array_equal(run(body, "u8", a, b), function(a, b))


@pytest.mark.parametrize("name", FLOATS)
def test_float_arithmetic_is_rounded_once_in_each_mode(name):
    dtype, is_narrow = FLOATS[name], name[-2:] == "16"
    a, b = every(floats(name), floats(name))
    three = every(floats(name, 2), floats(name, 2), floats(name, 0)[::2])
    functions = {
        "add": operator.add,
        "sub": operator.sub,
        "mul": operator.mul,
        "div": operator.truediv,
    }
    for mode in MODES[:1] if is_narrow else MODES:
        # Up to sm_89, bfloat16 has only fma, and neither narrow type divides.
        for opcode in list(functions)[: {"bf16": 0, "f16": 3}.get(name, 4)]:
            found = run(f"{opcode}.{mode}.{name} d, a, b;", dtype, a, b)
            assert_same_floats(
                found, exactly(functions[opcode], dtype, mode, a, b), f"{opcode}.{mode}"
            )
        found = run(f"fma.{mode}.{name} d, a, b, c;", dtype, *three)
        assert_same_floats(found, exactly(fused, dtype, mode, *three), f"fma.{mode}")
    if not is_narrow:
        assert_same_floats(run(f"sqrt.rn.{name} d, a;", dtype, a), np.sqrt(a))
        assert_same_floats(run(f"copysign.{name} d, a, b;", dtype, a, b), np.copysign(b, a))
        for kind, holds in {
            "finite": np.isfinite,
            "notanumber": np.isnan,
            "infinite": np.isinf,
        }.items():
            assert_array_equal(
                run(f"testp.{kind}.{name} p, a; selp.u32 d, 1, 0, p;", "u4", a), holds(a)
            )


@pytest.mark.parametrize("name", FLOATS)
def test_float_extremes_signs_and_comparisons(name):
    dtype, (a, b) = FLOATS[name], every(floats(name), floats(name))
    x, y = a.astype(np.float64), b.astype(np.float64)
    zeros, either = (x == 0) & (y == 0), np.signbit(x) | np.signbit(y)
    assert_same_floats(
        run(f"min.{name} d, a, b;", dtype, a, b),
        np.where(zeros, np.where(either, -0.0, 0.0), np.fmin(x, y)),
    )
    assert_same_floats(
        run(f"max.{name} d, a, b;", dtype, a, b), np.where(zeros, x + y, np.fmax(x, y))
    )
    assert_same_floats(run(f"neg.{name} d, a;", dtype, a), -x)
    assert_same_floats(run(f"abs.{name} d, a;", dtype, a), abs(x))
    if name != "f64":
        assert_array_equal(
            run(f"max.NaN.{name} d, a, b;", dtype, a, b).astype(float), np.maximum(x, y)
        )
    unordered = np.isnan(x) | np.isnan(y)
    for test, suffix in itertools.product(
        ("eq", "ne", "lt", "le", "gt", "ge") * (name != "bf16"), ("", "u")
    ):
        found = run(f"setp.{test}{suffix}.{name} p, a, b; selp.u32 d, 1, 0, p;", "u4", a, b)
        assert_array_equal(
            found, np.where(unordered, bool(suffix), getattr(operator, test)(x, y)), test + suffix
        )


def test_pairs_and_modifiers():
    a, b, c = (np.resize(each, 4000) for each in every(*[floats("f16", 0)] * 3))
    packed = [each.view("u4") for each in (a, b, c)]
    wanted = exactly(fused, np.float16, "rn", a, b, c)
    assert_same_floats(run("fma.rn.f16x2 d, a, b, c;", "u4", *packed).view("f2"), wanted)
    assert_array_equal(
        run("fma.rn.relu.f16x2 d, a, b, c;", "u4", *packed).view("f2"), np.maximum(wanted, 0)
    )
    assert_array_equal(run("set.gt.f16x2.f16x2 d, a, b;", "u4", *packed[:2]).view("f2"), a > b)
    a, b = every(floats("f32"), floats("f32"))

    def flushed(x):
        return np.where(abs(x) < np.finfo("f4").tiny, x * 0, x)

    assert_same_floats(run("mul.ftz.f32 d, a, b;", "f4", a, b), flushed(flushed(a) * flushed(b)))
    assert_array_equal(run("add.sat.f32 d, a, b;", "f4", a, b), np.nan_to_num((a + b).clip(0, 1)))
    assert_array_equal(run("slct.b32.f32 d, 1, 2, a;", "u4", a), np.where(a >= 0, 1, 2))


def near_ties(name):
    """Halfway between two values of a narrower format, and a little to each side."""
    dtype = {**FLOATS, **FLOAT8S}[name]
    size = np.dtype(dtype).itemsize
    top = int(np.array(ml_dtypes.finfo(dtype).max, dtype).view(f"u{size}"))
    bits = np.unique(
        np.r_[0:6, top - 3 : top, np.random.default_rng(0).integers(0, top, 60)]
    ).astype(f"u{size}")
    middles = (bits.view(dtype).astype(float) + (bits + 1).view(dtype).astype(float)) / 2
    middles = np.r_[middles, float(ml_dtypes.finfo(dtype).max) * (1 + 2.0 ** -np.arange(3, 26))]
    values = np.concatenate(
        [middles * (1 + off) for off in (0, 2**-23, -(2**-23), 2**-50, -(2**-50))]
    )
    return np.r_[values, -values, floats("f32").astype(float)]


@pytest.mark.parametrize(
    ("made", "given"), [("f16", "f32"), ("bf16", "f32"), ("f16", "f64"), ("f32", "f64")]
)
def test_narrowing_in_each_mode(made, given):
    a = near_ties(made).astype(FLOATS[given])
    for mode in MODES[: 2 if made == "bf16" else 4]:
        wanted = [
            rounded(Fraction(v), FLOATS[made], mode) if v and math.isfinite(v) else v
            for v in a.tolist()
        ]
        assert_same_floats(run(f"cvt.{mode}.{made}.{given} d, a;", FLOATS[made], a), wanted, mode)


def test_packed_conversions_and_every_narrow_value():
    everything = np.arange(1 << 16, dtype="u2")
    for name in ("f16", "bf16"):
        assert_same_floats(
            run(f"cvt.f32.{name} d, a;", "f4", everything), everything.view(FLOATS[name])
        )
        a = near_ties(name).astype("f4")
        found = run(f"cvt.rn.{name}x2.f32 d, a, b;", "u4", a, -a).view(FLOATS[name])
        assert_same_floats(found, np.stack([-a, a], 1).ravel().astype(FLOATS[name]))
    for name, dtype in FLOAT8S.items():
        assert_same_floats(
            run(f"cvt.rn.f16x2.{name}x2 d, a;", "u4", everything).view("f2"), everything.view(dtype)
        )
        a, largest = near_ties(name).astype("f4"), float(ml_dtypes.finfo(dtype).max)
        found = run(f"cvt.rn.satfinite.{name}x2.f32 d, a, b;", "u2", a, -a).view(dtype)
        assert_same_floats(
            found, np.stack([-a, a], 1).ravel().clip(-largest, largest).astype(dtype)
        )
    a = np.array([1 + 2**-11, 1 + 2**-12, -1 - 2**-11, 3], "f4")
    assert_array_equal(run("cvt.rna.tf32.f32 d, a;", "f4", a), [1 + 2**-10, 1, -1 - 2**-10, 3])


@pytest.mark.parametrize("name", INTEGERS)
def test_conversions_of_integers(name):
    dtype, a, limits = INTEGERS[name], integers(name, 30), np.iinfo(INTEGERS[name])
    for other, wanted in INTEGERS.items():
        assert_array_equal(run(f"cvt.{other}.{name} d, a;", wanted, a), a.astype(wanted), other)
        if not np.can_cast(dtype, wanted):
            inside = [min(max(v, np.iinfo(wanted).min), np.iinfo(wanted).max) for v in a.tolist()]
            assert run(f"cvt.sat.{other}.{name} d, a;", wanted, a).tolist() == inside, other
    for other, mode in itertools.product(("f16", "f32", "f64"), MODES):
        wanted = [rounded(Fraction(v), FLOATS[other], mode) if v else 0.0 for v in a.tolist()]
        assert_same_floats(
            run(f"cvt.{mode}.{other}.{name} d, a;", FLOATS[other], a), wanted, other + mode
        )
        x = np.r_[floats(other)[:-1], a.astype(FLOATS[other])]
        whole = {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}[mode](x)
        wanted = [int(min(max(v, limits.min), limits.max)) for v in whole.tolist()]
        assert run(f"cvt.{mode}i.{name}.{other} d, a;", dtype, x).tolist() == wanted, other + mode
        assert_same_floats(run(f"cvt.{mode}i.{other}.{other} d, a;", FLOATS[other], x), whole)


@pytest.mark.parametrize(
    ("opcode", "function", "low", "high", "relative", "absolute"),
    [
        ("ex2", np.exp2, -120, 120, 2**-22, 0),
        ("lg2", np.log2, 0.5, 2, 0, 2**-22),
        ("lg2", np.log2, 2, 1e30, 2**-22, 0),
        ("sin", np.sin, -np.pi, np.pi, 0, 2**-20.9),
        ("cos", np.cos, -100 * np.pi, 100 * np.pi, 0, 2**-14.7),
        ("tanh", np.tanh, -5, 5, 2**-11, 0),
        ("rcp", np.reciprocal, 1, 2, 2**-23, 0),
        ("sqrt", np.sqrt, 1, 4, 2**-23, 0),
        ("rsqrt", lambda x: x**-0.5, 1, 4, 2**-22.9, 0),
    ],
)
def test_an_approximation_errs_by_about_its_documented_bound(
    opcode, function, low, high, relative, absolute
):
    a = np.random.default_rng(0).uniform(low, high, 50_000).astype("f4")
    exact, found = function(a.astype(float)), run(f"{opcode}.approx.f32 d, a;", "f4", a)
    assert 0.3 < np.max(abs(found - exact) / (relative * abs(exact) + absolute)) <= 1
    assert (found != exact.astype("f4")).any()
    special = np.array([0, -0.0, np.inf, -np.inf, np.nan], "f4")
    wanted = 1 / np.sqrt(special) if opcode == "rsqrt" else function(special)
    assert_array_equal(run(f"{opcode}.approx.f32 d, a;", "f4", special), wanted)


def test_approximate_division():
    a, b = np.exp(np.random.default_rng(0).normal(0, 9, (2, 50_000))).astype("f4")
    for way in ("approx", "full"):
        errors = abs(run(f"div.{way}.f32 d, a, b;", "f4", a, b) - a.astype(float) / b) / np.spacing(
            a / b
        )
        assert 1 < errors.max() <= 2
    huge = np.array([2.0**127], "f4")
    assert [run(f"div.{way}.f32 d, a, a;", "f4", huge)[0] for way in ("approx", "full")] == [0, 1]


def test_what_a_warp_does_together():
    a = np.random.default_rng(0).integers(-3, 4, 64).astype("i4")
    warps, lane = a.reshape(2, 32), np.arange(32)
    for mode, clamp, source in [
        ("up", 0x1800, np.where(lane % 8 >= 3, lane - 3, lane)),
        ("down", 0x181F, np.where(lane % 8 < 5, lane + 3, lane)),
        ("bfly", 31, lane ^ 3),
        ("idx", 0x101F, lane // 16 * 16 + 3),
    ]:
        assert_array_equal(
            run(f"shfl.sync.{mode}.b32 d, a, 3, {clamp}, -1;", "i4", a),
            warps[:, source].ravel(),
            mode,
        )
    ballots = ((warps > 0) << lane).sum(1).repeat(32)
    assert_array_equal(run("setp.gt.s32 p, a, 0; vote.sync.ballot.b32 d, p, -1;", "u4", a), ballots)
    alike = ((warps[:, :, None] == warps[:, None]) << lane).sum(2).ravel()
    assert_array_equal(run("match.any.sync.b32 d, a, -1;", "u4", a), alike)
    for name, function in {"add": np.sum, "min": np.min, "max": np.max}.items():
        assert_array_equal(
            run(f"redux.sync.{name}.s32 d, a, -1;", "i4", a), function(warps, 1).repeat(32)
        )
    assert_array_equal(
        run("setp.gt.s32 p, a, 0; bar.red.popc.u32 d, 0, p;", "u4", a), [(a > 0).sum()] * 64
    )
    two_arms = "setp.gt.s32 p, a, 0; @p bra odd; shfl.sync.bfly.b32 d, a, 1, 31, -1; bra met; odd: shfl.sync.bfly.b32 d, a, 1, 31, -1; met:"
    assert_array_equal(run(two_arms, "i4", a), warps[:, lane ^ 1].ravel())


def test_nothing_unknown_is_ignored_and_all_of_it_is_listed():
    body = "frobnicate.b32 d, a; add.sideways.s32 d, a, a; mov.u32 d, %pm3; wgmma.fence.sync.aligned; add.s32 d, a;"
    with pytest.raises(NotEmulated) as raised:
        run(body, "u4", np.zeros(1, "u4"))
    ptx_harness.RAN.pop()
    for part in (
        "frobnicate.b32",
        "add.sideways.s32",
        "%pm3",
        "wgmma.fence",
        "add.s32 with 2 operands",
    ):
        assert part in str(raised.value)

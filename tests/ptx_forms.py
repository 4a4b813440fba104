"""PTX instructions with their modifiers and types, and operands that are hard on each.

The approximate ones are left out, since their bits are the hardware's own.
"""

import random
import re
from functools import cache
from typing import NamedTuple

import ml_dtypes
import numpy as np
import ptx_harness

FLOATS = ptx_harness.FLOATS | ptx_harness.FLOAT8S
COUNT = 1024
_WORD = "{s,u}{16,32,64}"
_INTEGER = "{s,u}{8,16,32,64}"
_FLOAT = "{f16,bf16,f16x2,bf16x2,f32,f64}"
_MODE = "{rn,rz,rm,rp}"
_TEST = "{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}"
_SIGNS = "{s,u}32.{s,u}32"
_TRUTH = " selp.u32 d, 1, 0, p;"

# The types of d, a, b, c and e. T is the opcode's last type, F its first, and n a small count.
_FAMILIES = {
    f"{{add,sub,mul.lo,mul.hi,div,rem,min,max}}.{_WORD}": "T T T",
    "{add,sub}.sat.s32": "T T T",
    f"{{mad.lo,mad.hi,sad}}.{_WORD}": "T T T T",
    "mul.wide.{s,u}16": "u32 T T",
    "mul.wide.{s,u}32": "u64 T T",
    "mad.wide.{s,u}32": "u64 T T u64",
    "mul24.{lo,hi}.{s,u}32": "T T T",
    "{mad24.lo,mad24.hi}.{s,u}32": "T T T T",
    "{mad,mad24}.hi.sat.s32": "T T T T",
    "{neg,abs}.s{16,32,64}": "T T",
    "{and,or,xor}.b{16,32,64}": "T T T",
    "{not,cnot,brev}.b{16,32,64}": "T T",
    "{shl.b,shr.b,shr.s,shr.u}{16,32,64}": "T T n",
    "shf.{l,r}.{wrap,clamp}.b32": "T T T n",
    "{popc,clz}.b{32,64}": "u32 T",
    "bfind{,.shiftamt}.{s,u}{32,64}": "u32 T",
    "bfe.{s,u}{32,64}": "T T n n",
    "bfi.b{32,64}": "T T T n n",
    "szext.{clamp,wrap}.{s,u}32": "T T n",
    "bmsk.{clamp,wrap}.b32": "T n n",
    "prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}": "T T T T",
    f"{{dp4a,dp2a.lo,dp2a.hi}}.{_SIGNS}": "T T T T",
    f"v{{add,sub,absdiff,min,max,avrg}}{{2,4}}.{_SIGNS}.s32{{,.sat,.add}}": "T T T T",
    f"v{{add,sub,absdiff,min,max}}.{_SIGNS}.s32{{,.sat}}": "T T T",
    f"vsh{{l,r}}.{_SIGNS}.u32{{,.sat}}.{{clamp,wrap}}": "T T n",
    f"{{add,sub,mul,div}}.{_MODE}{{,.ftz}}{{,.sat}}.{_FLOAT}": "T T T",
    f"fma.{_MODE}{{,.ftz}}{{,.sat,.relu}}.{_FLOAT}": "T T T T",
    f"{{rcp,sqrt}}.{_MODE}{{,.ftz}}.f{{32,64}}": "T T",
    f"{{min,max}}{{,.ftz}}{{,.NaN}}{{,.xorsign.abs}}.{_FLOAT}": "T T T",
    f"{{neg,abs}}{{,.ftz}}.{_FLOAT}": "T T",
    "copysign.f{32,64}": "T T T",
    "testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64}": "p T",
    f"setp.{_TEST}{{,.ftz}}.{{f16,bf16,f32,f64}}": "p T T",
    f"setp.{{eq,ne,lt,le,gt,ge,lo,ls,hi,hs}}.{_WORD}": "p T T",
    f"set.{{lt,neu}}{{,.ftz}}.{{u32,f32,f16,bf16,f16x2,bf16x2}}.{_FLOAT}": "F T T",
    "slct{,.ftz}.b32.{s32,f32}": "F F F T",
    f"cvt{{,.sat}}.{_INTEGER}.{_INTEGER}": "F T",
    f"cvt.{_MODE}i{{,.ftz}}.{_INTEGER}.{{f16,bf16,f32,f64}}": "F T",
    f"cvt.{_MODE}{{,.sat}}.{{f16,bf16,f32,f64}}.{_INTEGER}": "F T",
    f"cvt{{,.{_MODE},.{_MODE}i}}{{,.ftz}}{{,.sat}}.{{f16,bf16,f32,f64}}.{{f16,bf16,f32,f64}}": "F T",
    "cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32": "F T",
    "cvt.{rn,rz}{,.relu}{,.satfinite}.{f16,bf16,e4m3,e5m2}x2.f32": "F T T",
    "cvt.rn.satfinite{,.relu}.{e4m3,e5m2}x2.f16x2": "F T",
    "cvt.rn{,.relu}.f16x2.{e4m3,e5m2}x2": "F T",
    "cvt.{rna,rn,rz}{,.satfinite}{,.relu}.tf32.f32": "T T",
    "cvt.pack.sat.{s,u}16.s32": "T T T",
    "cvt.pack.sat.{s,u}{2,4,8}.s32.b32": "T T T T",
}
_TYPE = re.compile(r"[bsu]\d+|(?:b?f\d+|e\dm\d)(?:x2)?")


class Form(NamedTuple):
    opcode: str
    types: tuple[str, ...]

    @property
    def body(self):
        operands = ", ".join(("p" if self.types[0] == "p" else "d", *"abce"[: len(self.types) - 1]))
        return f"{self.opcode} {operands};" + _TRUTH * (self.types[0] == "p")

    @property
    def output(self):
        return bits_of(self.types[0])

    @property
    def inputs(self):
        return [operands(name, place) for place, name in enumerate(self.types[1:])]

    def values(self, bits):
        """A float's NaNs are all alike, since PTX leaves their bits open."""
        if (dtype := FLOATS.get(self.types[0].removesuffix("x2"))) is None:
            return bits
        with np.errstate(invalid="ignore"):
            values = bits.view(dtype).astype(np.float64)
        return np.where(values == values, values, np.nan)


def expanded(pattern):
    if (found := re.search(r"\{([^{}]*)\}", pattern)) is None:
        return [pattern]
    before, after = pattern[: found.start()], pattern[found.end() :]
    texts = (text for part in found[1].split(",") for text in expanded(before + part + after))
    return list(dict.fromkeys(texts))


def every_form():
    """Many are not PTX: the assembler says which."""
    for pattern, types in _FAMILIES.items():
        for opcode in expanded(pattern):
            named = list(filter(_TYPE.fullmatch, opcode.split(".")))
            ends = {"F": named[0], "T": named[-1]}
            yield Form(opcode, tuple(ends.get(name, name) for name in types.split()))


def bits_of(name):
    if name in ("n", "p"):
        return np.dtype("u4")
    if (dtype := FLOATS.get(name.removesuffix("x2"))) is None:
        return np.dtype(f"u{int(name[1:]) // 8}")
    return np.dtype(f"u{np.dtype(dtype).itemsize * (1 + name.endswith('x2'))}")


def _edges(name, draw):
    if name == "n":
        return [*range(71), 255, 256, 300, 2**32 - 1]
    if name not in FLOATS:
        powers = (0, 1, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63)
        return [sign * (2**n + off) for n in powers for off in (-1, 0, 1) for sign in (1, -1)]
    sizes = [0, 0, 0.5, 1, 1, 1.5, 2.5, np.inf, np.inf, np.nan, 2**-11 + 1, 2**-8 + 1]
    sizes += [2.0**n - off for n in (7, 8, 15, 16, 31, 32, 63, 64) for off in (0, 0.5)]
    for info in map(ml_dtypes.finfo, FLOATS.values()):
        sizes += [info.max, info.tiny, info.smallest_subnormal, float(info.max) * (1 + 2**-11)]
    sizes += [draw.random() * 2.0 ** draw.randrange(-6, 8) for _ in range(40)]
    with np.errstate(all="ignore"):
        values = np.array([sign * float(size) for size in sizes for sign in (1, -1)])
        return values.astype(FLOATS[name]).view(bits_of(name)).tolist()


@cache
def operands(name, place):
    """Three in four are edge values, and the others any bits."""
    draw, element = random.Random(f"{name} {place}"), name.removesuffix("x2")
    edges, dtype = _edges(element, draw), bits_of(element)
    bits, count = 8 * dtype.itemsize, COUNT * (1 + (element != name))
    drawn = (
        draw.choice(edges) if name == "n" or draw.random() < 0.75 else draw.getrandbits(bits)
        for _ in range(count)
    )
    return np.array([value % 2**bits for value in drawn], dtype).view(bits_of(name))

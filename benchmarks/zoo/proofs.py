"""Checks each wrong kernel's proof, with no help from the suite's data, bounds or guards."""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.zoo.exhibits import INDEX_WIDTH, Exhibit, Proof
from benchmarks.zoo.parts import SOUND
from benchmarks.zoo.samplers import sample_flaw
from optest.data.dtypes import DTYPES, Array, dtype_of
from optest.data.rounding import narrow, spacing, widen
from optest.ops.core.attrs import with_defaults
from optest.ops.core.conventions import Choices
from optest.ops.core.record import Op
from optest.ops.registry import catalogue

MARGIN = 128
"""In roundings of the working type, at the size of the output's largest element."""
_PAD = 4096
_JUNK = 0xFF
_SIGMAS = 8


class Memory:
    """Buffers with room on both sides, so that a stray access harms nothing and can be seen."""

    def __init__(self, fill: int) -> None:
        self.fill = fill
        self._pads: list[Array] = []

    def empty(self, shape: Any, dtype: Any = float) -> Array:
        if not (size := int(np.prod(shape)) * np.dtype(dtype).itemsize):
            return np.zeros(shape, dtype)
        whole = np.zeros(size + 2 * _PAD, np.uint8) + np.uint8(self.fill)
        self._pads += [whole[:_PAD], whole[-_PAD:]]
        return whole[_PAD:-_PAD].view(dtype).reshape(shape)

    def holding(self, values: Array) -> Array:
        array = self.empty(values.shape, values.dtype)
        array[...] = values
        return array

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with mock.patch.object(np, "empty", self.empty):
            yield

    def overrun(self) -> bool:
        return any((pad != self.fill).any() for pad in self._pads)


def right_answers(op: Op, inputs: Sequence[Array], attrs: Any) -> Iterator[tuple[Array, ...]]:
    """Unrounded, under each choice of the conventions that these inputs call on."""
    wide, first = [widen(x) for x in inputs], Choices()
    with np.errstate(all="ignore"):
        answers = [op.compute(wide, attrs, first)]
        asked = list(first.asked)
        picks = itertools.product(*(convention.choices for _, convention in asked))
        for pick in itertools.islice(picks, 1, None):
            answers.append(op.compute(wide, attrs, Choices(dict(zip(asked, pick, strict=True)))))
    return iter(answers)


def _near(actual: Array, exact: Array, margin: int) -> bool:
    dtype = dtype_of(actual)
    assert dtype is not None
    if actual.shape != exact.shape:
        return False
    got, wanted = widen(actual), widen(narrow(exact, dtype))
    if not dtype.is_float:
        return bool((got == wanted).all())
    exact = exact.astype(np.float64)
    sizes = np.where(np.isfinite(exact), abs(exact), 0)
    allowed = spacing(sizes, dtype) / 2 + margin * dtype.working.unit_roundoff * sizes.max(
        initial=0
    )
    with np.errstate(invalid="ignore"):
        close = abs(got - exact) <= allowed if margin else False
    return bool((close | (got == wanted) | np.isnan(got) & np.isnan(wanted)).all())


def indices_fit(x: Array, values: Array, indices: Array, axis: int) -> bool:
    distinct = (np.diff(np.sort(indices, axis), axis=axis) != 0).all()
    picked = widen(np.take_along_axis(x, indices, axis))
    return bool(distinct) and np.array_equal(picked, widen(values), equal_nan=True)


def _dropout_flaw(kernel: Exhibit, x: Array, p: float, seed: int) -> str | None:
    y, *given = kernel(x, p=p, seed=seed)
    mask = given[0] if given else y != 0
    noise = _SIGMAS * (2 * x.size) ** -0.5
    if not _near(y, widen(x) * mask / (1 - p), MARGIN):
        return "wrong values"
    if abs(mask.mean() - (1 - p)) > _SIGMAS * (p * (1 - p) / x.size) ** 0.5:
        return "wrong share kept"
    flat = mask.ravel()
    for lag in (1 << power for power in range(x.size.bit_length() - 1)):
        if np.corrcoef(flat[lag:], flat[:-lag])[0, 1] > 2 * noise:
            return f"the mask repeats at a distance of {lag}"
    same, other = (np.array_equal(kernel(x, p=p, seed=s)[0], y) for s in (seed, seed + 1))
    return None if same and not other else "the seed does not decide the mask"


def _inputs(op: Op, proof: Proof, memory: Memory) -> list[Array]:
    inputs = []
    for operand, source in zip(op.inputs, proof.inputs, strict=True):
        if isinstance(source, tuple):
            source = np.random.default_rng(zlib.crc32(operand.name.encode())).normal(size=source)
        dtype = DTYPES[operand.dtype_for(proof.dtype, _attrs(op, proof))]
        array = memory.holding(np.asarray(source).astype(dtype.numpy))
        inputs.append(proof.layout(array) if proof.layout else array)
    return inputs


def _attrs(op: Op, proof: Proof) -> dict[str, Any]:
    converted = {a.name: a.convert(proof.attrs[a.name]) for a in op.attrs if a.name in proof.attrs}
    return with_defaults(op.attrs, converted)


def _last_row_flaw(kernel: Exhibit, proof: Proof) -> str | None:
    """For a huge matrix of zeros, with ones in its last row, and an op that works row by row."""
    op = catalogue()[kernel.op]
    x, attrs = np.zeros(*proof.inputs, proof.dtype), _attrs(op, proof)
    x[-1] = 1
    ((exact,),) = right_answers(op, [x[-1:]], attrs)
    return None if _near(kernel(x, **attrs)[0][-1:], exact, 0) else "wrong values"


def flaw(kernel: Exhibit, proof: Proof) -> str | None:
    """What the kernel gets wrong in this call."""
    op, memory = catalogue()[kernel.op], Memory(_JUNK)
    if proof.after:
        flaw(kernel, proof.after)
    inputs, attrs = _inputs(op, proof, memory), _attrs(op, proof)
    if op.random:
        return _dropout_flaw(kernel, *inputs, **attrs)
    if op.distribution:
        return sample_flaw(kernel, inputs[0], attrs)
    before = [x.copy() for x in inputs]
    with memory.in_use():
        outputs = kernel(*inputs, **attrs)
    if memory.overrun():
        return "wrote outside a buffer"
    if any(x.tobytes() != kept.tobytes() for x, kept in zip(inputs, before, strict=True)):
        return "changed an input"
    if (
        op.outputs[-1].name == "indices"
        and op.outputs[0].name == "values"
        and not op.outputs[-1].optional
    ):
        if not indices_fit(before[0], *outputs, attrs["axis"]):
            return "wrong indices"
        outputs = outputs[:1]
    # A cast does no arithmetic, so it needs no margin, and a tie has one right answer.
    margin = 0 if op.name == "cast" else MARGIN
    for answer in right_answers(op, before, attrs):
        if all(_near(y, exact, margin) for y, exact in zip(outputs, answer, strict=False)):
            return None
    return "wrong values"


def objection(exhibit: Exhibit, others: Sequence[Exhibit]) -> str | None:
    """Why a proof does not hold. It must fault its kernel, and no right kernel of that op."""
    proof = exhibit.proof
    assert proof is not None
    check = _last_row_flaw if exhibit.kind == INDEX_WIDTH else flaw
    if check(exhibit, proof) is None:
        return "the kernel gets its proof right"
    own = replace(exhibit, label="numpy", function=SOUND[exhibit.op], raw=False)
    peers = [e for e in others if e.op == exhibit.op and not e.kind and e.precision == "working"]
    for peer in (own, *peers):
        if proof.dtype in peer.dtypes and (found := check(peer, proof)):
            return f"{peer.name} fails it too: {found}"
    return None

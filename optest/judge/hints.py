"""What would explain a failure: another convention, or something that the backend could declare."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from optest.data.dtypes import DType
from optest.judge.evidence import Witness, witness
from optest.judge.examination import Answer, Chosen, Task
from optest.judge.sweep import Reading, sweep
from optest.model.tolerances import AUTO, auto_plus, join_precisions

_MOST_FOR_HINTS = 1 << 24
"""Elements. Each other convention costs one more pass over the whole test."""
_NEGLIGIBLE = 1e-30
_CAUSES = {
    "tf32x3": "three TF32 products for each one in float32",
    "fast_math": "CUDA's approximate intrinsics",
    "tf32": "factors cut to 10 bits",
    "fp8_accumulate": "a short accumulator for float8 products",
    "storage": "intermediates in {}",
}
_CANDIDATES = {
    4: ("tf32x3", "fast_math", "tf32", "tf32+fast_math"),
    2: ("fast_math", "storage", "storage+fast_math"),
    1: ("fp8_accumulate", "storage"),
}
"""By the size of the test's float type, with the narrowest allowance first."""


def convention_hints(
    task: Task, answer: Answer, chosen: Chosen, witnesses: Sequence[Witness]
) -> list[str]:
    """Says so where each wrong element would be right under another convention."""
    if sum(seen.wrong.size for seen in witnesses) > _MOST_FOR_HINTS:
        return []
    for question, choice in chosen.items():
        left = [seen.wrong.copy() for seen in witnesses]
        for other in (name for name in question[1].choices if name != choice):
            others = witness(task, answer, {**chosen, question: other})
            if not any(seen.wrong.any() for seen in others):
                return [f"for {question[1].question} it follows '{other}', not '{choice}'"]
            left = [mask & seen.wrong for mask, seen in zip(left, others, strict=True)]
        if not any(mask.any() for mask in left):
            names = ", ".join(question[1].choices)
            return [f"it mixes conventions for {question[1].question} ({names}); keep to one"]
    return []


def declaration_hints(task: Task, answer: Answer, dtype: DType, reading: Reading) -> list[str]:
    # No rounding gives an infinity or NaN, even where a wider bound happens to reach overflow.
    if answer.model is None or any(t.max_abs_error == math.inf for t in reading.tallies):
        return []
    declarations = list(_declarations(answer, dtype))
    if len(declarations) > 2:  # most failures are no rounding, and one pass can tell that
        others = [other for other, _, _ in declarations]
        precision = join_precisions(other.precision for other in others)
        (readings,) = sweep(task, [replace(others[0], precision=precision)], until_wrong=True)
        if readings[0].mismatched:
            return []
    for other, cause, declaration in declarations:
        (readings,) = sweep(task, [other], until_wrong=True)
        if not readings[0].is_wrong:
            return [f"{cause} would explain it; if that is meant, declare `{declaration}`"]
    return []


def _declarations(answer: Answer, dtype: DType) -> Iterator[tuple[Answer, str, str]]:
    if not dtype.is_float:
        return
    if dtype.smallest_subnormal < _NEGLIGIBLE:
        tolerances = [auto_plus(atol=_NEGLIGIBLE) if t == AUTO else t for t in answer.tolerances]
        declaration = f"tolerance: {{auto: true, atol: {_NEGLIGIBLE:g}}}"
        cause = "a tiny absolute error, as from an exp that stops short of 0,"
        yield replace(answer, tolerances=tolerances), cause, declaration
    declared, stored = answer.precision.split("+"), dtype.name if dtype.itemsize > 1 else "16 bits"
    for candidate in _CANDIDATES.get(dtype.itemsize, ()):
        if set(declared).isdisjoint(added := candidate.split("+")):
            names = join_precisions([answer.precision, candidate]).split("+")
            spelt = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
            cause = " and ".join(_CAUSES[name].format(stored) for name in added)
            yield replace(answer, precision="+".join(names)), cause, f"precision: {spelt}"

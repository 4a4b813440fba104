"""Turns the calls that a program made into cases, the most costly first."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from optest.data.dtypes import DTYPES
from optest.ops.registry import record_of
from optest.spec.expansion import expand
from optest.spec.flags import case_from
from optest.syntax.problems import InputError, Problems
from optest.tools.record.translation import Translation, translate
from optest.tools.record.watching import Call, Watch

_HOUSEKEEPING = frozenset(
    {"clone", "copy_", "fill_", "zero_", "_unsafe_view", "_local_scalar_dense", "detach_", "set_"}
    | {"uniform_", "normal_", "random_", "unsafe_split", "lift_fresh_copy", "resize_", "bernoulli_"}
)
"""Copies and initialisers, which compute nothing that a kernel could be wrong in."""


@dataclass
class Recorded:
    cases: list[dict[str, Any]] = field(default_factory=list)
    lacking: Counter[str] = field(default_factory=Counter)
    """How often each ATen op was called in a way that no case can express."""


def cases_from(watch: Watch) -> Recorded:
    recorded, found = Recorded(), dict[str, tuple[dict[str, Any], list[Call]]]()
    for call in (each for whole in watch.calls.values() for each in _for_each_tensor(whole)):
        name = call.name
        is_transfer = name == "_to_copy" and call.kwargs.get("dtype") is None
        if (
            name in _HOUSEKEEPING
            or name.endswith("_like")
            or name.startswith("new_")
            or is_transfer
        ):
            continue
        if (translation := translate(call)) and _loads(case := _case(translation)):
            found.setdefault(repr(case), (case, []))[1].append(call)
        else:
            recorded.lacking[name] += call.count
    counts = Counter[str]()
    for case, calls in sorted(found.values(), key=lambda each: -sum(c.seconds for c in each[1])):
        counts[case["op"]] += 1
        count, seconds = sum(c.count for c in calls), sum(c.seconds for c in calls)
        wants_gradient = watch.has_backward and any(call.is_tracked for call in calls)
        backward = (
            {"backward": True} if wants_gradient and _loads(case | {"backward": True}) else {}
        )
        about = {
            "name": f"call{counts[case['op']]}",
            "description": f"{count} x {seconds / count * 1e3:.3g} ms",
        }
        recorded.cases.append({"op": case["op"], **about, **case, **backward})
    return recorded


def _for_each_tensor(call: Call) -> list[Call]:
    """A call on lists of tensors, as optimisers make, is the same op on each."""
    if not (call.name.startswith(("_foreach_", "_fused_")) and isinstance(call.args[0], list)):
        return [call]
    name, count = call.name.removeprefix("_foreach_"), len(call.args[0])
    columns = (
        arg or [None] * count if isinstance(arg, list) else [arg] * count for arg in call.args
    )
    rows = zip(*columns, strict=True)
    return [replace(call, name=name, args=row, seconds=call.seconds / count) for row in rows]


def _case(translation: Translation) -> dict[str, Any]:
    step, record = translation.step, record_of(translation.step)
    inputs = {name: dict(own) if own else None for name, own in translation.inputs.items()}
    following = (inputs[i.name] for i in record.inputs if i.dtype is None and inputs.get(i.name))
    dtypes = [own["dtype"] for own in following if own and "dtype" in own]
    is_float = DTYPES[step.dtype].is_float
    dtype = next((d for d in dtypes if DTYPES[d].is_float == is_float), step.dtype)
    for own in inputs.values():
        if own and own.get("dtype") == dtype:
            del own["dtype"]
    defaults = {attr.name: attr.default for attr in record.all_attrs}
    attrs = {name: value for name, value in step.attrs.items() if value != defaults[name]}
    return {"op": step.op, "dtype": dtype, **({"attrs": attrs} if attrs else {}), "inputs": inputs}


def _loads(keys: dict[str, Any]) -> bool:
    problems = Problems()
    try:
        expand(case_from(keys), "", None, problems)
    except InputError:
        return False
    return not problems.count

"""Runs a PyTorch reference on real values, where it cannot be traced."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from optest.data.dtypes import Array
from optest.ops.reference.own.functions import Call
from optest.ops.reference.own.outputs import Result, Results
from optest.ops.reference.tracing.of_torch import RANDOM, PlainDispatchMode, name_of, tensors_in


class _InFloat64(PlainDispatchMode):
    """What the reference makes float32, as `.float()` does, is float64 instead."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not (func.is_view or func._schema.is_mutable):
            args = tree_map_only(torch.Tensor, _widened, args)
        result = func(*args, **kwargs)
        takes_dtype = any(
            each.name == "dtype" and each.kwarg_only for each in func._schema.arguments
        )
        if takes_dtype and getattr(result, "dtype", None) == torch.float32:
            return func(*args, **{**kwargs, "dtype": torch.float64})
        return result


def _widened(tensor: Any) -> Any:
    return tensor.double() if tensor.dtype == torch.float32 else tensor


def _called(call: Call, tensors: Mapping[str, Any]) -> Results[Any]:
    before = {name: tensor._version for name, tensor in tensors.items()}
    state = torch.get_rng_state()
    returned = tensors_in(call(tensors))
    if not torch.equal(state, torch.get_rng_state()):
        raise ValueError(f"a reference cannot draw {RANDOM}; make them an input")
    changed = {name: x for name, x in tensors.items() if x._version != before[name]}
    names = {id(tensor): name for name, tensor in changed.items()}
    return Results(
        [Result(x, name_of(x.dtype), names.get(id(x), "")) for x in returned],
        {name: Result(x, name_of(x.dtype)) for name, x in changed.items()},
    )


def in_own_dtypes(
    call: Call, arrays: Mapping[str, Array], dtypes: Mapping[str, str]
) -> Results[Any]:
    given = {
        n: torch.from_numpy(np.array(x)).to(getattr(torch, dtypes[n])) for n, x in arrays.items()
    }
    with torch.no_grad():
        return _called(call, given)


def as_given(call: Call, tensors: Mapping[str, Any]) -> Results[Any]:
    """In float64, or in float32 while the bound is measured."""
    if any(tensor.dtype == torch.float32 for tensor in tensors.values()):
        return _called(call, tensors)
    with _InFloat64():
        return _called(call, tensors)


def tensors_of(arrays: Mapping[str, Array], wrt: Sequence[str] = ()) -> dict[str, Any]:
    return {n: torch.from_numpy(np.array(x)).requires_grad_(n in wrt) for n, x in arrays.items()}


def array_of(tensor: Any) -> Array:
    return np.asarray((tensor.double() if tensor.is_floating_point() else tensor).numpy(force=True))


def gradients(results: Sequence[Any], seeds: Sequence[Array], leaves: Sequence[Any]) -> list[Array]:
    pairs = [
        (y, torch.from_numpy(np.array(dy)).to(y.dtype))
        for y, dy in zip(results, seeds, strict=True)
    ]
    followed, upstream = zip(*(pair for pair in pairs if pair[0].requires_grad), strict=True)
    found = torch.autograd.grad(followed, leaves, upstream, materialize_grads=True)
    return list(map(array_of, found))

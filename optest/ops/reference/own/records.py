"""Makes the record of an op of the user's own, from whatever the file defines under its name."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.model.programs import Attrs, Step, UserOp
from optest.ops.core.attrs import NO_DEFAULT, with_defaults
from optest.ops.core.recipes import UPSTREAM
from optest.ops.core.record import ANY_KIND, Input, Op, Output, as_tuple
from optest.ops.reference.own.files import user_module
from optest.ops.reference.own.functions import Reference
from optest.ops.reference.own.measured import measured_error
from optest.ops.reference.own.outputs import Result, Results
from optest.ops.reference.own.tracer import OwnTracer, blamed_on
from optest.syntax.problems import InputError, Problem, suggest


def _members(where: UserOp) -> dict[str, Any]:
    return vars(user_module(where.file, where.digest))


def _member(where: UserOp, name: str) -> Any:
    forward = _members(where).get(name.removesuffix("_grad"))
    return _members(where).get(name, forward.partner if isinstance(forward, Op) else None)


def is_module(member: object) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(member, type) and issubclass(member, torch.nn.Module))


def library_of(where: UserOp, name: str, asked: str) -> str:
    library = str(asked or _members(where).get("ARRAYS")).strip().lower()
    return "torch" if library == "torch" or is_module(_member(where, name)) else "numpy"


def reference_of(where: UserOp, name: str) -> Reference:
    """Raises LookupError where the file has no such op."""
    return _reference(UserOp(where.file, where.digest, (), where.arrays, where.state), name)


@cache
def _reference(where: UserOp, name: str) -> Reference:
    members, member = _members(where), _member(where, name)
    if not callable(member):
        options = [key for key, v in members.items() if inspect.isfunction(v) or is_module(v)]
        raise LookupError(f"{where.file} has no function '{name}'; {suggest(name, options)}")
    if not is_module(member):
        return Reference(member, where.file, where.arrays)
    from optest.ops.reference.own.modules import ModuleReference
    from optest.ops.reference.own.problems import ProblemReference

    if where.state:
        return _reference(replace(where, state=()), name).with_state(where.state)
    if name == "Model" and "get_inputs" in members:
        return ProblemReference(member, where.file, members)
    return ModuleReference(member, where.file)


def with_state(where: UserOp, name: str, attrs: Attrs) -> UserOp:
    """A module has its parameters and buffers only once it is built, with these attrs."""
    reference = reference_of(where, name)
    attrs = with_defaults(reference.signature.attrs, attrs)
    is_open = any(value is NO_DEFAULT for value in attrs.values())
    return where if is_open else replace(where, state=reference.found_state(attrs))


@lru_cache(maxsize=4096)
def user_op(where: UserOp, name: str) -> Op:
    """Raises LookupError where the file has no such op."""
    if where.forward is not None:
        return _derived_gradient(where, where.forward, name)
    if isinstance(member := _member(where, name), Op):
        return replace(member, name=name)
    reference = reference_of(where, name)
    if not (inputs := reference.signature.inputs):
        raise LookupError(f"'{name}' in {where.file} has no positional parameter for an input")

    def run(*arrays: Array | None, **attrs: Any) -> tuple[Array, ...]:
        given = {each.name: x for each, x in zip(inputs, arrays, strict=True) if x is not None}
        return _run(reference, where, name, given, attrs)

    return _record(name, run, inputs, where, reference)


def _record(
    name: str, run: Callable[..., Any], inputs: tuple[Input, ...], where: UserOp, of: Reference
) -> Op:
    outputs = tuple(
        Output(key, None if dtype == "same" else dtype, overwrites=key * (key in where.overwritten))
        for key, dtype in where.outputs
    )
    return Op(
        name,
        run,
        measured_error(run),
        inputs,
        outputs or (Output("y"),),
        of.signature.attrs,
        of.geometry,
        ANY_KIND,
        usual_dtypes=of.usual_dtypes,
        is_worth_drawing=OwnTracer(of).is_worth_drawing,
        tracer=OwnTracer(of),
    )


def _run(
    reference: Reference, where: UserOp, name: str, arrays: Mapping[str, Array], attrs: Attrs
) -> tuple[Array, ...]:
    with blamed_on(reference):
        call = reference.bound(attrs)
        if reference.library == "torch":
            from optest.ops.reference.own import eager

            results = eager.as_given(call, eager.tensors_of(arrays)).in_order(where, name)
            return tuple(eager.array_of(each.value) for each in results)
        # On copies, since a casual function may work in place.
        returned = as_tuple(call({key: np.array(x) for key, x in arrays.items()}))
        results = Results([Result(np.asarray(y), "") for y in returned]).in_order(where, name)
    outputs = [each.value for each in results]
    if any(output.dtype.kind in "OUScmM" for output in outputs):
        cause = f"{name} must return arrays of real numbers"
        raise InputError(Problem(reference.file, reference.line, cause))
    return tuple(y if y.dtype.kind in "iub" else y.astype(np.float64) for y in outputs)


def gradient_partner(step: Step) -> tuple[Op, UserOp]:
    """The file's `<op>_grad`, or else one that is derived."""
    forward, name = step.user, step.op + "_grad"
    assert forward is not None
    floats = [key for key, tensor in step.inputs.items() if DTYPES[tensor.dtype].is_float]
    where = UserOp(forward.file, forward.digest, (), forward.arrays)
    if _member(forward, name) is None:
        floats = [key for key in floats if not step.inputs[key].constant]
        where = replace(where, forward=forward)
    where = replace(where, outputs=tuple(("d" + key, "same") for key in floats))
    return user_op(where, name), where


def _derived_gradient(where: UserOp, forward: UserOp, name: str) -> Op:
    """It takes the forward op's inputs, and then an upstream gradient for each float output."""
    op, reference = (
        user_op(forward, name[: -len("_grad")]),
        reference_of(forward, name[: -len("_grad")]),
    )
    seeded = [out.name for out in op.outputs if DTYPES[out.dtype_for("float32", {})].is_float]
    wrt = tuple(key.removeprefix("d") for key, _ in where.outputs)

    def run(*arrays: Array | None, **attrs: Any) -> tuple[Array, ...]:
        from optest.ops.reference.own import eager

        given = {key: x for key, x in zip(op.input_names, arrays, strict=False) if x is not None}
        leaves, seeds = (
            eager.tensors_of(given, wrt),
            [np.asarray(x) for x in arrays[len(op.inputs) :]],
        )
        with blamed_on(reference):
            copies = {key: leaf.clone() for key, leaf in leaves.items()}
            results = eager.as_given(reference.bound(attrs), copies).in_order(forward, op.name)
            followed = [
                y.value for out, y in zip(op.outputs, results, strict=True) if out.name in seeded
            ]
            return tuple(eager.gradients(followed, seeds, [leaves[key] for key in wrt]))

    by_keyword = any(each.by_keyword for each in op.inputs)
    upstream = (
        Input("d" + key, UPSTREAM, role="upstream", by_keyword=by_keyword) for key in seeded
    )
    return replace(_record(name, run, (*op.inputs, *upstream), where, reference), wrt=wrt)

"""Makes an entry's Python calls on the tensors of one run, and keeps what they return."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

from optest.backends.arrays import NumpyArrays
from optest.backends.files.format.entries import Call, kernel_error
from optest.backends.files.format.fitting import kept_names, passed_names
from optest.backends.files.plan.calls import Launch, Plan
from optest.backends.files.plan.values import Lookup, Number, Pointer, SmallTensor, Struct


class Calls:
    def __init__(self, plan: Plan, arrays: NumpyArrays, tensors: Mapping[str, Any]) -> None:
        self.plan = plan
        self.arrays = arrays
        self.tensors = tensors
        self.named: dict[str, Any] = {}
        """The values that stand before an `=`."""
        self.result: Any = None

    def bound(self, launch: Launch, callee: Any, keywords: Mapping[str, Any]) -> Callable[[], Any]:
        """All that can be is worked out now, so that it is not timed."""
        kept = kept_names(self.plan.entry)
        if (
            not any(each.mentions(kept) for each in launch.call.expressions())
            and callee is not None
        ):
            first = self._first(launch, callee, keywords)
            return partial(self._complete, launch, first)
        return lambda: self._complete(launch, self._first(launch, callee, keywords))

    def _first(self, launch: Launch, callee: Any, keywords: Mapping[str, Any]) -> Any:
        """The call that the name starts. None stands for a callee that an earlier call made."""
        callee = self._value(Lookup(launch.callee)) if callee is None else callee
        function = callee if launch.grid is None else callee[launch.grid]
        call = partial(function, *self._value(launch.arguments), **self._value(dict(keywords)))
        is_kept = not set(launch.call.targets).isdisjoint(kept_names(self.plan.entry))
        if isinstance(callee, type) and (launch.call.calls_its_value or is_kept):
            made: list[Any] = []

            def instance() -> Any:
                made[:] = made or [self._with_parameters(call(), launch.call)]
                return made[0]

            return instance
        return call

    def _complete(self, launch: Launch, first: Callable[[], Any]) -> Any:
        value = first()
        for kind, operand in launch.sequels:
            if kind == "call":
                value = value(*self._value(operand[0]), **self._value(operand[1]))
                continue
            try:
                value = getattr(value, operand) if kind == "attribute" else value[operand]
            except (AttributeError, LookupError, TypeError) as error:
                cause = f"cannot take the {kind} {operand} of what {launch.callee} gave: {error}"
                raise kernel_error(launch.call, cause) from None
        if not launch.call.is_setup:
            self.result = value
            self.named |= _unpacked(launch, value)
            if launch.grid is None and not launch.call.targets:
                self.plan.check_status(launch.callee, value)
        return value

    def _with_parameters(self, instance: Any, call: Call) -> Any:
        """The inputs that no call mentions become a module's parameters and buffers."""
        if self.arrays.name != "torch" or not isinstance(instance, self.arrays.module.nn.Module):
            return instance
        example = self.arrays.example(self.plan.step.dtype)
        instance.to(example.device, example.dtype if example.is_floating_point() else None)
        places = {
            f"{path}.{name}".lstrip(".").replace(".", "_"): (held, name)
            for path, module in instance.named_modules()
            for held in (module._parameters, module._buffers)
            for name in held
        }
        for name in self.tensors.keys() - set(passed_names(self.plan.entry)):
            if self.plan.buffers[name].role != "input":
                continue
            if name not in places:
                known = ", ".join(places) or "none"
                fix = f"it has {known}; pass {name}, or rename it as in `bind: {{gamma: {name}}}`"
                raise kernel_error(call, f"{call.name} has no parameter {name}", fix)
            held, key = places[name]
            if held[key] is not None and held[key].shape != self.tensors[name].shape:
                shapes = list(held[key].shape), list(self.tensors[name].shape)
                cause = "its parameter {} has the shape {}, not {}".format(name, *shapes)
                raise kernel_error(call, f"{call.name} is not made for this test: {cause}")
            held[key] = self.tensors[name]
        return instance

    def _value(self, value: Any) -> Any:
        match value:
            case Pointer(name=name) if name not in self.tensors:
                raise kernel_error(self.plan.entry.at("options"), "pass tensors in `call`")
            case Pointer(name=name, offset=offset, shape=shape):
                tensor = self.tensors[name]
                if offset:
                    return tensor.reshape(-1)[offset:]
                return tensor if tuple(tensor.shape) == shape else tensor.reshape(shape)
            case Struct(fields=fields, names=names):
                return self._value(dict(zip(names, fields, strict=True)) if names else fields)
            case Number(value=number):
                return number
            case SmallTensor(number=number):
                return self.arrays.from_host(number.array())
            case Lookup(name=name):
                return self._looked_up(*name.split("."))
            case Held(value=found):
                return found
            case tuple():
                return tuple(map(self._value, value))
            case dict():
                return {name: self._value(each) for name, each in value.items()}
        return value

    def _looked_up(self, first: str, *rest: str) -> Any:
        if first in self.named:
            return reduce(getattr, rest, self.named[first])
        return reduce(getattr, rest, self.arrays.example(self.plan.scope.names[first].dtype))


class Held:
    """A constant of the source that no expression computes with, so it is passed as it is."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unpacked(launch: Launch, value: Any) -> dict[str, Any]:
    call = launch.call
    if not call.unpacks:
        return dict.fromkeys(call.target_names, value)
    star = next((place for place, name in enumerate(call.targets) if name.startswith("*")), None)
    values = list(value) if isinstance(value, tuple | list) else [value]
    spare = len(values) - len(call.targets)
    if spare != 0 if star is None else spare < -1:
        counted = f"{len(values)} value{'s' * (len(values) != 1)}"
        cause = f"{launch.callee} gave {counted}, for the names {', '.join(call.targets)}"
        raise kernel_error(call, cause)
    if star is not None:
        values[star : star + spare + 1] = [values[star : star + spare + 1]]
    names = (name.lstrip("*") for name in call.targets)
    return {name: each for name, each in zip(names, values, strict=True) if name != "_"}

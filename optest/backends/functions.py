"""`kernels.py`: each function that is named like an op is its kernel."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from optest.backends.arrays import ARRAYS, NumpyArrays
from optest.backends.autograd import ThroughAutograd
from optest.backends.contract import (
    Declaration,
    Inventory,
    Kernel,
    KernelError,
    Request,
    RuledOut,
    not_asked_for,
)
from optest.backends.function_kernel import FunctionKernel as FunctionKernel  # a released name
from optest.backends.spares import with_spares, without_spares
from optest.backends.stepwise import StepwiseBackend
from optest.backends.user_kernel import UserKernel, globals_of
from optest.model.files import import_file, locate
from optest.model.programs import Program, Step
from optest.model.results import KernelId
from optest.model.tolerances import ASSUMPTIONS, PRECISIONS, join_precisions
from optest.ops.first_release import is_released
from optest.syntax.problems import InputError, Problem, error_in_code, suggest

if TYPE_CHECKING:
    from optest.ops.core.record import Op


class FunctionsBackend(StepwiseBackend):
    is_users = True

    def __init__(self, request: Request) -> None:
        self.file = request.target
        try:
            self.members = vars(import_file(self.file))
        except (Exception, SystemExit) as error:
            raise error_in_code(self.file, error) from None
        library = self._choice("ARRAYS", self.members.get("ARRAYS", "numpy"), list(ARRAYS))
        self.arrays = ARRAYS[library](request.device)
        self._for_torch = cache(partial(ARRAYS["torch"], request.device))
        self.declaration = Declaration(
            join_precisions(self._choices("PRECISION", PRECISIONS)),
            assumes=tuple(dict.fromkeys(self._choices("ASSUMES", ASSUMPTIONS))),
        )
        self._signatures: dict[str, inspect.Signature] = {}
        self._fitting_calls: set[object] = set()
        self.takes: list[str] = []
        if "TAKES" in self.members:
            from optest.ops.registry import feature_names

            self.takes = self._choices("TAKES", feature_names())

    def _choices(self, name: str, options: Sequence[str]) -> list[str]:
        given = self.members.get(name, ())
        words = given if isinstance(given, list | tuple | set) else re.split("[+,]", str(given))
        return [self._choice(name, word, options) for word in words]

    def _choice(self, name: str, given: object, options: Sequence[str]) -> str:
        value = str(given).strip().lower()
        if value not in options:
            lines = locate(self.file).read_text(errors="replace").split("\n")
            line = next((n for n, text in enumerate(lines, 1) if text.startswith(name)), 0)
            cause = f"{name} cannot be '{value}'"
            raise InputError(Problem(self.file, line, cause, suggest(value, options)))
        return value

    def environment(self) -> dict[str, Any]:
        return self.arrays.environment()

    def is_spoilt(self) -> bool:
        return self.arrays.is_spoilt()

    def admit(self, program: Program) -> None:
        """Each function says what it takes."""

    def has_kernel(self, op: str) -> bool:
        return bool(self._function(op) or self._module(op))

    def inventory(self, wanted: Sequence[str]) -> Inventory:
        from optest.ops.registry import find_op

        public = (
            name
            for name, member in self.members.items()
            if _is_function(member) and not name.startswith("_")
        )
        ops = {name: op for name in public if (op := find_op(name))}
        # A function that does not fit a later op is a helper which happens to share its name.
        names = [
            op.name for name, op in ops.items() if is_released(name) or self._takes_inputs_of(op)
        ]
        functions = {name: self._function(name) for name in names}
        functions |= {
            n: self._function(n) or getattr(self._module(n), "forward", None) for n in wanted
        }
        lines = {name: self._line_of(each) for name, each in functions.items() if each}
        return Inventory(lines, self.declaration.assumes, tuple(self.takes))

    def _takes_inputs_of(self, op: "Op") -> bool:
        function = self._function(op.name)
        assert function is not None
        try:
            _signature(function).bind_partial(
                *op.input_names, **dict.fromkeys(a.name for a in op.attrs)
            )
        except TypeError:
            return False
        return True

    def _line_of(self, function: Callable[..., Any]) -> int:
        """0 for one that is imported."""
        code = getattr(function, "__code__", None)
        return code.co_firstlineno if code and globals_of(function) is self.members else 0

    def prepare_step(self, step: Step, layout: str) -> Kernel:
        kernel = self._kernel(step, layout)
        return without_spares(kernel, step, kernel.step)

    def with_autograd(self, step: Step, layout: str, program: Program) -> Kernel | None:
        if self._arrays_for(step).name != "torch":
            return None
        kernel = self._kernel(step, layout)
        return ThroughAutograd(kernel, kernel.step, program)

    def _arrays_for(self, step: Step) -> NumpyArrays:
        """Those of a PyTorch reference, unless the file says otherwise or imports only NumPy."""
        if "ARRAYS" in self.members or step.user is None or step.user.arrays != "torch":
            return self.arrays
        modules = (each for each in self.members.values() if isinstance(each, ModuleType))
        imported = {each.__name__.partition(".")[0] for each in modules}
        is_numpy = "numpy" in imported and "torch" not in imported
        return self.arrays if is_numpy else self._for_torch()

    def _module(self, op: str) -> type | None:
        """KernelBench's `ModelNew` comes first, since its file may hold a copy of `Model` too."""
        kinds = (self.members.get(name) for name in (op + "New", op))
        return next((k for k in kinds if isinstance(k, type) and hasattr(k, "forward")), None)

    def _kernel(self, step: Step, layout: str) -> UserKernel:
        arrays, function = self._arrays_for(step), self._function(step.op)
        if step.user and (kind := self._module(step.op)) and not function:
            from optest.backends.modules import ModuleKernel

            kernel: UserKernel = ModuleKernel(kind, step, self._for_torch(), self.members)
            kernel.declaration = replace(self.declaration, kernels=(KernelId(step.op, step.dtype),))
            return kernel
        if function is None:
            raise RuledOut(f"{self.file} has no function {step.op}")
        if (signature := self._signatures.get(step.op)) is None:
            signature = self._signatures[step.op] = _signature(function)
        if step.features and (features := self._unasked(step, signature)):
            raise RuledOut(f"{not_asked_for(features)}; if it does, list that in TAKES")
        whole = self._fitted(with_spares(step, self.takes), function, signature)
        arrays.check(whole.tensors, layout)
        kernel = UserKernel(function, whole, arrays)
        kernel.declaration = replace(self.declaration, kernels=(KernelId(step.op, step.dtype),))
        return kernel

    def _unasked(self, step: Step, signature: inspect.Signature) -> list[str]:
        from optest.ops.core.features import unasked, without
        from optest.ops.registry import record_of

        parameters = signature.parameters
        optional = [without(name) for name, each in parameters.items() if each.default is None]
        return unasked(
            record_of(step), step, [*self.takes, *optional], parameters.keys() - step.outputs.keys()
        )

    def _fitted(
        self, step: Step, function: Callable[..., Any], signature: inspect.Signature
    ) -> Step:
        """With a value for each added part that the function needs and the test does not use."""
        if (call := (step.op, step.order, (*step.inputs,), (*step.attrs,))) in self._fitting_calls:
            return step
        if (misfit := _misfit(step, signature)) is None:
            self._fitting_calls.add(call)
            return step
        from optest.ops.core.features import unused_parts
        from optest.ops.registry import record_of

        if step.user is None:
            names = signature.parameters.keys() - set(step.order or ())
            filled = replace(
                step, attrs={**step.attrs, **unused_parts(record_of(step), step, names)}
            )
            if _misfit(filled, signature) is None:
                return filled
        elif step.user.state:  # a function has no use for what only built the module
            taken = {name: v for name, v in step.attrs.items() if name in signature.parameters}
            if _misfit(slim := replace(step, attrs=taken), signature) is None:
                return slim
        problem = Problem(self.file, self._line_of(function), misfit)
        if step.user is None and not is_released(self._name_of(step.op) or step.op):
            raise RuledOut(f"{problem}; so it is taken for a helper")
        raise KernelError(str(problem))

    def _function(self, op: str) -> Callable[..., Any] | None:
        name = self._name_of(op)
        return None if name is None else cast("Callable[..., Any]", self.members[name])

    def _name_of(self, op: str) -> str | None:
        if _is_function(self.members.get(op)):
            return op
        from optest.ops.registry import find_op

        public = (n for n, member in self.members.items() if _is_function(member) and n[:1] != "_")
        names = [name for name in public if (spelt := find_op(name)) and spelt.name == op]
        return max(names, key=is_released, default=None)


def _is_function(member: object) -> bool:
    return callable(member) and not isinstance(member, type)


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # a built-in with no signature to check
        return inspect.signature(lambda *inputs, **attrs: None)


def _misfit(step: Step, signature: inspect.Signature) -> str | None:
    positional, keywords = step.arguments(list(step.inputs))
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        call = ", ".join([*map(str, positional), *(f"{name}=..." for name in keywords)])
        return f"{step.op} is called as {step.op}({call}), which does not fit: {error}"
    return None

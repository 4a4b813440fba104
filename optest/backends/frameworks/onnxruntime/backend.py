"""ONNX Runtime: a program becomes one model, which its optimiser may fuse."""

import ctypes
import re
from dataclasses import replace
from typing import Any

import numpy as np

from optest.backends.arrays import NumpyArrays, require
from optest.backends.contract import Kernel, Request, Skip
from optest.backends.frameworks.base import FrameworkBackend, Function, seed_of
from optest.backends.stepwise import glue_output
from optest.data.dtypes import DTYPES, Array, DType
from optest.model.programs import Program
from optest.syntax.problems import usage_error

_INSTALL = "ONNX Runtime (pip install onnx onnxruntime)"
_NO_KERNEL = re.compile(
    r"Could not find an implementation for \w+"
    r"|\w+ data type is not supported with \w+"
    r"|assigned to the default CPU EP(?=, but fallback to CPU EP has been explicitly disabled)"
    r"|Failed to find kernel for \w+"
    r"|scale must be greater than 0 if specified"
    r"|Type '[\w()]+' of input parameter \([\w]+\) of operator \(\w+\)(?= in node .* is invalid)"
)
_FATAL_ONLY = 4
_OPTIMISED = "optimised.onnx"


class OnnxRuntimeArrays(NumpyArrays):
    name = "onnxruntime"
    has_strides = False

    def __init__(self, device: str | None = None) -> None:
        self.onnx = require("onnx", _INSTALL)
        self.module = require("onnxruntime", _INSTALL)
        self.module.set_default_logger_severity(_FATAL_ONLY)
        providers = {
            provider.removesuffix("ExecutionProvider").lower(): provider
            for provider in self.module.get_available_providers()
        }
        wanted, _, index = (device or "cpu").lower().replace("gpu", "cuda").partition(":")
        if wanted not in providers:
            fix = f"this build has the providers {', '.join(providers)}"
            raise usage_error(f"ONNX Runtime cannot use the device '{device}'", fix)
        options = {"device_id": index} if index else {}
        if wanted == "cuda":  # it would multiply float32 in TF32
            options["use_tf32"] = "0"
        self.provider = (providers[wanted], options)
        self.dtypes = {
            self.onnx.helper.np_dtype_to_tensor_dtype(dtype.numpy): dtype
            for dtype in DTYPES.values()
        }

    def environment(self) -> dict[str, Any]:
        return {"onnxruntime": self.module.__version__, "device": self.provider[0]}

    def finish(self, result: Any) -> None:
        """A run waits by itself. With no result, a copy to the GPU shows a sticky error."""
        name, options = self.provider
        if result is None and name.startswith(("CUDA", "Tensorrt", "NvTensorRT")):
            index = int(options.get("device_id", 0))
            self.module.OrtValue.ortvalue_from_numpy(np.ones(1, np.float32), "cuda", index).numpy()

    def holds(self, dtype: DType) -> bool:
        """Its 4-bit tensors are packed, and its bridge to NumPy does not make them."""
        return not dtype.is_nibble

    # Tensors cross as bits, since the runtime's bridge to NumPy lacks bfloat16 and fp8.
    def from_host(self, array: Array) -> Any:
        kind = self.onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        bits = array.view(f"u{array.itemsize}")
        return self.module.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, kind)

    def to_host(self, array: Any) -> Array:
        host = np.empty(array.shape(), self.dtypes[array.element_type()].numpy)
        if host.size:
            ctypes.memmove(host.ctypes.data, array.data_ptr(), host.nbytes)
        return host


class OnnxRuntimeBackend(FrameworkBackend):
    arrays: OnnxRuntimeArrays
    compiles = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.arrays = OnnxRuntimeArrays(request.device)
        from optest.backends.frameworks.onnxruntime.kernels import KERNELS, TAKES

        self.kernels, self.takes = KERNELS, TAKES
        self.widened = False

    def lack(self, error: Exception) -> str | None:
        found = _NO_KERNEL.search(str(error))
        return f"onnxruntime has no such kernel: {found[0]}" if found else None

    def prepare(self, program: Program, layout: str) -> Kernel:
        self.widened = False
        kernel = super().prepare(program, layout)
        if self.widened:
            notes = (*kernel.declaration.notes, "ran in float32, between casts that it inserted")
            kernel.declaration = replace(kernel.declaration, notes=notes)
        return kernel

    def build(self, program: Program) -> Function:
        if program.backward:
            raise Skip("onnxruntime has no autodiff")
        model = self._model(program)
        sessions: list[Any] = []
        names = [tensor.name for tensor in program.inputs]
        # A session's random numbers go on from run to run, so only a new one repeats a seed.
        random = seed_of(program) is not None

        def run(*inputs: Any) -> Any:
            if random or not sessions:
                sessions[:] = [self._session(model, program)]
            return sessions[0].run_with_ort_values(None, dict(zip(names, inputs, strict=True)))

        return run

    def _model(self, program: Program) -> bytes:
        from optest.backends.frameworks.onnxruntime.graph import Graph, Value

        graph, names = Graph(), {tensor.key: tensor.name for tensor in program.inputs}
        for step in program.forward:
            operands = [Value(graph, names[t.key], t.shape, t.dtype) for t in step.inputs.values()]
            if step.is_glue:
                source = operands[0].name if operands else graph.constant(glue_output(step, []))
                made = graph.node("Identity", source)
            else:
                positional, keywords = step.arguments(operands)
                made = self.function(step)(*positional, **keywords)
            keys = [tensor.key for tensor in step.outputs.values()]
            names.update(zip(keys, made if isinstance(made, list) else [made], strict=True))
        return graph.model(program.inputs, [(names[t.key], t) for t in program.outputs])

    def _session(self, model: bytes, program: Program) -> Any:
        runtime = self.arrays.module
        options = runtime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if self.arrays.provider[0] != "CPUExecutionProvider":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        narrow = any(tensor.dtype in ("float16", "bfloat16") for tensor in program.inputs)
        if narrow:
            options.optimized_model_filepath = _OPTIMISED
        session = runtime.InferenceSession(
            model,
            options,
            providers=[self.arrays.provider],
            enable_fallback=0,
            # This rewrite drops the node even in training mode.
            disabled_optimizers=["EliminateDropout"],
        )
        if narrow:
            nodes = self.arrays.onnx.load(_OPTIMISED).graph.node
            self.widened = any("InsertedPrecisionFreeCast" in node.name for node in nodes)
        return session

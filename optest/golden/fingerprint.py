"""A digest of all that decides a test's inputs and expected values, and of nothing else."""

import hashlib
import json
from typing import Any

from optest.model.programs import Step
from optest.model.tests import Computed, DataFile, Generated, Made, NamedData, Planned, Test, Values


def fingerprint(test: Test) -> str:
    """Stored goldens depend on this exact form: a change to it makes them all stale."""
    program = test.program
    declaration = {
        "steps": [_step(step) for step in program.forward + program.backward],
        "inputs": [_planned(planned) for planned in test.inputs],
        "expect": [_planned(planned) for planned in test.expected],
        "seed": test.seed,
        "legacy": test.legacy_rng,
        "broadcast": test.layout == "broadcast",
        "refuse": test.must_refuse,
        "conventions": sorted(test.conventions),
    }
    if not program.is_chain:
        steps = program.forward + program.backward
        declaration["wiring"] = [[[n, t.key] for n, t in step.inputs.items()] for step in steps]
        declaration["ends"] = [[t.name, t.key] for t in program.inputs + program.outputs]
    if not test.legacy_rng:  # only there does the written order matter
        declaration["inputs"] = sorted(map(_planned, test.inputs), key=lambda entry: entry[0])
    text = json.dumps(declaration, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _step(step: Step) -> list[Any]:
    outputs = [[tensor.name, tensor.shape, tensor.dtype] for tensor in step.outputs.values()]
    return [step.op, step.attrs, outputs, step.user.digest if step.user else None]


def _planned(planned: Planned) -> list[Any]:
    source: list[Any]
    match planned.source:
        case Generated(generator, parameters):
            source = ["gen", generator, parameters]
        case NamedData(name):
            source = ["data", name]
        case Values(flat):
            source = ["values", flat]
        case DataFile(_, digest, bits, key):
            source = ["bits" if bits else "file", digest, *[key] * (key is not None)]
        case Made(_, digest, function, sizes):
            source = ["make", digest, function, sizes]
        case Computed(expression):
            source = ["expr", expression]
    own = {"range": planned.range, "layout": planned.layout}
    extras = [[key, value] for key, value in own.items() if value]
    return [planned.name, planned.shape, planned.dtype, source, *extras]

"""Saves a red test's tensors, with a case file that replays them."""

import re
from dataclasses import replace
from pathlib import Path

import xxhash

from optest.engine.job.attempt import Attempt
from optest.engine.job.jobs import too_large
from optest.golden.expected import expected_outputs
from optest.judge.guards import same_bits
from optest.model.results import RED, Result
from optest.spec.tensors import given_outputs, layout_of, make_inputs
from optest.spec.writing import save_tensor, tensor_file, write_case
from optest.syntax.problems import CaseError, InputError

_LONGEST_NAME = 100


def dumped(result: Result, attempt: Attempt, root: Path | None) -> Result:
    """The result, saying where its tensors went. Call it before they are released."""
    if root is None or result.status not in RED or too_large(attempt.test, 1):
        return result
    folder = root / _folder_name(attempt.test.local_id, result)
    try:
        return replace(result, dump=str(_save(folder, result, attempt)))
    except (InputError, CaseError, MemoryError, OSError) as error:
        return unsaved(result, folder, error)


def unsaved(result: Result, folder: Path, error: Exception) -> Result:
    blank = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    cause = getattr(error, "strerror", None) or str(error) or blank
    return replace(result, warnings=[*result.warnings, f"not saved in {folder}: {cause}"])


def clear_folder(folder: Path) -> None:
    """Removes an earlier run's outputs, which would pass for this one's."""
    if folder.is_symlink():
        folder.unlink()
    for role in ("actual", "second", "expected"):
        for stale in folder.glob(f"{role}.*.npy"):
            stale.unlink()


def _folder_name(local_id: str, result: Result) -> str:
    """One plain word, whatever the case and the backend are called; the digest keeps it unique."""
    word = re.sub(r"\W+", "-", f"{local_id} {Path(result.backend).name}", flags=re.ASCII)
    digest = xxhash.xxh3_64_hexdigest(ascii((result.id, result.backend)).encode())
    return f"{word.strip('-')[:_LONGEST_NAME]}-{digest[:10]}"


def _save(folder: Path, result: Result, attempt: Attempt) -> Path:
    test, program = attempt.test, attempt.test.program
    arrays = attempt.inputs or make_inputs(test)
    inputs = {tensor.name: array for tensor, array in zip(program.inputs, arrays, strict=True)}
    clear_folder(folder)
    if any(layout_of(p, test.layout) == "broadcast" for p in test.inputs):
        # The case file draws these, and so does not save them.
        for name, array in inputs.items():
            save_tensor(folder / tensor_file("input", name), array)
    else:
        test = replace(test, inputs=tuple(p for p in test.inputs if p.name in inputs))
    description = f"{result.status} in {result.id} on {result.backend}"
    write_case(folder / "case.yaml", test, inputs, description=description)
    saved = {}
    if attempt.runs:
        saved["actual"] = first = attempt.runs[0]
        if len(attempt.runs) > 1 and not all(map(same_bits, first, attempt.runs[1])):
            saved["second"] = attempt.runs[1]
    if result.status in ("fail", "xpass"):
        followed = replace(test, conventions=tuple((result.convention or "").split(", ")))
        saved["expected"] = expected_outputs(followed, arrays, given_outputs(test))
    for role, outputs in saved.items():
        for tensor, output in zip(program.outputs, outputs, strict=False):
            if output is not None:
                save_tensor(folder / tensor_file(role, tensor.name), output)
    return folder / "case.yaml"

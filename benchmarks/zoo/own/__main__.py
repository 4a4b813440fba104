"""Measures exams of own ops on the kernels. The verdict is optest's, without its workers."""

import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import click
import torch
import yaml

from benchmarks.zoo.own.exhibits import Kernel, right_kernels, wrong_kernels
from optest import Test
from optest.judge.verdict import would_pass
from optest.spec.exams.drawing import draw_exam
from optest.spec.exams.fitting import Conditions
from optest.spec.flags import case_from
from optest.spec.tensors import make_inputs

_CASES = Path(__file__).with_name("cases.yaml")


def exam_of(op: str, dtype: str, level: str, seed: int | None, backward: bool) -> list[Test]:
    document = yaml.safe_load(_CASES.read_bytes())
    (keys,) = (each for each in document.pop("cases") if each["op"].endswith(f":{op}"))
    keys = document | keys | {"op": str(_CASES.with_name(keys["op"]))}
    case = case_from(keys | {"backward": backward and keys["backward"]})
    return draw_exam(case, op, dtype, level, seed, Conditions())


def first_reds(kernels: Sequence[Kernel], tests: Sequence[Test]) -> Iterator[tuple[Kernel, Test]]:
    """An exception is no catch."""
    alive = {kernel: kernel.function() for kernel in kernels}
    for test in tests:
        is_backward = bool(test.program.backward)
        tried = [k for k in alive if not k.is_wrong or k.is_gradient_fault == is_backward]
        inputs = make_inputs(test) if tried else []
        for precision in dict.fromkeys(kernel.precision for kernel in tried):
            answers = {}
            for kernel in (each for each in tried if each.precision == precision):
                try:
                    answers[kernel] = kernel.outputs(alive[kernel], test, inputs)
                except (RuntimeError, IndexError):
                    continue
            passed = (
                would_pass(test, inputs, {}, list(answers.values()), precision) if answers else []
            )
            for kernel in (k for k, passes in zip(answers, passed, strict=True) if not passes):
                del alive[kernel]
                yield kernel, test


def reds(kernels: Sequence[Kernel], level: str, seed: int | None) -> Iterator[tuple[Kernel, Test]]:
    for op, dtype in dict.fromkeys((kernel.op, kernel.dtype) for kernel in kernels):
        own = [kernel for kernel in kernels if (kernel.op, kernel.dtype) == (op, dtype)]
        backward = any(kernel.is_gradient_fault or not kernel.is_wrong for kernel in own)
        yield from first_reds(own, exam_of(op, dtype, level, seed, backward))


@click.command()
@click.argument("globs", nargs=-1)
@click.option("--only", type=click.Choice(["wrong", "right"]))
@click.option("--exam", "level", default="standard", show_default=True)
@click.option("--seed", "seeds", type=int, multiple=True, help="For the right kernels.")
def main(globs: Sequence[str], only: str | None, level: str, seeds: Sequence[int]) -> None:
    """Exits with 0 if at least 95% are caught and there is no false alarm."""
    torch.set_num_threads(1)

    def chosen(kernels: Iterator[Kernel], half: str) -> list[Kernel]:
        named = (k for k in kernels if not globs or any(fnmatchcase(k.name, g) for g in globs))
        return list(named) if only in (None, half) else []

    wrong, right = chosen(wrong_kernels(), "wrong"), chosen(right_kernels(), "right")
    caught = dict(reds(wrong, level, None))
    for kernel in (kernel for kernel in wrong if kernel not in caught):
        print(f"missed {kernel.name} in {kernel.dtype} under {kernel.precision}", flush=True)
    flagged = set()
    for seed in seeds or [0]:
        for kernel, test in reds(right, level, seed):
            flagged.add(kernel.name)
            print(
                f"flagged {kernel.name} under {kernel.precision}, seed {seed}: {test.local_id}",
                flush=True,
            )
    print(f"caught {len(caught)} of {len(wrong)} wrong kernels")
    print(f"flagged {len(flagged)} of {len({kernel.name for kernel in right})} right kernels")
    sys.exit(len(caught) < 0.95 * len(wrong) or bool(flagged))


if __name__ == "__main__":
    main()

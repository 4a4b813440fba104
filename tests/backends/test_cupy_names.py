"""Every CuPy name and keyword in the package exists in the installed CuPy. It needs no GPU."""

import ast
import functools
import inspect
import re

import numpy as np
import pytest
from harness import ROOT, needs

pytestmark = needs("cupy")
BACKENDS = ROOT / "optest" / "backends"
UFUNC_KEYWORDS = {"out", "dtype", "casting"}


def keywords_of(function):
    """None where any keyword is taken. Compiled functions spell their signature in the docstring."""
    import cupy

    if isinstance(function, cupy.ufunc):
        return UFUNC_KEYWORDS
    try:
        parameters = inspect.signature(function).parameters.values()
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            return {each.name for each in parameters if each.kind is not each.POSITIONAL_ONLY}
    except ValueError:
        pass
    signatures = re.findall(r"^\s*[\w.]+\((.*)\)", function.__doc__ or "", re.MULTILINE)
    arguments = re.findall(r"^\s+(\w+) \(.*\):", function.__doc__ or "", re.MULTILINE)
    return {*re.findall(r"(\w+)\s*(?:[=,]|$)", ",".join(signatures)), *arguments}


def uses(tree, roots, *, array_methods=False):
    """Each use of a name under one of the roots: its node, its owner and the path from there."""
    import cupy

    for node in ast.walk(tree):
        target = node.func if isinstance(node, ast.Call) else node
        if not isinstance(target, ast.Attribute):
            continue
        text = ast.unparse(target)
        root = next((r for r in roots if re.fullmatch(rf"{re.escape(r)}(\.\w+)+", text)), None)
        if root:
            yield node, roots[root], text.removeprefix(root + ".").split(".")
        elif array_methods and not text.startswith(("math.", "np.", "reduction.")):
            if hasattr(np.ndarray, target.attr):
                yield node, cupy.ndarray, [target.attr]
            elif "default_rng(" in ast.unparse(target.value):
                yield node, cupy.random.Generator, [target.attr]


def missing(found):
    problems = []
    for node, owner, path in found:
        try:
            member = functools.reduce(getattr, path, owner)
        except AttributeError:
            problems.append(f"line {node.lineno}: {'.'.join(path)}")
            continue
        for keyword in getattr(node, "keywords", ()):
            if keyword.arg and keyword.arg not in keywords_of(member):
                problems.append(f"line {node.lineno}: {'.'.join(path)}({keyword.arg}=)")
    return sorted(set(problems))


def of_array_kernels(text):
    import cupy

    return list(uses(ast.parse(text), {"xp": cupy}, array_methods=True))


def test_a_wrong_name_or_keyword_is_noticed():
    text = "xp.nonesuch(x); xp.sum(x, initial=0); xp.add(x, x, where=x); x.max(initial=0); x.ctypes"
    assert missing(of_array_kernels(text)) == [
        "line 1: add(where=)",
        "line 1: ctypes",
        "line 1: max(initial=)",
        "line 1: nonesuch",
        "line 1: sum(initial=)",
    ]


@pytest.mark.parametrize(
    "file",
    [BACKENDS / "builtin_arrays.py", *sorted((BACKENDS / "array_kernels").glob("*.py"))],
    ids=lambda file: file.name,
)
def test_array_kernels(file):
    assert missing(of_array_kernels(file.read_text())) == []


@pytest.mark.parametrize("name", ["cuda/running.py", "cuda/nvrtc.py", "python/driver.py"])
def test_backend_files(name):
    import cupy
    from cupy_backends.cuda.libs import nvrtc

    roots = dict.fromkeys(("cupy", "self.cupy", "self.arrays.module"), cupy)
    roots |= {"copy.data": cupy.cuda.MemoryPointer, "nvrtc": nvrtc, "self.nvrtc": nvrtc}
    if name.startswith("cuda"):
        roots |= {"copy": cupy.ndarray, "kernel": cupy.RawKernel, "self.module": cupy.RawModule}
    tree = ast.parse((BACKENDS / "files" / "drivers" / name).read_text())
    found = list(uses(tree, roots))
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    found += [(c, cupy.RawKernel, ["__call__"]) for c in calls if ast.unparse(c.func) == "kernel"]
    assert found
    assert missing(found) == []


def test_cupy_arrays():
    import cupy

    from optest.backends import arrays, device_clock

    source = inspect.getsource(arrays.CupyArrays) + inspect.getsource(device_clock)
    roots = {"self.module": cupy, "runtime": cupy.cuda.runtime}
    roots |= {"self.start": cupy.cuda.Event, "self.end": cupy.cuda.Event}
    roots |= {"cuda": cupy.cuda, "filler": cupy.cuda.MemoryPointer}
    found = list(uses(ast.parse(source), roots))
    assert len(found) > 10
    assert missing(found) == []


def test_the_guard_for_allocations():
    import cupy

    roots = {"cupy": cupy, "cuda": cupy.cuda, "memory": cupy.cuda.MemoryPointer}
    found = list(uses(ast.parse((BACKENDS / "allocations" / "of_cupy.py").read_text()), roots))
    assert len(found) > 8
    assert missing(found) == []

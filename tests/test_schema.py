"""`optest schema`, and shell completion."""

import json
import subprocess
import sys

import pytest
import yaml
from harness import ROOT, environment, needs
from jsonschema import Draft7Validator

from optest.spec.rules import KNOWN_FILE_KEYS

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@pytest.fixture(scope="module")
def validators(shared_project):
    arguments = {"cases": (), "backend": ("backend",), "known": ("known",)}
    schemas = {k: json.loads(shared_project.optest("schema", *a).out) for k, a in arguments.items()}
    for schema in schemas.values():
        Draft7Validator.check_schema(schema)
    return {kind: Draft7Validator(schema) for kind, schema in schemas.items()}


def test_every_shipped_file_is_valid(validators):
    seen = set()
    for path in [*ROOT.glob("cases/**/*.yaml"), *ROOT.glob("examples/**/*.yaml")]:
        for document in yaml.load_all(path.read_bytes(), LOADER):
            keys = set(document) if isinstance(document, dict) else {"cases"}
            is_known = keys <= set(KNOWN_FILE_KEYS)
            kind = "known" if is_known else "backend" if {"type", "kernels"} & keys else "cases"
            errors = [f"{e.json_path}: {e.message}" for e in validators[kind].iter_errors(document)]
            assert not errors, path
            seen.add(kind)
    assert seen >= {"cases", "backend"}


@pytest.mark.parametrize(
    ("kind", "text", "valid"),
    [
        ("cases", "{op: PReLUGrad, dtype: torch.Half, shape: 1x64, tolerance: {rtol: 1e-5}}", True),
        ("cases", "[{op: [mine.py:f, {dropout: {p: 0.5}}], shapes: [(1, 64), edge]}]", True),
        ("cases", "{op: rellu}", False),
        ("cases", "{cases: [{cases: [{shap: [1]}]}]}", False),
        ("cases", "{dtypes: [float17]}", False),
        ("cases", "{inputs: {x: {gen: gaussian, sigam: 1}}}", False),
        ("cases", "{tolerance: {float16: {rtoll: 0.1}}}", False),
        ("known", "{xfail: [{reason: r, id: [a, b], strict: false}]}", True),
        ("known", "{skip: [{id: a}]}", False),
        ("backend", "{type: c, kernels: [{op: relu, cal: f()}]}", False),
    ],
)
def test_spellings_pass_and_mistakes_do_not(validators, kind, text, valid):
    assert validators[kind].is_valid(yaml.safe_load(text)) is valid


@needs(programs=["bash"])
def test_bash_completes_ops_dtypes_backends_and_paths(project):
    project.write("numerics/k.py", "")
    project.write("numerics/notes.txt", "")
    launcher = "from optest.cli.main import main\nmain()\n"
    project.write("bin/optest", f"#!{sys.executable}\n{launcher}").chmod(0o755)
    lines = ["gen", "run --op relu,softm", "list --dtype bf", "run -b nu", "run ca"]
    script = """
        PATH=$PWD/bin:$PATH
        eval "$(optest completion bash)"
        compopt() { COMPREPLY=("$2"); }
        for line; do
          COMP_WORDS=(optest $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
          _optest_completion optest
          echo "${COMPREPLY[*]}"
        done
        """
    command = ["bash", "-c", script, "bash", *lines]
    offered = subprocess.check_output(command, cwd=project.folder, env=environment(), text=True)
    assert offered.splitlines() == [
        "gen-golden",
        "relu,softmax relu,softmax_cross_entropy relu,softmax_grad",
        "bfloat16",
        "numerics/ numerics/k.py numpy",
        "default",  # bash's own completion of paths
    ]

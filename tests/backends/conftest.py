import json

import pytest
import yaml


def _run_entries(project, top, entries, *arguments, backend="kernels.yaml", **options):
    """Runs each entry on a case of its own, and gives the results by name.

    An entry is YAML text, or a pair of that and more keys for its case. It is for relu unless it
    says otherwise. Each case has its own number of rows, by which `when` picks its entry.
    """
    kernels, cases = [], []
    for rows, (name, entry) in enumerate(entries.items(), 2):
        text, case = entry if isinstance(entry, tuple) else (entry, {})
        kernel = {"op": "relu", **yaml.safe_load(text)}
        shape = case.get("shape", [rows, 37])
        kernels.append({"when": f"x.shape == {shape}", **kernel})
        cases.append({"name": name, "op": kernel["op"], "shape": shape, **case})
    project.write("kernels.yaml", json.dumps({**top, "kernels": kernels}, indent=1))
    project.write("cases.yaml", json.dumps({"cases": cases}))
    finished = project.run("cases.yaml", "-b", backend, "-j", 1, *arguments, **options)
    return {result["name"]: result for result in finished.results}


@pytest.fixture(scope="session")
def run_entries():
    return _run_entries

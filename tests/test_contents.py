"""`--op` passes over files that an earlier run has read, and still selects the same tests."""

import pytest

FILES = {
    "plain": "op: softmax\nshape: [2]\n",
    "alias": "op: SoftMax\nshape: [3]\n",
    "chain": "op: [relu, softmax]\nshape: [4]\n",
    "graph": "graph: {y: softmax(x) + x}\nshape: [5]\n",
    "outer": "shape: [6]\ninclude: ../inner.yaml\n",
    "gradient": "op: softmax\nshape: [7]\nbackward: true\n",
    "exams": "exam: quick\ndtype: float32\nbackward: true\ncases: [{op: softmax}, {op: neg}]\n",
    "mixed": "shape: [9]\ncases: [{op: relu}, {op: softmax}, {op: softmax, backward: true}]\n",
    "shared": "shape: [8]\n",
    **{f"other{n}": "op: relu\ninclude: shared.yaml\n" for n in range(12)},
}


@pytest.fixture
def listing(project):
    for name, text in FILES.items():
        project.write(f"cases/{name}.yaml", text)
    project.write("inner.yaml", "op: tanh\n")
    cache = {"OPTEST_CACHE_DIR": str(project.folder / "cache")}
    return lambda op="softmax": project.optest("list", "--op", op, env=cache)


def files_in(finished):
    return {line.partition(".yaml")[0].removeprefix("cases/") for line in finished.out.split()}


def test_a_later_run_selects_what_the_first_did(project, listing):
    first = listing()
    assert files_in(first) == {"plain", "alias", "chain", "graph", "gradient", "exams", "mixed"}
    assert listing() == listing("SOFT_MAX") == first
    gradients = listing("softmax_grad")
    assert files_in(gradients) == {"gradient", "exams", "mixed"}
    assert set(gradients.out.split()) < set(first.out.split())
    assert "::neg/" in listing("neg").out
    (stored,) = (project.folder / "cache/contents").iterdir()
    stored.write_bytes(stored.read_bytes().replace(b'"softmax"', b'"softmin"'))
    assert listing() == first


def test_an_edit_to_a_file_or_to_what_it_includes_is_seen(project, listing):
    before = files_in(listing())
    project.write("inner.yaml", "op: softmax\n")
    project.write("cases/other3.yaml", FILES["plain"])
    project.write("cases/new.yaml", FILES["plain"])
    assert files_in(listing()) == before | {"outer", "other3", "new"}


def test_a_broken_file_is_reported_every_time(project, listing):
    assert listing().code == 0
    project.write("cases/other3.yaml", "op: sofmax\nshape: [2]\n")
    (project.folder / "inner.yaml").unlink()
    for finished in (listing(), listing()):
        assert finished.code == 2
        assert "unknown op 'sofmax'" in finished.err
        assert "there is no file" in finished.err

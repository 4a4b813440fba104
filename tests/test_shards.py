"""`--shard`, `optest report` and `--last-failed`."""

import json
import math

import pytest
from harness import ROOT, Project

import optest
from optest.report.json_reading import read_report
from optest.report.json_report import render_json
from optest.tools.shards import Share, estimated_cost

SAMPLE = ROOT / "tests/samples/report-1.json"
KERNELS = "def relu(x): return x.clip(0) + (float('nan') if x.size == 2 else 0)\n"


def write_suite(project):
    project.write("cases/a.yaml", "op: relu\nshapes: [[1], [2], [300]]\n")
    project.write("cases/b.yaml", "op: tanh\nshapes: [[1]]\n")
    project.write("k.py", KERNELS)


@pytest.fixture(scope="module")
def sharded(shared_project):
    write_suite(shared_project)
    for index in (1, 2):
        shared_project.optest(
            "run", "-b", "k.py", "--shard", f"{index}/2", "--json", f"{index}.json"
        )
    return shared_project


def edited(project, source, change):
    document = json.loads((project.folder / source).read_text())
    change(document)
    return project.write("edited.json", json.dumps(document))


def test_shards_are_disjoint_complete_balanced_and_blind_to_order():
    suite = optest.load_cases(ROOT / "cases/linear/matmul.yaml", ROOT / "cases/unary/exp.yaml")
    parts = [Share(suite, index, 5).tests for index in range(1, 6)]
    assert sorted(test.id for part in parts for test in part) == sorted(test.id for test in suite)
    costs = [sum(map(estimated_cost, part)) for part in parts]
    divisible = [cost for cost, part in zip(costs, parts, strict=True) if len(part) > 1]
    assert max(divisible) < 1.05 * min(costs)
    assert Share(suite[::-1], 2, 5).tests == parts[1][::-1]


def test_an_own_op_that_is_tested_in_another_shard_is_no_misspelling(project):
    project.write("own.py", "def relu2(x): return x * 2\n")
    project.write("a.yaml", "{shape: [3], cases: [{op: relu}, {op: 'own.py:relu2'}]}")
    project.write("k.yaml", "{type: python, op: relu2, source: own.py, call: 'relu2(x)'}")
    shards = ["a.yaml", "-b", "k.yaml", "--shard"]
    codes = [project.optest("run", *shards, f"{n}/2", "--json", f"{n}.json").code for n in (1, 2)]
    assert (codes, project.merge("1.json", "2.json").code) == ([5, 0], 0)
    project.write("own.py", "def relu2(x): return x + x\n")
    project.optest("run", *shards, "1/2", "--json", "1.json")
    assert "different suite" in project.merge("1.json", "2.json").err


def test_the_merge_counts_the_tests_of_a_problem(sharded):
    def as_problem(document):
        document["shard"]["problems"] = ["relu"]

    files = [
        edited(sharded, f"{n}.json", as_problem).rename(sharded.folder / f"p{n}") for n in "12"
    ]
    (gap,) = sharded.merge(*files).report["unexamined"]
    assert gap.startswith("only 3 tests of relu ran")


def test_merged_shards_equal_the_whole_run(sharded):
    whole, joined = sharded.run("-b", "k.py"), sharded.merge("2.json", "1.json")
    assert (joined.code, whole.code) == (1, 1)
    assert [r | {"seconds": 0} for r in joined.results] == [
        r | {"seconds": 0} for r in whole.results
    ]
    assert "2 passed, 1 failed, 1 skipped" in joined.out


def test_an_empty_shard_is_green_and_the_limit_on_skips_is_for_all_shards(project):
    write_suite(project)
    chosen = ("-b", "k.py", "-k", "300 or tanh", "--max-skips", 0)
    codes = [
        project.optest("run", *chosen, "--shard", f"{i}/3", "--json", f"{i}.json").code
        for i in (1, 2, 3)
    ]
    assert codes == [0, 5, 0]
    joined = project.merge("1.json", "2.json", "3.json")
    assert (joined.code, joined.statuses) == (1, ["pass", "skip"])
    assert "more than --max-skips 0" in joined.out
    assert project.optest("run", "-k", "nothing", "--shard", "1/2").code == 5


def test_shards_that_make_no_whole_are_errors(sharded):
    sharded.optest("run", "-b", "k.py", "--shard", "2/2", "--seed", 1, "--json", "seeded.json")
    for files, cause in [
        (["1.json"], "missing shard 2/2"),
        (["1.json", "2.json", "1.json"], "shard 1/2 is repeated"),
        (["1.json", "seeded.json"], "seeded.json: shard 2/2 is of a different suite"),
        ([SAMPLE, SAMPLE], "is repeated"),
    ]:
        finished = sharded.merge(*files)
        assert (finished.code, cause in finished.err) == (2, True), finished.err
    assert sharded.optest("run", "--shard", "0/2").code == 2
    assert sharded.optest("run", "--shard", "1/2", "--last-failed").code == 2


def test_runs_stand_side_by_side(sharded):
    other = edited(sharded, SAMPLE, lambda document: document["environment"].update(device="gpu"))
    joined = sharded.merge(SAMPLE, other, "1.json", "2.json")
    assert joined.report["backends"] == ["kernels.py", "kernels.py (device gpu)", "k.py"]
    assert len(joined.report["environment"]["runs"]) == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.update(version=2), "newer"),
        (lambda d: d.pop("results"), "not a report"),
        (lambda d: d["results"].pop(), "does not count its results"),
        (lambda d: d["results"][1].update(status="fine"), 'results[1].status cannot be "fine"'),
        (lambda d: d["results"][0].pop("id"), "results[0] lacks `id`"),
        (lambda d: d["results"][0]["outputs"][0].update(size="4"), "outputs[0].size cannot be"),
        (lambda d: d.update(backends=[]), "does not list"),
    ],
)
def test_a_damaged_report_is_refused(project, change, cause):
    with pytest.raises(optest.InputError, match=r"edited\.json") as refusal:
        read_report(str(edited(project, SAMPLE, change)))
    assert cause in str(refusal.value)


def test_a_cut_off_report_is_refused(project):
    project.write("cut.json", SAMPLE.read_bytes()[:-40])
    finished = project.optest("report", "cut.json", "absent.json")
    assert finished.code == 2
    assert "damaged" in finished.err
    assert "absent.json: cannot be read" in finished.err


def test_a_forgotten_file_name_costs_no_run(sharded):
    finished = sharded.optest("report", "--html", "1.json", SAMPLE)
    assert (finished.code, "1.json: a report would overwrite" in finished.err) == (2, True)


def test_a_report_is_read_back_whole(sharded):
    for name in ("1.json", "2.json"):
        path = sharded.folder / name
        assert render_json(read_report(str(path))) == path.read_bytes()


def test_format_1_stays_readable_with_fields_to_come(project):
    def add_fields(document):
        for place in (document, document["results"][0], document["results"][0]["outputs"][0]):
            place["later"] = {"a": [1]}

    report = read_report(str(edited(project, SAMPLE, add_fields)))
    assert report.summary == {"pass": 1, "fail": 1, "error": 1, "skip": 1}
    assert math.isnan(report.results[1].outputs[0].evidence.worst[0].actual)


def test_last_failed_repeats_the_backend_and_seed_until_the_test_passes(tmp_path):
    project, env = Project(tmp_path / "project"), {"OPTEST_CACHE_DIR": str(tmp_path / "cache")}
    write_suite(project)
    project.run("-b", "k.py", "--seed", 7, env=env)
    project.run("-b", "k.py", "--seed", 7, "-k", "300", env=env)
    again = project.run("--last-failed", env=env)
    assert [r["rerun"] for r in again.results] == [
        "optest run cases/a.yaml::relu/float32/2 -b k.py --seed 7"
    ]
    project.write("k.py", "def relu(x): return x.clip(0)\n")
    assert project.run("--last-failed", "-b", "k.py", env=env).statuses == ["pass"]
    for flags in (["-b", "k.py"], []):
        everything = project.run("--last-failed", *flags, env=env)
        assert [result["backend"] for result in everything.results] == ["k.py"] * 4
        assert "so all were run" in everything.out

"""optest's side of the GPU path, on the pretended devices of `cuda/stand_in/`.

This shows that the Python is sound. What a real driver does with it only `pytest -m gpu` shows.
"""

import json
import struct

import cuda_harness as cuda
import pytest
from harness import kinds, needs

pytestmark = needs("cupy", programs=["c++"])


@pytest.fixture
def stand_in(project):
    return cuda.StandIn(project)


def test_guard_bands_go_to_the_device_and_come_back(project, stand_in):
    finished = cuda.run_sample(project, "fault_cases.yaml", "faults.yaml", env=stand_in.env)
    cuda.check_faults_that_bands_show(finished)
    assert kinds(finished.one("read_past_end")) == ["mismatch"]


def test_a_sticky_error_costs_one_test_and_its_worker(project, stand_in):
    arguments = ["--device", "cuda:1", "-k", "not misaligned"]
    finished = cuda.run_sample(project, "cases.yaml", "styles.yaml", *arguments, env=stand_in.env)
    assert finished.one("large_block")["message"] == "CUDA: invalid configuration argument"
    assert finished.one("trap")["message"] == "CUDA: unspecified launch failure"
    assert finished.statuses.count("pass") == 6
    assert stand_in.events("device") == [{"device": 1}] * 3, "one more tries a red test alone"
    assert [event for event in stand_in.events("allocated") if event["size"] == 16], "the list"


def test_workers_take_the_gpus_in_turn(project, stand_in):
    project.write("cases/a.yaml", "{op: tanh, shapes: [[1], [2], [3], [4]]}")
    project.run("-b", cuda.EXAMPLE, "-j", "2", env=stand_in.env | {"STAND_IN_MEET": "1"})
    assert sorted(event["device"] for event in stand_in.events("device")) == [0, 1]


@needs("nvidia")
def test_bench_times_work_on_any_stream_with_a_cold_cache(project, stand_in):
    project.write(
        "cases/a.yaml",
        "{op: relu, shape: [4], expect: {y: [0, 0, 0, 0]}, inputs: {x: [0, 0, 0, 0]}}",
    )
    project.write("a.cu", "__global__ void relu(float* x, float* y) {}")
    project.write(
        "a.yaml",
        "{type: cuda, op: relu, source: a.cu, grid: 1, block: 1, zero: y, call: 'relu(x, y)'}",
    )
    env = stand_in.env | cuda.WITHOUT_NVCC
    project.optest("bench", "-b", "a.yaml", "--time", "0", "--json", "a.json", env=env)
    (entry,) = json.loads((project.folder / "a.json").read_text())["benchmarks"]
    assert (entry["timing"]["clock"], entry["timing"]["median"]) == ("device", 1)
    flushes = stand_in.events("flushed")
    assert flushes == [{"flushed": 100}] * len(flushes)
    assert len(flushes) >= entry["timing"]["samples"] * entry["timing"]["launches_per_sample"]


@needs("nvidia")
def test_without_nvcc_cupy_is_given_a_cubin_and_each_arguments_bytes(project, stand_in):
    chosen = ["-k", "struct or large_shared or half or wrong_scalar or refused"]
    env = stand_in.env | cuda.WITHOUT_NVCC
    finished = cuda.run_sample(project, "cases.yaml", "styles.yaml", *chosen, env=env)
    cuda.check_misfits(finished)
    assert "a host launcher needs nvcc" in finished.one("refused")["message"]
    by_struct, staged, halves = stand_in.events("kernel")[::2]
    assert (by_struct["kernel"], halves["kernel"]) == ("_Z9by_struct3Job", "halves")
    assert (staged["grid"], staged["block"], staged["shared"]) == ([1, 1, 1], [64, 1, 1], 65536)
    assert halves["arguments"][2:] == ["04000000", "0000"]
    *pointers, spare, count = struct.unpack("PPbq", bytes.fromhex(*by_struct["arguments"]))
    assert (spare, count) == (7, 1)
    for pointer, memory in zip(pointers, stand_in.events("allocated"), strict=False):
        assert memory["allocated"] < pointer < memory["allocated"] + memory["size"]

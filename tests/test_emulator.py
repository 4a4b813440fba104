"""The CUDA emulator, built by the real C++ compiler and loaded into this process."""

import ctypes
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from optest.backends.emulation import Device, Emulator, EmulatorBuildError, NotEmulated

KERNELS = Path(__file__).parent / "emulator"
COMPILER = shlex.split(os.environ.get("CXX", "c++"))
ANY_POINTER = "struct Any { void* p; template <class T> operator T*() { return (T*)p; } };\n"

pytestmark = pytest.mark.skipif(not shutil.which(COMPILER[0]), reason="needs a C++ compiler")
every_order = pytest.mark.parametrize("order", [0, 1, 2])


class Built:
    """A source whose `run_*(x, y, n)` launchers can be called."""

    def __init__(self, source, folder, flags=()):
        epilogue = ANY_POINTER + "\n".join(
            f'extern "C" void call_{name}(Any x, Any y, int n) {{ run_{name}(x, y, n); }}'
            for name in re.findall(r"^void run_(\w+)\(", source.read_text(), re.MULTILINE)
        )
        self.emulator = Emulator(COMPILER, flags)
        exported = f"#pragma GCC visibility push(default)\n{epilogue}\n#pragma GCC visibility pop"
        text = f'#include "{source}"\n{exported}\n'
        folder.mkdir(exist_ok=True)
        self.path = folder / "kernels.so"
        self.emulator.build([self.emulator.translate(text)], self.path)
        self.library = ctypes.CDLL(str(self.path))
        self.device = Device(self.library)

    def attempt(self, name, x, y, n, order):
        self.device.set_order(order)
        pointers = [ctypes.c_void_p(None if each is None else each.ctypes.data) for each in (x, y)]
        getattr(self.library, f"call_{name}")(*pointers, n)
        return self.device.take_error()

    def run(self, name, shape, dtype, x=None, n=0, order=0):
        y = np.zeros(shape, dtype)
        assert self.attempt(name, x, y, n, order) is None
        return y


def built_fixture(name):
    def build(tmp_path_factory):
        return Built(KERNELS / f"{name}.cu", tmp_path_factory.mktemp(name))

    return pytest.fixture(build, scope="module", name=name)


_blocks, _narrow, _faults = map(built_fixture, ["blocks", "narrow", "faults"])


def whole_numbers(shape, dtype):
    return np.random.default_rng(0).integers(-9, 10, shape).astype(dtype)


def line_blamed(error, message):
    found = re.search(rf"faults\.cu:(\d+): .*{message}", error or "")
    assert found, error
    return (KERNELS / "faults.cu").read_text().splitlines()[int(found[1]) - 1]


def written(folder, text, name="kernel.cu"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("name", ["blocks", "narrow", "faults"])
def test_the_kernels_here_are_real_cuda(name, tmp_path):
    command = ["nvcc", "-arch=sm_80", "-ptx", "-o", tmp_path / "out.ptx", KERNELS / f"{name}.cu"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@every_order
def test_each_thread_of_a_3d_grid_runs_once(blocks, order):
    y = blocks.run("indices", (2, 3, 4, 3, 3, 5, 2), np.int32, n=4, order=order)
    bz, by, bx, tz, ty, tx = np.indices(y.shape[:-1])
    assert_array_equal(y[..., 0], 1 + bx + 10 * by + 100 * bz)
    assert_array_equal(y[..., 1], 1 + tx + 10 * ty + 100 * tz)


def test_orders_are_ascending_descending_and_shuffled_by_seed(blocks):
    def arrival(order):
        return blocks.run("arrival", 480, np.int32, np.zeros(1, np.int32), 480, order).tolist()

    assert arrival(0) == list(range(480))
    assert arrival(1) == arrival(0)[::-1]
    assert sorted(arrival(2)) == arrival(0) != arrival(2)
    assert arrival(2) == arrival(2) != arrival(3)


def test_launches_as_people_write_them(blocks):
    assert blocks.run("launch_styles", 7, np.int32, n=4).tolist() == [2, 10, 12, 6, 8, 7, 15]


@every_order
@pytest.mark.parametrize(("name", "dtype"), [("row_sums", "f4"), ("row_sums_double", "f8")])
def test_templated_reduction_from_a_header(blocks, name, dtype, order):
    x = whole_numbers((3, 1500), dtype)
    assert_array_equal(blocks.run(name, 3, dtype, x, 1500, order), x.sum(axis=1))


@every_order
def test_tiled_matmul(blocks, order):
    x = whole_numbers((37, 37), np.float32)
    assert_array_equal(blocks.run("square", x.shape, x.dtype, x, 37, order), x @ x)


@pytest.mark.parametrize(("order", "poison"), [(0, 0xFF), (1, 0x7B), (2, 0xFB)])
def test_shared_memory_starts_each_block_as_poison(blocks, order, poison):
    assert set(blocks.run("leftovers", 3 * 16, np.uint8, n=3, order=order)) == {poison}


@every_order
def test_barriers_count_only_threads_that_have_not_exited(blocks, order):
    assert blocks.run("counts", (70, 5), np.int32, n=70, order=order).tolist() == 70 * [
        [24, 1, 0, 1, 0]
    ]


@every_order
@pytest.mark.parametrize("width", [32, 8])
def test_shuffles(blocks, width, order):
    y = blocks.run("shuffles", (64, 4), np.int64, n=width, order=order) - (1 << 40)
    thread = np.arange(64)
    start, place = thread // width * width, thread % width
    assert_array_equal(y[:, 0], start + 3)
    assert_array_equal(y[:, 1], np.where(place >= 3, thread - 3, thread))
    assert_array_equal(y[:, 2], np.where(place + 3 < width, thread + 3, thread))
    assert_array_equal(y[:, 3], np.where(thread ^ 9 < start + width, thread ^ 9, thread))


@every_order
def test_votes_masks_and_divergence(blocks, order):
    y = blocks.run("votes", (28, 9), np.int32, order=order)
    for lane, row in enumerate(y.tolist()):
        total = sum(range(16) if lane < 16 else range(16, 28))
        assert row[:5] == [0x0AAAAAAA, 5, total, -24, 0xF << lane // 4 * 4]
        assert row[5:7] == [0b11111 * (lane < 5), 0x0FFFFFFF]
        assert row[7:] == ([lane // 4, 9] if lane % 4 == 1 else [0, 0])


@every_order
def test_cooperative_groups(blocks, order):
    x = whole_numbers((2, 8, 8), np.int32)
    y = blocks.run("groups", (*x.shape, 3), np.int32, x, x.size, order)
    assert_array_equal(y[..., 0].ravel(), x.sum(axis=2)[:, ::-1].repeat(8))
    assert_array_equal(y[..., 1], x.cumsum(axis=2) - x)
    assert_array_equal(y[..., 2].ravel(), x.reshape(4, 32).max(axis=1).repeat(32))


@every_order
def test_atomics(blocks, order):
    y = blocks.run("atomics", 8, np.int32, n=150, order=order)
    squares = np.bitwise_xor.reduce(np.arange(150) ** 2)
    assert y[:7].tolist() == [-sum(range(150)), -149, 149, 31, squares, 150 % 7, -150 % 7]
    assert y.view(np.float32)[7] == 149


@every_order
def test_a_warp_may_spin_on_an_atomic_that_another_sets(blocks, order):
    assert blocks.run("relay", 1, np.int32, order=order) == 1234


def test_host_api_symbols_and_opted_in_shared_memory(blocks):
    x = whole_numbers(2000, np.float32)
    assert_array_equal(blocks.run("host_api", 2000, np.float32, x, 2000), 2 * x + 1)


def test_math_functions(blocks):
    def expected(a):
        turns, far = (mpmath.mpf(float(np.float32(k) * np.float32(a))) for k in (7, 30))
        return [
            *(mpmath.exp(a), a**-0.5, mpmath.erfinv(a), mpmath.exp(far**2) * mpmath.erfc(far)),
            *(mpmath.ncdf(a), 2**0.5 * mpmath.erfinv(2 * a - 1)),
            *(mpmath.sinpi(turns), mpmath.cospi(turns), a**1.5, 1 / a),
            *(np.clip(3 * a - 1, 0, 1), a),
        ]

    x = np.float32([0.001, 0.1, 0.25, 0.4, 0.5, 0.6, 0.9, 0.99999])
    y = blocks.run("special", (8, 12), np.float32, x, 8)
    assert_allclose(y, np.float64([expected(a) for a in x.tolist()]), rtol=1e-6, atol=1e-15)


def test_integer_and_rounding_intrinsics(blocks):
    assert blocks.run("integers", 14, np.int32, np.float32([1])).tolist() == [
        *(2, -1, 2**31 - 1, 0, 32, 4, 0x60000000, 0x11335577, 11, 1, 3),
        *(0x3F800001, 0x3F7FFFFF, 2),
    ]


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
@np.errstate(all="ignore")
def test_conversion_of_every_value_and_around_every_midpoint(narrow, name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    bits = f"u{dtype.itemsize}"
    every = np.arange(256**dtype.itemsize).astype(bits).view(dtype)
    wide = every.astype(np.float32)
    assert_array_equal(narrow.run(f"from_{name}", every.size, "f4", every, every.size), wide)

    finite = np.unique(wide[np.isfinite(wide)]).astype(np.float64)
    finite = np.append(finite, 2 * finite[-1] - finite[-2])
    middle = ((finite[1:] + finite[:-1]) / 2).astype(np.float32)
    near = [np.nextafter(middle, np.float32(side)) for side in (-np.inf, np.inf)]
    x = np.concatenate([wide[~np.isnan(wide)], middle, *near, np.float32([1e-45, 3.4e38])])
    # CUDA's 8-bit types saturate.
    limit = np.float32(finite[-2] if dtype.itemsize == 1 else np.inf)
    expected = np.clip(x, -limit, limit).astype(dtype).view(bits)
    assert_array_equal(narrow.run(f"to_{name}", x.size, bits, x, x.size), expected)
    assert np.isnan(narrow.run(f"to_{name}", 1, dtype, np.float32([np.nan]), 1).astype("f4"))


def test_directed_rounding_to_half(narrow):
    x = np.float32([2049, -2051, 1e6, -1e-30, 2, np.inf])
    assert narrow.run("directed", (6, 3), np.float16, x, 6).tolist() == [
        [2048, 2050, 2048],
        [-2052, -2050, -2050],
        [65504, np.inf, 65504],
        [-(2**-24), 0, 0],
        [2, 2, 2],
        [np.inf, np.inf, np.inf],
    ]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_packed_arithmetic(narrow, dtype):
    a = np.random.default_rng(0).normal(size=(512, 2)).astype(dtype)
    b = a[:, ::-1]
    y = narrow.run(f"arithmetic_{a.dtype}", (9, 512, 2), dtype, a, a.size)
    swapped = a[np.arange(512) ^ 1]
    expected = [a + b, a - b, a * b, a / b, np.maximum(a, b), -a, a > b, np.sqrt(abs(a)), swapped]
    assert_array_equal(y.astype("f4"), [each.astype("f4") for each in expected])


def test_fma_rounds_once(narrow):
    # 7 × 37 = 259 is a tie that rounds up to even, unless the tiny addend still counts.
    x = np.array([7, 37, -1e-30], ml_dtypes.bfloat16)
    assert float(narrow.run("fused", 1, x.dtype, x)[0]) == 258


def test_half_atomics_round_at_every_step(narrow):
    assert narrow.run("count", 3, np.float16, n=3000).tolist() == [512, -2048, 2048]


@pytest.mark.parametrize("name", ["no_barrier", "no_barrier_between_warps"])
def test_a_missing_barrier_hides_in_the_first_order_and_shows_in_the_second(faults, name):
    x = np.ones(128, np.float32)
    right = [1] * 64 if name == "no_barrier" else [128]
    first, second = (faults.run(name, len(right), "f4", x, 128, order) for order in (0, 1))
    assert first.tolist() == right
    assert second.tolist() != right


@pytest.mark.parametrize(
    ("form", "culprit", "other"),
    [(0, "*y += 1", "block"), (1, "max(", "thread"), (2, "++", "thread"), (3, "-=", "thread")],
)
def test_an_update_that_needs_an_atomic_is_a_race(faults, form, culprit, other):
    error = faults.attempt("unguarded", None, np.zeros(2, np.float32), form, 0)
    assert culprit in line_blamed(error, f"race: another {other}")


@every_order
def test_updates_ordered_by_barriers_or_locks_are_no_race(blocks, order):
    assert blocks.run("ordered_updates", 3, np.int32, order=order).tolist() == [6, 2020, 0]


def test_a_shuffle_from_an_exited_lane_gives_poison(faults):
    assert np.isnan(faults.run("shuffle_from_exited", 20, "f4", np.ones(20, "f4"), 20)).all()


@every_order
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("empty_grid", r"invalid launch configuration: no dim.*kernel fill, grid 0,1,1"),
        ("large_block", r"invalid launch configuration: .*1024 threads"),
        ("tall_grid", r"invalid launch configuration: a grid"),
        ("over_bounds", r"invalid launch configuration: .*__launch_bounds__"),
        ("large_shared", r"too much shared memory: 65536 dynamic.*cudaFuncSetAttribute"),
        ("static_plus_dynamic", r"too much shared memory: 256 static and 49152 dynamic"),
        ("small_shared", r"write outside dynamic shared memory: at byte 4 of 4 \(kernel sum"),
        ("static_overrun", r"write outside __shared__ copy: at byte 256 of 256"),
        ("malloc_overrun", r"write outside memory from cudaMalloc: at byte 40 of 40"),
    ],
)
def test_bad_launches_and_overruns(faults, name, message, order):
    x, y = np.ones((2, 128), np.float32)
    assert re.match(message, faults.attempt(name, x, y, 128, order) or "")
    assert faults.run("fill", 3, np.float32, n=3).tolist() == [1, 1, 1]


@every_order
@pytest.mark.parametrize(
    ("fault", "culprit", "message"),
    [
        (0, "__syncthreads()", "barrier divergence"),
        (1, "__shfl_down_sync", "deadlock.*waits for lanes 0xffffff00"),
        (2, "__syncwarp", "mask 0x0000ffff leaves it out"),
        (3, "const float4*", "misaligned address.*16-byte alignment is 4 bytes past"),
        (4, "float2*", "misaligned address.*8-byte"),
        (5, "half2*", "misaligned address.*4-byte"),
        (6, "__ldg", "misaligned address.*16-byte"),
        (7, "__trap", r"__trap\(\) was called \(kernel broken, block 0,0,0, thread 3,0,0\)"),
        (8, "assert(", "assertion failed: fault != kAssert.*thread 7,0,0"),
    ],
)
def test_a_kernel_fault_names_its_line_and_stops_later_launches(
    faults, fault, culprit, message, order
):
    x, y = np.zeros((2, 128), np.float32)
    if culprit.endswith("*") and not faults.emulator.checks_alignment:
        pytest.skip("Clang does not check the alignment of a copy")
    assert culprit in line_blamed(faults.attempt("broken", x, y, fault, order), message)
    assert y[100] == 0
    assert faults.run("fill", 40, np.float32, n=40).all()


def test_the_launcher_sees_errors_as_in_cuda(faults):
    y = np.zeros(3, np.int32)
    assert faults.attempt("last_error", None, y, 0, 0)
    assert y.tolist() == [9, 9, 0]


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [("null", -signal.SIGSEGV, ""), ("exit_on_error", 3, "invalid launch configuration")],
)
def test_runs_that_end_the_process(faults, name, status, words, tmp_path):
    script = f"import ctypes, sys; ctypes.CDLL(sys.argv[1]).call_{name}(None, None, 0)"
    command = [sys.executable, "-c", script, faults.path]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == status
    assert words in result.stderr


def test_two_builds_share_nothing_and_the_portable_fibers_work(tmp_path):
    source = written(
        tmp_path,
        """template <class T> __global__ void reverse(T* y) {
  __shared__ T copy[SIZE];
  copy[threadIdx.x] = threadIdx.x;
  __syncthreads();
  y[threadIdx.x] = copy[SIZE - 1 - threadIdx.x];
}
void run_reverse(int*, int* y, int) { reverse<<<1, SIZE>>>(y); }
""",
    )
    for size, flags in [(4, []), (100, ["-DOPTEST_PORTABLE_FIBERS", "-O2"])]:
        built = Built(source, tmp_path / str(size), [f"-DSIZE={size}", *flags])
        assert built.run("reverse", size, np.int32).tolist() == list(range(size))[::-1]


def test_a_compile_error_names_the_users_header_and_line(tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    header = "__global__ void k(int) {}\nvoid f() {\n  k<<<1,\n 1>>>(\n0);\n  misspelt();\n}\n"
    written(folder, header, "launch.cuh")
    with pytest.raises(
        EmulatorBuildError, match=r"mes données/launch\.cuh:6:\d+: error: .*misspelt"
    ):
        Built(written(folder, '#include "launch.cuh"\n'), folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\n#include "gone.cuh"', r"kernel\.cu:2:.*gone\.cuh"),
        ("\nvoid f() { k<<<1, 1>>(); }", r"kernel\.cu:2: error: '<<<' is not followed"),
        ("__global__ void k() {\n", r"kernel\.cu:1: error: '\{' has no matching"),
        ("__shared__ int a = 0;", r"kernel\.cu:1: error: .*initializer"),
    ],
)
def test_broken_source(tmp_path, text, message):
    with pytest.raises(EmulatorBuildError, match=message):
        Emulator(COMPILER).translate(f'#include "{written(tmp_path, text)}"')


def test_a_missing_compiler(tmp_path):
    with pytest.raises(EmulatorBuildError, match="cannot run the C"):
        Emulator([str(tmp_path / "c++")]).translate("")


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ('#define EXIT asm volatile("exit;")\n__global__ void k() { EXIT; }', "inline PTX"),
        ("#include <mma.h>\nusing namespace nvcuda::wmma;", "tensor-core"),
        ("#include <cub/cub.cuh>\nusing Reduce = cub::BlockReduce<float, 64>;", "CUB"),
        ('#include "thrust/sort.h"\nvoid f(int* p) { thrust::sort(p, p); }', "Thrust"),
        ("#include <cublas_v2.h>\ncublasHandle_t handle;", "cuBLAS"),
        ("#include <torch/extension.h>\ntorch::Tensor f();", "PyTorch"),
        ("\n__global__ void k(cudaTextureObject_t) {}", "texture"),
        ("__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }", "from device code"),
    ],
)
def test_what_cannot_be_emulated_is_named(tmp_path, text, feature):
    with pytest.raises(NotEmulated, match=rf"{feature}.*cannot be emulated.*kernel\.cu:2\)"):
        Built(written(tmp_path, text), tmp_path)


def test_a_tile_wider_than_a_warp_is_not_emulated(tmp_path):
    text = """#include <cooperative_groups.h>
using namespace cooperative_groups;
__global__ void k() { tiled_partition<64>(this_thread_block()).sync(); }"""
    with pytest.raises(NotEmulated, match="tiles wider than a warp"):
        Built(written(tmp_path, text), tmp_path)


def test_comments_strings_dead_code_and_unused_headers_are_no_obstacle(tmp_path):
    source = written(
        tmp_path,
        """#include <cub/cub.cuh>
#include <cublas_v2.h>
// asm("exit;") with cub::Sum
#if __CUDA_ARCH__ >= 900
__device__ void f() { asm("exit;"); cublasCreate(0); }
#endif
__device__ __forceinline__ void never_called() { asm volatile("trap;"); }
__device__ const char text[] = "asm(\\"a\\") k<<<1, 1>>>()" R"x( ") cub:: __shared__ )x";
__global__ void k(char* y, int thrust) {
  asm volatile("" : "+r"(thrust) :: "memory");
  y[threadIdx.x] = text[threadIdx.x] + '"' * 1'0 * thrust;
}
void run_text(char*, char* y, int n) { k<<<1, n>>>(y, 0); }
""",
    )
    expected = b'asm("a") k<<<1, 1>>>() ") cub:: __shared__ '
    y = Built(source, tmp_path).run("text", len(expected), np.uint8, n=len(expected))
    assert y.tobytes() == expected

// Launches. The translator turns `k<<<g, b>>>(x)` into `(Launch(g, b), k(x))`, and the body of each
// kernel into a call of run_kernel, so the arguments are evaluated and converted once, as in CUDA.
#pragma once

#include <unwind.h>

namespace optest_cuda {

struct Launch {
  dim3 grid_size, block_size;
  size_t shared_bytes;
  Launch* outer;  // an argument of one launch may make another
  bool reached_kernel = false;
  static inline Launch* pending;

  Launch(dim3 grid_size, dim3 block_size, size_t shared_bytes = 0, cudaStream_t = nullptr)
      : grid_size(grid_size), block_size(block_size), shared_bytes(shared_bytes), outer(pending) {
    pending = this;
  }
  ~Launch() {
    pending = outer;
    if (!reached_kernel) report(cudaErrorInvalidDeviceFunction, "what was launched is not a __global__ function");
  }
};

// The arguments of __launch_bounds__.
constexpr unsigned thread_bound(unsigned threads = 0, unsigned = 0, unsigned = 0) {
  return threads ? threads : kMaxThreads;
}

OPTEST_UNCHECKED inline void lay_out_grid(dim3 blocks, dim3 threads) {
  grid.grid_size = blocks;
  grid.block_size = threads;
  grid.thread_count = threads.x * threads.y * threads.z;
  grid.warp_count = (grid.thread_count + kWarpSize - 1) / kWarpSize;
  for (unsigned id = 0; id < grid.thread_count; id++) {
    grid.threads[id].index = {id % threads.x, id / threads.x % threads.y, id / threads.x / threads.y};
    grid.threads[id].fiber = nullptr;
  }
  grid.blocks = uint64_t(blocks.x) * blocks.y * blocks.z;
  grid.blocks_started = 0;
  grid.random = grid.order;
  // Stepping by a prime larger than any dimension visits every block once.
  grid.block_step = grid.order == 0 ? 1 : grid.order == 1 ? grid.blocks - 1 : 2654435761u;
  grid.block_number = grid.order == 0 ? 0 : grid.order == 1 ? grid.blocks - 1 : random_below(grid.blocks);
  grid.fibers_made = grid.idle_count = 0;
}

__attribute__((noinline, noipa)) OPTEST_UNCHECKED
inline void run_grid(const char* name, unsigned bound, void (*body)(const void*), const void* arguments) {
  if (grid.kernel) fail(cudaErrorNotSupported, "a launch from device code cannot be emulated");
  if (!Launch::pending) {
    report(cudaErrorInvalidConfiguration,
           "kernel %s was called without <<<...>>>; give its entry `grid` and `block`", name);
    return;
  }
  Launch::pending->reached_kernel = true;
  if (errors.sticky) return;
  dim3 blocks = Launch::pending->grid_size, threads = Launch::pending->block_size;
  if (const char* fault = configuration_fault(blocks, threads, bound)) {
    report(cudaErrorInvalidConfiguration,
           "invalid launch configuration: %s (kernel %s, grid %u,%u,%u, block %u,%u,%u)", fault, name,
           blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z);
    return;
  }
  // A templated or overloaded kernel has no way to name its own address, but it is our caller.
  SharedAllowance* allowance =
      shared_allowances ? find_allowance(_Unwind_FindEnclosingFunction(__builtin_return_address(0)))
                        : nullptr;
  size_t wanted = Launch::pending->shared_bytes;
  size_t allowed = allowance ? allowance->bytes : kDefaultSharedBytes;
  if (wanted > allowed) {
    report(cudaErrorInvalidValue,
           "too much shared memory: %zu dynamic bytes, and the limit is %zu unless "
           "cudaFuncSetAttribute raises it (kernel %s)", wanted, allowed, name);
    return;
  }
  if (!map_stacks()) {
    report(cudaErrorMemoryAllocation, "no address space for the threads' stacks (kernel %s)", name);
    return;
  }
  grid.kernel = name;
  grid.launch_time = ++grid.clock;
  grid.body = body;
  grid.arguments = arguments;
  lay_out_grid(blocks, threads);
  begin_shared_memory(wanted, allowance ? kMaxSharedBytes : kDefaultSharedBytes);
  start_block();
  pick_thread();
  grid.running = &grid.host;
  resume(spare_fiber());
  end_shared_memory();
  grid.kernel = nullptr;
}

template <class Body>
__attribute__((always_inline)) inline void run_kernel(const char* name, unsigned bound, const Body& body) {
  auto run_thread = [](const void* original) {
    Body own_arguments = *static_cast<const Body*>(original);
    own_arguments();
  };
  run_grid(name, bound, run_thread, &body);
  __asm__ volatile("");  // no tail call: run_grid looks at its return address
}

template <class... Parameters, size_t... Index>
void call_with(void (*kernel)(Parameters...), void** arguments, std::index_sequence<Index...>) {
  kernel(*static_cast<Parameters*>(arguments[Index])...);
}

[[noreturn]] inline void assertion_failed(const char* condition, const char* file, int line) {
  fail(cudaErrorAssert, "%s:%d: assertion failed: %s", file, line, condition);
}

}  // namespace optest_cuda

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                             void** arguments, size_t shared_bytes = 0, cudaStream_t = nullptr) {
  optest_cuda::Launch launch(blocks, threads, shared_bytes);
  optest_cuda::call_with(kernel, arguments, std::index_sequence_for<Parameters...>());
  return cudaPeekAtLastError();
}

template <class Void, std::enable_if_t<std::is_void_v<Void>, int> = 0>
cudaError_t cudaLaunchKernel(Void*, dim3, dim3, void**, size_t = 0, cudaStream_t = nullptr) {
  static_assert(!std::is_void_v<Void>, "cannot be emulated: cudaLaunchKernel through a void pointer");
  return cudaErrorNotSupported;
}

[[noreturn]] inline void __trap(OPTEST_CALL_SITE) {
  optest_cuda::fail(cudaErrorLaunchFailure, "%s:%d: __trap() was called", site.file, site.line);
}

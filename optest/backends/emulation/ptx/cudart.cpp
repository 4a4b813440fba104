// The CUDA runtime, for host code that nvcc has built. It is compiled against the toolkit's own
// headers, whose structures change between versions, and asks `cudart.py` about all that is PTX.
#include <cuda_runtime_api.h>
#include <setjmp.h>

#include <initializer_list>

#define OPTEST_CALL extern "C" __attribute__((used))
#define OPTEST_OR(value)
#include "../host_api/device_calls.h"
#include "../host_api/memory_calls.h"

// In the order of `Runtime._hooks`. Those that give a bool give false to end the harness's call.
extern "C" const struct {
  void (*add_module)(const void* image);
  void (*add_symbol)(const void* image, const void* host, const char* name);
  bool (*find_variable)(const void* host, void** address, size_t* size);
  bool (*describe)(const void* host, int* shared_bytes, int* threads);
  bool (*launch)(const void* host, const unsigned* sizes, size_t shared_bytes, long allowed_bytes, void** arguments);
  void (*note)(int event, const void* start, size_t bytes, const void* source);
  bool (*call_library)(const char* name);
} optest_hooks;

extern "C" {
jmp_buf optest_way_out;
extern const int optest_capability;
}

namespace optest_cuda {

unsigned order;
inline unsigned current_order() { return order; }
inline int capability() { return optest_capability; }
inline void note(MemoryEvent event, const void* start, size_t bytes, const void* source) {
  optest_hooks.note(event, start, bytes, source);
}

// Past the launcher's own checks, which would often exit the process.
static void go_on_if(bool can) {
  if (!can) longjmp(optest_way_out, 1);
}

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  Configuration* outer;  // an argument of one launch may make another
};
static Configuration* pending;

static cudaError_t find(const void* symbol, void** address, size_t* size) {
  *address = nullptr;
  go_on_if(optest_hooks.find_variable(symbol, address, size));
  return *address ? errors.sticky : errors.last = cudaErrorInvalidSymbol;
}

}  // namespace optest_cuda

using namespace optest_cuda;

OPTEST_CALL void optest_emulation_set_order(unsigned chosen) { order = chosen; }
OPTEST_CALL const char* optest_emulation_take_error() { return take_error(); }
OPTEST_CALL long optest_call_library(const char* name) { return go_on_if(optest_hooks.call_library(name)), 0; }

OPTEST_CALL void** __cudaRegisterFatBinary(void* image) { return optest_hooks.add_module(image), (void**)image; }
OPTEST_CALL void __cudaRegisterFatBinaryEnd(void**) {}
OPTEST_CALL void __cudaUnregisterFatBinary(void**) {}
OPTEST_CALL char __cudaInitModule(void**) { return 1; }
OPTEST_CALL void __cudaRegisterFunction(void** image, const char* host, char*, const char* name) {
  optest_hooks.add_symbol(image, host, name);
}
OPTEST_CALL void __cudaRegisterVar(void** image, char* host, char*, const char* name) { optest_hooks.add_symbol(image, host, name); }
OPTEST_CALL void __cudaRegisterManagedVar(void** image, void** host, char*, const char* name) {
  size_t size;
  optest_hooks.add_symbol(image, host, name);
  optest_hooks.find_variable(host, host, &size);
}

OPTEST_CALL unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream_st*) {
  pending = new Configuration{grid, block, shared_bytes, pending};
  return 0;
}

OPTEST_CALL cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  Configuration* taken = pending;
  if (!taken)
    return report(cudaErrorInvalidConfiguration,
                  "a kernel was called without <<<...>>>; give its entry `grid` and `block`");
  *grid = taken->grid, *block = taken->block, *shared_bytes = taken->shared_bytes, *(void**)stream = nullptr;
  pending = taken->outer;
  delete taken;
  return cudaSuccess;
}

OPTEST_CALL cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t) {
  if (errors.sticky) return errors.sticky;
  const unsigned sizes[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z};
  SharedAllowance* allowance = find_allowance(kernel);
  go_on_if(optest_hooks.launch(kernel, sizes, shared_bytes, allowance ? long(allowance->bytes) : -1, arguments));
  return cudaSuccess;
}

OPTEST_CALL cudaError_t __cudaGetKernel(const void** handle, const void* kernel) { return *handle = kernel, cudaSuccess; }
OPTEST_CALL cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

OPTEST_CALL cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel, void** arguments) {
  for (const cudaLaunchAttribute* each = launch->attrs; each < launch->attrs + launch->numAttrs; each++) {
    auto cluster = each->val.clusterDim;
    if (each->id == cudaLaunchAttributeClusterDimension && cluster.x * cluster.y * cluster.z > 1) optest_call_library("a launch of clusters");
    if (each->id == cudaLaunchAttributeCooperative && each->val.cooperative) optest_call_library("cudaLaunchCooperativeKernel");
  }
  return cudaLaunchKernel(kernel, launch->gridDim, launch->blockDim, arguments, launch->dynamicSmemBytes, launch->stream);
}

OPTEST_CALL cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  int shared_bytes = 0, threads = kMaxThreads;
  go_on_if(optest_hooks.describe(kernel, &shared_bytes, &threads));
  SharedAllowance* allowance = find_allowance(kernel);
  *attributes = {};
  attributes->sharedSizeBytes = shared_bytes, attributes->maxThreadsPerBlock = threads;
  attributes->maxDynamicSharedSizeBytes = allowance ? allowance->bytes : kDefaultSharedBytes - shared_bytes;
  attributes->numRegs = kRegisters / kThreadsPerMultiprocessor;
  attributes->ptxVersion = attributes->binaryVersion = capability();
  return cudaSuccess;
}

OPTEST_CALL cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads, size_t shared_bytes, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

OPTEST_CALL cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  size_t size;
  return find(symbol, address, &size);
}

OPTEST_CALL cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  void* address;
  return find(symbol, &address, size);
}

OPTEST_CALL cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind) {
  void* address;
  size_t size;
  cudaError_t error = find(symbol, &address, &size);
  return error ? error : copy_symbol((char*)address + offset, from, bytes, offset, size);
}

OPTEST_CALL cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind) {
  void* address;
  size_t size;
  cudaError_t error = find(symbol, &address, &size);
  return error ? error : copy_symbol(to, (char*)address + offset, bytes, offset, size);
}

OPTEST_CALL cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpyToSymbol(symbol, from, bytes, offset, kind);
}

OPTEST_CALL cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpyFromSymbol(to, symbol, bytes, offset, kind);
}

OPTEST_CALL cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned) { return *device = host, cudaSuccess; }
OPTEST_CALL cudaError_t cudaHostRegister(void* start, size_t bytes, unsigned) { return note(kAllocatedForHost, start, bytes), cudaSuccess; }
OPTEST_CALL cudaError_t cudaHostUnregister(void* start) { return note(kFreed, start, 0), cudaSuccess; }
OPTEST_CALL cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void* data) { return function(data), cudaSuccess; }
OPTEST_CALL cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
OPTEST_CALL cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
OPTEST_CALL cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) { return *status = cudaStreamCaptureStatusNone, cudaSuccess; }
OPTEST_CALL cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* each : {least, greatest}) if (each) *each = 0;
  return cudaSuccess;
}

// The runtime API's devices, streams, events and kernel attributes. Work is done as it is issued.
#pragma once

struct cudaDeviceProp {
  char name[256] = "optest CPU emulation";
  int major = __CUDA_ARCH__ / 100, minor = __CUDA_ARCH__ / 10 % 10;
  // Few, so that a grid sized by the device is quick and its grid-stride loop really loops.
  int multiProcessorCount = 4;
  int warpSize = optest_cuda::kWarpSize, maxThreadsPerBlock = optest_cuda::kMaxThreads;
  int maxThreadsDim[3] = {1024, 1024, 64}, maxGridSize[3] = {INT_MAX, 65535, 65535};
  int maxThreadsPerMultiProcessor = 2048, maxBlocksPerMultiProcessor = 32;
  int regsPerBlock = 65536, regsPerMultiprocessor = 65536, l2CacheSize = 40 << 20;
  int clockRate = 1410000, memoryClockRate = 1215000, memoryBusWidth = 5120;
  int cooperativeLaunch = 0, integrated = 0, unifiedAddressing = 1, managedMemory = 1;
  size_t sharedMemPerBlock = optest_cuda::kDefaultSharedBytes;
  size_t sharedMemPerBlockOptin = optest_cuda::kMaxSharedBytes;
  size_t sharedMemPerMultiprocessor = optest_cuda::kMaxSharedBytes + 1024;
  size_t totalGlobalMem = size_t(16) << 30, totalConstMem = 64 << 10;
};

#define OPTEST_DEVICE_ATTRIBUTES(X)                                  \
  X(MaxThreadsPerBlock, maxThreadsPerBlock)                          \
  X(MaxBlockDimX, maxThreadsDim[0])                                  \
  X(MaxBlockDimY, maxThreadsDim[1])                                  \
  X(MaxBlockDimZ, maxThreadsDim[2])                                  \
  X(MaxGridDimX, maxGridSize[0])                                     \
  X(MaxGridDimY, maxGridSize[1])                                     \
  X(MaxGridDimZ, maxGridSize[2])                                     \
  X(MaxSharedMemoryPerBlock, sharedMemPerBlock)                      \
  X(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin)            \
  X(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor)    \
  X(TotalConstantMemory, totalConstMem)                              \
  X(WarpSize, warpSize)                                              \
  X(MaxRegistersPerBlock, regsPerBlock)                              \
  X(MaxRegistersPerMultiprocessor, regsPerMultiprocessor)            \
  X(MultiProcessorCount, multiProcessorCount)                        \
  X(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor)        \
  X(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor)          \
  X(ComputeCapabilityMajor, major)                                   \
  X(ComputeCapabilityMinor, minor)                                   \
  X(L2CacheSize, l2CacheSize)                                        \
  X(ClockRate, clockRate)                                            \
  X(MemoryClockRate, memoryClockRate)                                \
  X(GlobalMemoryBusWidth, memoryBusWidth)                            \
  X(CooperativeLaunch, cooperativeLaunch)

#define OPTEST_ATTRIBUTE_NAME(name, field) cudaDevAttr##name,
enum cudaDeviceAttr { OPTEST_DEVICE_ATTRIBUTES(OPTEST_ATTRIBUTE_NAME) };

inline cudaError_t cudaSetDevice(int device) {
  return device ? optest_cuda::report(cudaErrorInvalidDevice, "there is no device %d", device) : cudaSuccess;
}
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }
inline cudaError_t cudaDeviceSynchronize() { return optest_cuda::errors.sticky; }
inline cudaError_t cudaDeviceReset() { return cudaSuccess; }
inline cudaError_t cudaProfilerStart() { return cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return cudaSuccess; }

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  return cudaSetDevice(device);
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp properties;
#define OPTEST_ATTRIBUTE_VALUE(name, field) int(properties.field),
  const int values[] = {OPTEST_DEVICE_ATTRIBUTES(OPTEST_ATTRIBUTE_VALUE)};
  *value = values[attribute];
  return cudaSetDevice(device);
}

inline cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *available = *total = cudaDeviceProp().totalGlobalMem;
  return cudaSuccess;
}

struct CUstream_st {};
typedef cudaStream_t CUstream;
typedef struct CUevent_st { double milliseconds; }* cudaEvent_t;
enum { cudaStreamDefault, cudaStreamNonBlocking };
enum { cudaEventDefault, cudaEventBlockingSync, cudaEventDisableTiming };
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) { return *stream = new CUstream_st, cudaSuccess; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return cudaStreamCreate(stream); }
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) { return cudaStreamCreate(stream); }
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }
inline cudaError_t cudaStreamQuery(cudaStream_t) { return cudaDeviceSynchronize(); }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned = 0) { return cudaDeviceSynchronize(); }

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned = 0) { return *event = new CUevent_st{}, cudaSuccess; }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaDeviceSynchronize(); }
inline cudaError_t cudaEventQuery(cudaEvent_t) { return cudaDeviceSynchronize(); }

inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t = nullptr) {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  event->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
  return cudaDeviceSynchronize();
}

inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  *milliseconds = float(end->milliseconds - start->milliseconds);
  return cudaSuccess;
}

enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaFuncCache {
  cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual
};
enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1, cudaSharedmemCarveoutMaxShared = 100
};

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  using namespace optest_cuda;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (size_t(value) > kMaxSharedBytes)
    return report(cudaErrorInvalidValue,
                  "too much shared memory: cudaFuncSetAttribute asks for %d bytes, and the limit is %zu",
                  value, kMaxSharedBytes);
  if (SharedAllowance* known = find_allowance((const void*)kernel)) known->bytes = value;
  else shared_allowances = new SharedAllowance{(const void*)kernel, size_t(value), shared_allowances};
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel*, cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int threads, size_t shared_bytes) {
  cudaDeviceProp device;
  *blocks = min(min(device.maxBlocksPerMultiProcessor, device.maxThreadsPerMultiProcessor / max(threads, 1)),
                int(device.sharedMemPerMultiprocessor / (shared_bytes + 1024)));
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel kernel,
                                               size_t shared_bytes = 0, int thread_limit = 0) {
  // The kernel's __launch_bounds__ are unknown here, and few are below this.
  *threads = thread_limit ? min(thread_limit, 128) : 128;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, *threads, shared_bytes);
  *blocks *= cudaDeviceProp().multiProcessorCount;
  return cudaSuccess;
}

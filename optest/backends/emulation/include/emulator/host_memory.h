// The runtime API's memory calls. Host and device share one address space.
#pragma once

enum cudaMemcpyKind {
  cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum { cudaHostAllocDefault, cudaHostAllocPortable, cudaHostAllocMapped, cudaMemAttachGlobal = 1 };

namespace optest_cuda {

struct Allocation {
  BandedBuffer buffer;
  Allocation* next;
  void check() const { buffer.check(buffer.capacity, "memory from cudaMalloc", ""); }
};
inline Allocation* allocations;

inline cudaError_t allocate(void** pointer, size_t bytes) {
  *pointer = nullptr;
  if (!bytes) return errors.sticky;
  BandedBuffer buffer{bytes};
  if (bytes > SIZE_MAX / 2 || !buffer.map())
    return report(cudaErrorMemoryAllocation, "cudaMalloc could not get %zu bytes", bytes);
  buffer.fill();
  allocations = new Allocation{buffer, allocations};
  *pointer = buffer.data;
  return errors.sticky;
}

inline cudaError_t copy_symbol(void* to, const void* from, size_t bytes, size_t offset, size_t size) {
  if (offset > size || bytes > size - offset)
    return report(cudaErrorInvalidValue, "a copy of %zu bytes at offset %zu overruns a symbol of %zu",
                  bytes, offset, size);
  memcpy(to, from, bytes);
  return errors.sticky;
}

}  // namespace optest_cuda

#define OPTEST_ALLOCATOR(name, ...)                              \
  template <class T>                                             \
  cudaError_t name(T** pointer, size_t bytes, ##__VA_ARGS__) {   \
    return optest_cuda::allocate((void**)pointer, bytes);        \
  }
OPTEST_ALLOCATOR(cudaMalloc)
OPTEST_ALLOCATOR(cudaMallocAsync, cudaStream_t)
OPTEST_ALLOCATOR(cudaMallocManaged, unsigned = 0)
OPTEST_ALLOCATOR(cudaMallocHost, unsigned = 0)
OPTEST_ALLOCATOR(cudaHostAlloc, unsigned)

template <class T>
cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
  *pitch = optest_cuda::round_up(width, 512);
  return cudaMalloc(pointer, *pitch * height);
}

inline cudaError_t cudaFree(void* pointer) {
  using namespace optest_cuda;
  if (!pointer) return errors.sticky;
  Allocation** link = &allocations;
  while (*link && (*link)->buffer.data != pointer) link = &(*link)->next;
  Allocation* found = *link;
  if (!found) return report(cudaErrorInvalidValue, "cudaFree of memory that is not from cudaMalloc, or is freed");
  found->check();
  found->buffer.unmap();
  *link = found->next;
  delete found;
  return errors.sticky;
}
inline cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return cudaFree(pointer); }
inline cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

inline cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  if (bytes) memmove(to, from, bytes);
  return optest_cuda::errors.sticky;
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                                   cudaMemcpyKind kind = cudaMemcpyDefault, cudaStream_t = nullptr) {
  return cudaMemcpy(to, from, bytes, kind);
}

inline cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                     size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t = nullptr) {
  for (size_t row = 0; row < height; row++)
    cudaMemcpy((char*)to + row * to_pitch, (const char*)from + row * from_pitch, width, kind);
  return optest_cuda::errors.sticky;
}

inline cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  if (bytes) memset(to, byte, bytes);
  return optest_cuda::errors.sticky;
}
inline cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t = nullptr) {
  return cudaMemset(to, byte, bytes);
}

template <class T>
cudaError_t cudaMemcpyToSymbolAsync(T& symbol, const void* from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t = nullptr) {
  return optest_cuda::copy_symbol((char*)&symbol + offset, from, bytes, offset, sizeof symbol);
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, T& symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t = nullptr) {
  return optest_cuda::copy_symbol(to, (char*)&symbol + offset, bytes, offset, sizeof symbol);
}

// Every stream is synchronous.
#define cudaMemcpy2D cudaMemcpy2DAsync
#define cudaMemcpyToSymbol cudaMemcpyToSymbolAsync
#define cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync

template <class T>
cudaError_t cudaGetSymbolAddress(void** address, T& symbol) {
  *address = (void*)&symbol;
  return optest_cuda::errors.sticky;
}

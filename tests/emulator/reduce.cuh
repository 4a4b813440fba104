#pragma once

#define LAUNCH(kernel, blocks, threads, ...) kernel<<<(blocks), (threads)>>>(__VA_ARGS__)

template <class T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int bits = warpSize / 2; bits; bits /= 2) value += __shfl_xor_sync(0xffffffff, value, bits);
  return value;
}

// Needs one T of dynamic shared memory for each warp.
template <class T, bool kBarrier = true>
__device__ T block_sum(T value) {
  extern __shared__ __align__(sizeof(T)) unsigned char bytes[];
  T* __restrict__ partial = reinterpret_cast<T*>(bytes);
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  if (kBarrier) __syncthreads();
  return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : T(0));
}

namespace rows {
template <class T, int kThreads, bool kBarrier = true>
__global__ void __launch_bounds__(kThreads, 1) sum(const T* __restrict__ x, T* __restrict__ y, int n) {
  x += blockIdx.x * n;
  T total = 0;
  for (int i = threadIdx.x; i < n; i += kThreads) total += x[i];
  total = block_sum<T, kBarrier>(total);
  if (threadIdx.x == kThreads - 1) y[blockIdx.x] = total;
}
}  // namespace rows

// A kernel with its own host launcher: one block for each row, with a tree in shared memory.
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace ops {

template <bool kMax>
__device__ float reduce(float value) {
  extern __shared__ float tree[];
  tree[threadIdx.x] = value;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      float other = tree[threadIdx.x + half];
      tree[threadIdx.x] = kMax ? fmaxf(tree[threadIdx.x], other) : tree[threadIdx.x] + other;
    }
  }
  __syncthreads();
  value = tree[0];
  __syncthreads();
  return value;
}

__global__ void softmax_rows(const float* x, float* y, int columns) {
  x += size_t(blockIdx.x) * columns;
  y += size_t(blockIdx.x) * columns;
  float peak = -INFINITY, total = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) peak = fmaxf(peak, x[i]);
  peak = reduce<true>(peak);
  for (int i = threadIdx.x; i < columns; i += blockDim.x) total += expf(x[i] - peak);
  total = reduce<false>(total);
  for (int i = threadIdx.x; i < columns; i += blockDim.x) y[i] = expf(x[i] - peak) / total;
}

cudaError_t softmax(const float* x, float* y, int rows, int columns, cudaStream_t stream) {
  int threads = 32;
  while (threads < std::min(columns, 256)) threads *= 2;
  softmax_rows<<<rows, threads, threads * sizeof(float), stream>>>(x, y, columns);
  cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) std::fprintf(stderr, "softmax: %s\n", cudaGetErrorString(error));
  return error;
}

}  // namespace ops

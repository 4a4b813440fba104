// relu, written in the ways that a call can reach.
#include <cuda_fp16.h>

#include "limit.cuh"

struct Job {
  const float* x;
  float* y;
  char spare;
  long long count;
};

__global__ void by_struct(Job job) {
  for (long long i = threadIdx.x; i < job.count; i += blockDim.x) job.y[i] = fmaxf(job.x[i], LIMIT);
}

__global__ void by_list(const float* x, float* y, const long long* shape) {
  if (threadIdx.x < shape[0] * shape[1]) y[threadIdx.x] = fmaxf(x[threadIdx.x], LIMIT);
}

// The second half of 64 KiB, which a kernel gets only on request.
__global__ void staged(const float* x, float* y, int n) {
  extern __shared__ float stage[];
  if (threadIdx.x < n) stage[8192 + threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  int i = blockDim.x - 1 - threadIdx.x;
  if (i < n) y[i] = fmaxf(stage[8192 + i], LIMIT);
}

extern "C" __global__ void halves(const __half* x, __half* y, int n, __half least) {
  if (threadIdx.x < n) y[threadIdx.x] = __hmax(x[threadIdx.x], least);
}

__global__ void quads(const float4* x, float4* y, int n) {
  if (threadIdx.x >= n) return;
  float4 v = x[threadIdx.x];
  y[threadIdx.x] = {fmaxf(v.x, 0), fmaxf(v.y, 0), fmaxf(v.z, 0), fmaxf(v.w, 0)};
}

__global__ void trapping(float* y) { __trap(); }

#ifndef __CUDACC_RTC__
int refusing(const float*, float*) { return 7; }
#endif

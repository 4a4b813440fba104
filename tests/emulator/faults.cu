// Kernels that nvcc builds but that are wrong. Each run_* is called with (input, output, n).
#include <cuda_fp16.h>

#include <cassert>

#include "reduce.cuh"

__global__ void neighbour(const float* x, float* y) {
  __shared__ float copy[64];
  copy[threadIdx.x] = x[threadIdx.x];
  y[threadIdx.x] = copy[max(int(threadIdx.x) - 1, 0)];
}
void run_no_barrier(const float* x, float* y, int) { neighbour<<<1, 64>>>(x, y); }
void run_no_barrier_between_warps(const float* x, float* y, int n) {
  rows::sum<float, 128, false><<<1, 128, 16>>>(x, y, n);
}

__global__ void early_exit(const float* x, float* y, int n) {
  if (threadIdx.x >= n) return;
  y[threadIdx.x] = warp_sum(x[threadIdx.x]);
}
void run_shuffle_from_exited(const float* x, float* y, int n) { early_exit<<<1, 32>>>(x, y, n); }

template <int kVariant>
__global__ void fill(float* y) { y[threadIdx.x] = 1; }
void run_fill(float*, float* y, int n) { fill<0><<<1, n>>>(y); }
void run_empty_grid(float*, float* y, int) { fill<0><<<0, 32>>>(y); }
void run_large_block(float*, float* y, int) { fill<0><<<1, dim3(64, 32)>>>(y); }
void run_tall_grid(float*, float* y, int) { fill<0><<<dim3(1, 65536), 1>>>(y); }
void run_over_bounds(const float* x, float* y, int n) { rows::sum<float, 128, false><<<1, 256, 32>>>(x, y, n); }
void run_large_shared(float*, float* y, int) {
  cudaFuncSetAttribute(fill<1>, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10);
  fill<0><<<1, 1, 64 << 10>>>(y);
}
void run_static_plus_dynamic(const float* x, float* y, int) { neighbour<<<1, 64, 48 << 10>>>(x, y); }
void run_small_shared(const float* x, float* y, int n) { rows::sum<float, 128><<<1, 128, 4>>>(x, y, n); }
void run_static_overrun(const float* x, float* y, int) { neighbour<<<1, 65>>>(x, y); }
void run_malloc_overrun(float*, float*, int) {
  float* scratch;
  cudaMalloc(&scratch, 10 * sizeof(float));
  fill<0><<<1, 11>>>(scratch);
  cudaFree(scratch);
}
void run_last_error(float*, int* y, int) {
  fill<0><<<0, 32>>>(nullptr);
  y[0] = cudaPeekAtLastError(), y[1] = cudaGetLastError(), y[2] = cudaGetLastError();
}

__global__ void unguarded(int form, float* y) {
  __shared__ int bins[2], total;
  int i = threadIdx.x;
  if (form == 0 && i == 0) *y += 1;
  if (form == 1) y[blockIdx.x] = max(y[blockIdx.x], 1.0f + i % 2);
  if (form == 2) bins[i % 2]++;
  if (form == 3) {
    __syncwarp();
    if (i % 32 == 0) total -= i + 1;
  }
}
void run_unguarded(float*, float* y, int form) { unguarded<<<2, 64>>>(form, y); }

enum Fault { kDivergence, kDeadlock, kMask, kLoad, kStore, kHalf2, kLdg, kTrap, kAssert };
__global__ void broken(Fault fault, float* x, float* y) {
  if (fault == kDivergence) {
    for (int i = threadIdx.x; i < 40; i += 32) __syncthreads();
    __syncthreads();
  }
  if (fault == kDeadlock) {
    if (threadIdx.x < 8) *y = __shfl_down_sync(~0u, *x, 1);
    __syncthreads();
  }
  if (fault == kMask) __syncwarp(0xffff);
  if (fault == kLoad) {
    float4 loaded = *reinterpret_cast<const float4*>(x + 1);
    *y = loaded.x + loaded.w;
  }
  if (fault == kStore) reinterpret_cast<float2*>(y + 1)[threadIdx.x] = make_float2(1, 2);
  if (fault == kHalf2) *y = __half22float2(*(half2*)((half*)x + 1)).x;
  if (fault == kLdg) *y = __ldg((int4*)(x + 2)).x;
  if (fault == kTrap && threadIdx.x == 3) __trap();
  assert(fault != kAssert || threadIdx.x != 7);
}
void run_broken(float* x, float* y, int fault) {
  broken<<<1, 32>>>(Fault(fault), x, y);
  fill<0><<<1, 1>>>(y + 100);
}

void run_null(float*, float*, int) { fill<0><<<1, 1>>>(nullptr); }
void run_exit_on_error(float*, float* y, int) {
  fill<0><<<0, 1>>>(y);
  if (cudaGetLastError() != cudaSuccess) exit(3);
}

// A bare kernel: the backend file launches it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T>
__global__ void relu(const T* x, T* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = float(x[i]) < 0 ? T(0.f) : x[i];
}

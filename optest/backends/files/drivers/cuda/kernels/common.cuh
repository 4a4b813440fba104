// What the kernels share. Each is a template over the element type, computes in float and rounds
// once. Each loops over its work, so any grid is right; a block has kThreads threads.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// A tensor can hold more than 2^31 elements.
using Index = long long;

constexpr int kThreads = 256;

template <class Body>
__device__ void for_each_index(Index count, Body body) {
  Index step = Index(gridDim.x) * blockDim.x;
  for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

constexpr int kAxes = 8;

// The sizes of a contiguous tensor, with ones in front.
struct Shape {
  Index sizes[kAxes];

  __device__ Index count() const {
    Index product = 1;
    for (int axis = 0; axis < kAxes; axis++) product *= sizes[axis];
    return product;
  }

  // Where element `i` of `full` lies in this tensor, which is broadcast to it.
  __device__ Index offset_of(Index i, const Shape& full) const {
    Index offset = 0, stride = 1;
    for (int axis = kAxes - 1; axis >= 0 && i > 0; axis--) {
      if (sizes[axis] > 1) offset += i % sizes[axis] * stride;
      stride *= sizes[axis];
      i /= full.sizes[axis];
    }
    return offset;
  }
};

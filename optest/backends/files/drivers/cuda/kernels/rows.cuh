// Reductions. They use no atomics, so a result is the same in every run.
#pragma once

#include "common.cuh"

// The threads that share a row: one for a short row, up to a whole block for a long one.
struct Team {
  int size = 1;

  __device__ explicit Team(Index length) {
    while (size < kThreads && size * 16 < length) size *= 2;
  }

  __device__ int rank() const { return threadIdx.x % size; }

  // Every thread of the block must call this. Each gets its team's result.
  template <class Combine>
  __device__ float reduce(float value, Combine combine) const {
    for (int distance = min(size, 32) / 2; distance > 0; distance /= 2)
      value = combine(value, __shfl_xor_sync(0xffffffff, value, distance));
    if (size <= 32) return value;

    __shared__ float of_warp[kThreads / 32];
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    int first = (threadIdx.x - rank()) / 32;
    value = of_warp[first];
    for (int warp = 1; warp < size / 32; warp++) value = combine(value, of_warp[first + warp]);
    __syncthreads();  // the next call overwrites of_warp
    return value;
  }

  __device__ float sum(float value) const {
    return reduce(value, [](float a, float b) { return a + b; });
  }

  // Calls body(row, exists). A team past the last row is called too, to take part in `reduce`.
  template <class Body>
  __device__ void for_each_row(Index rows, Body body) const {
    Index teams = kThreads / size;
    for (Index first = blockIdx.x * teams; first < rows; first += gridDim.x * teams) {
      Index row = first + threadIdx.x / size;
      body(row, row < rows);
    }
  }
};

// A long sum is cut into parts, so that even a single one keeps many blocks busy. The parts of all
// sums need `all terms / kPart + sums` floats.
constexpr Index kPart = 4096;

__device__ inline Index parts_of(Index terms) { return (terms + kPart - 1) / kPart; }

// The first pass: adds up term(sum, 0), ..., term(sum, terms - 1) in parts, for each sum.
template <class Term>
__device__ void sum_in_parts(float* parts, Index sums, Index terms, Term term) {
  Index each = parts_of(terms);
  Team team(min(terms, kPart));
  team.for_each_row(sums * each, [&](Index part, bool exists) {
    Index sum = part / each, start = part % each * kPart;
    Index stop = exists ? min(start + kPart, terms) : 0;
    float total = 0;
    for (Index j = start + team.rank(); j < stop; j += team.size) total += term(sum, j);
    total = team.sum(total);
    if (exists && team.rank() == 0) parts[part] = total;
  });
}

// The second pass. A sum of no terms is 0.
template <class T>
__global__ void add_parts(const float* parts, T* out, Index sums, Index terms) {
  Index each = parts_of(terms);
  Team team(each);
  team.for_each_row(sums, [&](Index sum, bool exists) {
    float total = 0;
    for (Index j = team.rank(); exists && j < each; j += team.size) total += parts[sum * each + j];
    total = team.sum(total);
    if (exists && team.rank() == 0) out[sum] = T(total);
  });
}

// The first pass of summing a tensor of the shape `full` down to `kept`. term(i) is its element i.
template <class Term>
__device__ void sum_to_shape(float* parts, const Shape& full, const Shape& kept, Term term) {
  Index sums = kept.count();
  if (sums == 0) return;
  sum_in_parts(parts, sums, full.count() / sums, [&](Index sum, Index j) {
    Index i = 0, stride = 1;
    for (int axis = kAxes - 1; axis >= 0 && (sum > 0 || j > 0); axis--) {
      Index size = full.sizes[axis];
      Index& digits = kept.sizes[axis] == size ? sum : j;
      i += digits % size * stride;
      digits /= size;
      stride *= size;
    }
    return term(i);
  });
}

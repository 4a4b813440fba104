// out = a @ b with broadcasting batches. A block computes a TILE x TILE square of out from slabs of
// a and b in shared memory, and each thread keeps its part of the square in registers.
#include "common.cuh"

#ifndef TILE
#define TILE 64
#endif

constexpr int kSide = 16;  // the block's threads, as a square
constexpr int kOwn = TILE / kSide;
constexpr int kSlab = 16;
static_assert(kSide * kSide == kThreads && TILE % kSide == 0);

template <class T>
__device__ void multiply_tile(const T* a, const T* b, T* out, Index rows, Index depth,
                              Index columns, Index top, Index left) {
  __shared__ float a_slab[TILE][kSlab + 1];  // the spare column avoids bank conflicts
  __shared__ float b_slab[kSlab][TILE];
  int down = threadIdx.x / kSide, across = threadIdx.x % kSide;
  float totals[kOwn][kOwn] = {};

  for (Index start = 0; start < depth; start += kSlab) {
    for (int i = threadIdx.x; i < TILE * kSlab; i += kThreads) {
      Index row = top + i / kSlab, k = start + i % kSlab;
      a_slab[i / kSlab][i % kSlab] = row < rows && k < depth ? float(a[row * depth + k]) : 0;
    }
    for (int i = threadIdx.x; i < kSlab * TILE; i += kThreads) {
      Index k = start + i / TILE, column = left + i % TILE;
      b_slab[i / TILE][i % TILE] = k < depth && column < columns ? float(b[k * columns + column]) : 0;
    }
    __syncthreads();
    if (top + down < rows && left + across < columns)
      for (int k = 0; k < kSlab; k++)
        for (int i = 0; i < kOwn; i++)
          for (int j = 0; j < kOwn; j++)
            totals[i][j] += a_slab[down + i * kSide][k] * b_slab[k][across + j * kSide];
    __syncthreads();
  }

  for (int i = 0; i < kOwn; i++)
    for (int j = 0; j < kOwn; j++) {
      Index row = top + down + i * kSide, column = left + across + j * kSide;
      if (row < rows && column < columns) out[row * columns + column] = T(totals[i][j]);
    }
}

template <class T>
__global__ void __launch_bounds__(kThreads)
matmul(const T* a, const T* b, T* out, Index rows, Index depth, Index columns, Shape a_batch,
       Shape b_batch, Shape batch) {
  Index across = (columns + TILE - 1) / TILE, tiles = (rows + TILE - 1) / TILE * across;
  for (Index job = blockIdx.x; job < batch.count() * tiles; job += gridDim.x) {
    Index matrix = job / tiles, tile = job % tiles;
    multiply_tile(a + a_batch.offset_of(matrix, batch) * rows * depth,
                  b + b_batch.offset_of(matrix, batch) * depth * columns,
                  out + matrix * rows * columns, rows, depth, columns, tile / across * TILE,
                  tile % across * TILE);
  }
}

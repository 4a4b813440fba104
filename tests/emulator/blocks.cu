// Correct kernels. Each run_* is a launcher that the tests call with (input, output, n).
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <math_constants.h>

#include <algorithm>
#include <cassert>

#include "reduce.cuh"

namespace cg = cooperative_groups;

__global__ void indices(int* y) {
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  y += 2 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
  y[0] += 1 + blockIdx.x + 10 * blockIdx.y + 100 * blockIdx.z;
  y[1] += 1 + threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z;
}
void run_indices(int*, int* y, int n) {
  dim3 blocks = {n, 3, 2};
  indices<<<blocks, dim3(5, 3, 3)>>>(y);
}

__global__ void arrival(int* counter, int* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(counter, 1); }
void run_arrival(int* x, int* y, int n) { LAUNCH(arrival, n / 96, 96, x, y); }

struct Pair { int a, b; };
template <class T, int kScale = 1>
__global__ void mark(T* y, Pair pair = {1, 0}, const int* absent = NULL) {
  if (!absent) atomicAdd(y, pair.a * kScale + pair.b);
}
void (*pick(int))(int*, Pair, const int*) { return mark<int>; }
void run_launch_styles(int*, int* y, int n) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  void (*table[])(int*, Pair, const int*) = {mark<int, 2>};
  mark<<<1, 2>>>(y++);
  ::mark<int, (8 >> 1)><<<n >> 1, std::max<int>(1, n > 3), sizeof(Pair), stream>>>(y++, {1, 1}, NULL);
  mark<int, 1 << 2> << <1, 3 >> > (y++);
  if (n < 0) mark<<<1, 1>>>(y); else if (n) (*table[0])<<<1, 1>>>(y++, {3, 0}, 0);
  table[0]<<<1,
             1>>>(y++, {4, 0}, 0);
  pick(0)<<<1, 7>>>(y++, {1, 0}, 0);
  Pair pair = {5, 0};
  const int* absent = nullptr;
  void* arguments[] = {&y, &pair, &absent};
  cudaLaunchKernel(pick(0), 1, 3, arguments, 0, stream);
  cudaStreamDestroy(stream);
}

void run_row_sums(const float* x, float* y, int n) {
  rows::sum<float, 256><<<3, 256, 8 * sizeof(float)>>>(x, y, n);
}
void run_row_sums_double(const double* x, double* y, int n) {
  rows::sum<double, 1024><<<3, 1024, 32 * sizeof(double)>>>(x, y, n);
}

constexpr int kTile = 16;
extern "C" __global__ void square(const float* a, float* c, int n) {
  __shared__ alignas(16) float left[kTile][kTile + 1], right[kTile][kTile];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * kTile + ty, column = blockIdx.x * kTile + tx;
  auto product = [=](int k) { return left[ty][k] * right[k][tx]; };
  float total = 0;
  for (int start = 0; start < n; start += kTile) {
    left[ty][tx] = row < n && start + tx < n ? __ldg(a + row * n + start + tx) : 0;
    right[ty][tx] = column < n && start + ty < n ? a[(start + ty) * n + column] : 0;
    __syncthreads();
#pragma unroll kTile
    for (int k = 0; k < kTile; k++) total += product(k);
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = total;
}
void run_square(const float* x, float* y, int n) {
  int tiles = (n + kTile - 1) / kTile;
  square<<<dim3(tiles, tiles), dim3(kTile, kTile)>>>(x, y, n);
}

namespace {
__shared__ int at_file_scope[4];
}
extern __shared__ int dynamic[];
extern __shared__ int dynamic[];
__global__ void leftovers(int* y) {
  if (!y) goto done;
  static volatile __shared__ int local;
  __shared__ union { int whole; char bytes[4]; } both;
  y += 4 * blockIdx.x;
  y[0] = local, y[1] = both.whole, y[2] = at_file_scope[3], y[3] = dynamic[1];
  local = both.whole = at_file_scope[3] = dynamic[1] = 1;
done:;
}
void run_leftovers(int*, int* y, int n) { leftovers<<<n, 1, 8>>>(y); }

__global__ void counts(int* y, int n) {
  if (threadIdx.x >= n) return;
  y += 5 * threadIdx.x;
  y[0] = __syncthreads_count(threadIdx.x % 3 == 0);
  y[1] = !!__syncthreads_and(threadIdx.x < n);
  y[2] = !!__syncthreads_and(threadIdx.x != 1);
  y[3] = !!__syncthreads_or(threadIdx.x == 1);
  y[4] = !!__syncthreads_or(0);
}
void run_counts(int*, int* y, int n) { counts<<<1, 128>>>(y, n); }

__global__ void shuffles(long long* y, int width) {
  long long value = (1ll << 40) + threadIdx.x;
  y += 4 * threadIdx.x;
  y[0] = __shfl_sync(~0u, value, 35, width);
  y[1] = __shfl_up_sync(~0u, value, 3, width);
  y[2] = __shfl_down_sync(~0u, value, 3, width);
  y[3] = __shfl_xor_sync(~0u, value, 9, width);
}
void run_shuffles(int*, long long* y, int n) { shuffles<<<1, 64>>>(y, n); }

__global__ void votes(unsigned* y) {
  unsigned lane = threadIdx.x;
  if (lane >= 28) return;
  y += 9 * lane;
  y[0] = __ballot_sync(~0u, lane % 2);
  y[1] = __any_sync(~0u, lane == 5) + 2 * __all_sync(~0u, lane != 5) + 4 * __all_sync(~0u, lane < 28);
  y[2] = __reduce_add_sync(lane < 16 ? 0xffff : 0x0fff0000, lane);
  y[3] = __reduce_min_sync(~0u, 3 - int(lane));
  y[4] = __match_any_sync(~0u, lane / 4);
  if (lane < 5) y[5] = __activemask();
  else y[5] = 0;
  __syncwarp();
  y[6] = __activemask();
  if (lane % 4 == 1) {
    cg::coalesced_group active = cg::coalesced_threads();
    y[7] = active.thread_rank();
    y[8] = active.shfl(lane, 2);
  }
}
void run_votes(int*, unsigned* y, int) { votes<<<1, 32>>>(y); }

__global__ void groups(const int* x, int* y) {
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  __shared__ int totals[8];
  int i = cg::this_grid().thread_rank();
  int total = cg::reduce(tile, x[i], cg::plus<int>());
  if (tile.thread_rank() == 0) totals[tile.meta_group_rank()] = total;
  cg::sync(block);
  y[3 * i] = totals[tile.meta_group_size() - 1 - tile.meta_group_rank()];
  y[3 * i + 1] = cg::exclusive_scan(tile, x[i]);
  y[3 * i + 2] = cg::reduce(cg::tiled_partition<32>(block), x[i], cg::greater<int>{});
}
void run_groups(const int* x, int* y, int n) { groups<<<n / 64, 64>>>(x, y); }

__device__ float atomicMax(float* address, float value) {
  int old = __float_as_int(*address), assumed;
  do {
    assumed = old;
    old = atomicCAS((int*)address, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (old != assumed);
  return __int_as_float(old);
}
__global__ void atomics(int* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicSub(y, i), atomicMin(y + 1, -i), atomicMax(y + 2, i), atomicOr(y + 3, 1 << i % 5);
  atomicXor(y + 4, i * i), atomicInc((unsigned*)y + 5, 6), atomicDec((unsigned*)y + 6, 6);
  atomicMax((float*)y + 7, float(i));
}
void run_atomics(int*, int* y, int n) { atomics<<<n / 50, 50>>>(y); }

__global__ void relay(int* y) {
  __shared__ int turn;
  if (threadIdx.x == 0) turn = 0;
  __syncthreads();
  if (threadIdx.x % 32) return;
  int warp = threadIdx.x / 32;
  while (atomicAdd(&turn, 0) != warp) {}
  *y = *y * 10 + warp + 1;
  __threadfence_block();
  atomicExch(&turn, warp + 1);
}
void run_relay(int*, int* y, int) { relay<<<1, 128>>>(y); }

struct Tally {
  int value;
  __device__ void operator+=(int more) { value += more; }
};
__host__ __device__ constexpr int doubled(int value) {
  int held[1] = {value};
  held[0] *= 2;
  return held[0];
}
__global__ void ordered_updates(int* y) {
  __shared__ int total;
  Tally tallies[1] = {};
  int i = threadIdx.x, *cursor = y;
  if (i == 0) total = 0;
  for (int turn = 0; turn < 64; turn++) {
    turn % 32 ? __syncwarp() : __syncthreads();
    if (i == turn) total += i;
  }
  __syncthreads();
  tallies[0] += std::integral_constant<int, doubled(2)>::value;
  *cursor++;
  *cursor = max(*cursor, total + tallies[0].value);
  if (i == 0) {
    while (atomicCAS(y + 2, 0, 1)) {}
    y[0]++;
    __threadfence();
    atomicExch(y + 2, 0);
  }
}
void run_ordered_updates(int*, int* y, int) {
  for (int launch = 0; launch < 2; launch++) ordered_updates<<<3, 64>>>(y);
}

__constant__ float weights[2];
__device__ int launches;
__device__ __noinline__ float affine(float x) { return weights[0] * x + weights[1]; }
template <int kVariant>
__global__ void staged(const float4* x, float* y, int count) {
  extern __shared__ float4 stage[];
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    stage[5000 + threadIdx.x] = x[i];
    float values[4];
    *reinterpret_cast<float4*>(values) = stage[5000 + threadIdx.x];
    for (float& value : values) value = affine(value);
    reinterpret_cast<float4*>(y)[i] = reinterpret_cast<float4&>(values);
    if (i == 0) launches += 1;
  }
}
void run_host_api(const float* x, float* y, int n) {
  float *device_x, *device_y, host_weights[] = {2, 1};
  int device, processors, launched = 0;
  cudaDeviceProp properties;
  cudaEvent_t done;
  cudaGetDevice(&device);
  cudaGetDeviceProperties(&properties, device);
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
  cudaEventCreate(&done);
  cudaMalloc(&device_x, n * sizeof(float));
  cudaMallocAsync((void**)&device_y, n * sizeof(float), 0);
  cudaMemcpy(device_x, x, n * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights);
  cudaMemcpyToSymbol(launches, &launched, sizeof launched);
  cudaFuncSetAttribute(staged<0>, cudaFuncAttributeMaxDynamicSharedMemorySize, 96 << 10);
  staged<0><<<processors, properties.warpSize, 96 << 10>>>((float4*)device_x, device_y, n / 4);
  cudaEventRecord(done);
  cudaEventSynchronize(done);
  cudaMemcpyFromSymbol(&launched, launches, sizeof launched);
  assert(launched == 1 && cudaGetLastError() == cudaSuccess);
  cudaMemcpyAsync(y, device_y, n * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(device_x), cudaFreeAsync(device_y, 0), cudaEventDestroy(done);
}

__global__ void special(const float* x, float* y) {
  float a = x[threadIdx.x];
  float results[] = {__expf(a), rsqrtf(a), erfinvf(a), erfcxf(30 * a), normcdff(a), normcdfinvf(a),
                     sinpif(7 * a), cospif(7 * a), __powf(a, 1.5f), __fdividef(1, a),
                     __saturatef(3 * a - 1), max(a, CUDART_NAN_F)};
  memcpy(y + 12 * threadIdx.x, results, sizeof results);
}
void run_special(const float* x, float* y, int n) { special<<<1, n>>>(x, y); }

__global__ void integers(const float* x, int* y) {
  int results[] = {__float2int_rn(2.5f), __float2int_rd(-0.5f), __float2int_rz(x[0] * 1e20f),
                   __float2int_ru(CUDART_NAN_F), __clz(0), __ffs(8), (int)__brev(6),
                   (int)__byte_perm(0x33221100, 0x77665544, 0x1357), __dp4a(0x01ff0203, 0x02020202, 1),
                   __vsubss4(0x80017f00, 0x0102ff00) == 0x80ff7f00, (int)__umulhi(1u << 31, 6),
                   __float_as_int(__fadd_ru(x[0], 1e-20f)), __float_as_int(__fadd_rd(x[0], -1e-20f)),
                   (int)min(-1, 2u)};
  memcpy(y, results, sizeof results);
}
void run_integers(const float* x, int* y, int) { integers<<<1, 1>>>(x, y); }

// The float types of 16 and 8 bits. Each run_* is called with (input, output, n).
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

template <class From, class To>
__global__ void convert(const From* x, To* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = static_cast<To>(x[i]);
}
template <class From, class To>
void launch_convert(const From* x, To* y, int n) { convert<<<(n + 255) / 256, 256>>>(x, y, n); }

void run_to_float16(const float* x, half* y, int n) { launch_convert(x, y, n); }
void run_to_bfloat16(const float* x, nv_bfloat16* y, int n) { launch_convert(x, y, n); }
void run_to_float8_e4m3fn(const float* x, __nv_fp8_e4m3* y, int n) { launch_convert(x, y, n); }
void run_to_float8_e5m2(const float* x, __nv_fp8_e5m2* y, int n) { launch_convert(x, y, n); }
void run_from_float16(const half* x, float* y, int n) { launch_convert(x, y, n); }
void run_from_bfloat16(const nv_bfloat16* x, float* y, int n) { launch_convert(x, y, n); }
void run_from_float8_e4m3fn(const __nv_fp8_e4m3* x, float* y, int n) { launch_convert(x, y, n); }
void run_from_float8_e5m2(const __nv_fp8_e5m2* x, float* y, int n) { launch_convert(x, y, n); }

__global__ void directed(const float* x, half* y) {
  float a = x[threadIdx.x];
  y += 3 * threadIdx.x;
  y[0] = __float2half_rd(a), y[1] = __float2half_ru(a), y[2] = __float2half_rz(a);
}
void run_directed(const float* x, half* y, int n) { directed<<<1, n>>>(x, y); }

template <class Two>
__global__ void arithmetic(const Two* x, Two* y) {
  Two a = x[threadIdx.x], b = __lowhigh2highlow(a), c = a;
  c.x -= b.x, c.y = c.y - b.y;
  Two results[] = {a + b, c, __hmul2(a, b), a / b, __hmax2(a, b), -a, __hgt2(a, b), h2sqrt(__habs2(a)),
                   __shfl_xor_sync(~0u, a, 1)};
  for (int i = 0; i < 9; i++) y[i * blockDim.x + threadIdx.x] = results[i];
}
void run_arithmetic_float16(const half2* x, half2* y, int n) { arithmetic<<<1, n / 2>>>(x, y); }
void run_arithmetic_bfloat16(const nv_bfloat162* x, nv_bfloat162* y, int n) { arithmetic<<<1, n / 2>>>(x, y); }

__global__ void fused(const nv_bfloat16* x, nv_bfloat16* y) { *y = __hfma(x[0], x[1], x[2]); }
void run_fused(const nv_bfloat16* x, nv_bfloat16* y, int) { fused<<<1, 1>>>(x, y); }

__global__ void count(half* y) {
  atomicAdd(y + 2, __float2half(1));
  atomicAdd(reinterpret_cast<half2*>(y), __floats2half2_rn(0.25f, -1));
}
void run_count(half*, half* y, int n) { count<<<n / 100, 100>>>(y); }

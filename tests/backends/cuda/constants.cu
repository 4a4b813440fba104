#define BLOCK 32
enum Mode { COPY, RELU };
__constant__ struct { int unused; float floor; } config = {0, -5};
__device__ int count;
int threads = 0;
__global__ void apply(const float *x, float *y, int rows, int cols, Mode mode) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < rows * cols) y[i] = mode == RELU && x[i] < 0 ? 0 : x[i];
}
__global__ void floored(const float *x, float *y) {
  if (threadIdx.x < count) y[threadIdx.x] = x[threadIdx.x] < 0 ? config.floor : x[threadIdx.x];
}
void launch(const float *x, float *y) { floored<<<1, threads>>>(x, y); }

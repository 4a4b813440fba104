// relu and a row sum. The length of x picks the fault, so that one build holds them all.
enum Fault {
  kUnwrittenTail = 301, kWriteBefore, kWriteAfter, kReadPastEnd = 320, kInputOverwritten,
  kOutputAddedTo, kNullDereference, kEndlessLoop, kMissingBarrier, kScratchOverrun
};

__global__ void relu(float* x, float* y, int n, volatile int* nowhere) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n - (n == kUnwrittenTail)) return;
  float value = x[i] < 0 ? 0 : x[i];
  y[i] = n == kOutputAddedTo ? y[i] + value : value;
  if (i != n - 1) return;
  if (n == kWriteBefore) y[-1] = value;
  if (n == kWriteAfter) y[n] = value;
  if (n == kReadPastEnd) y[i] += 0 * x[n];
  if (n == kInputOverwritten) x[i] = 12345;
  if (n == kNullDereference) *nowhere = 1;
  while (n == kEndlessLoop) static_cast<volatile float*>(y)[i] = value;
}

__global__ void sum(const float* x, float* spare, float* y, int n) {
  __shared__ float partial[256];
  float total = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) total += x[i];
  // On a GPU too, the other warps must be late for the missing barrier to matter.
  for (int i = 0; threadIdx.x >= 32 && i < 20; i++) __nanosleep(100000);
  partial[threadIdx.x] = total;
  if (n != kMissingBarrier) __syncthreads();
  if (threadIdx.x > 0) return;
  for (int i = 1; i < blockDim.x; i++) total += partial[i];
  y[0] = spare[n == kScratchOverrun ? 4 : 3] = total;
}

// Dropout. An element's fate depends on the seed and its index alone, not on the grid.
#include "common.cuh"

// The output function of the SplitMix64 generator.
__device__ inline unsigned long long scramble(unsigned long long bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// In [0, 1). The seed is scrambled too, or two seeds could give one stream at an offset.
__device__ inline float uniform(unsigned long long seed, Index i) {
  return (scramble(scramble(seed) + (i + 1) * 0x9e3779b97f4a7c15) >> 40) * 0x1p-24f;
}

template <class T>
__global__ void dropout(const T* x, T* y, bool* mask, Index count, float p,
                        unsigned long long seed) {
  for_each_index(count, [&](Index i) {
    bool kept = uniform(seed, i) >= p;
    mask[i] = kept;
    y[i] = T(kept ? float(x[i]) / (1 - p) : 0);
  });
}

template <class T>
__global__ void dropout_grad(const T* dy, const bool* mask, T* dx, Index count, float p) {
  for_each_index(count, [&](Index i) { dx[i] = T(mask[i] && p < 1 ? float(dy[i]) / (1 - p) : 0); });
}

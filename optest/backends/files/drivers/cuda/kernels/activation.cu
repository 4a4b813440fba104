// Activations and their gradients. Comparisons are written so that a NaN passes through.
#include "rows.cuh"

template <class T>
__global__ void relu(const T* x, T* y, Index count) {
  for_each_index(count, [&](Index i) { y[i] = float(x[i]) < 0 ? T(0.f) : x[i]; });
}

template <class T>
__global__ void relu_grad(const T* x, const T* dy, T* dx, Index count) {
  for_each_index(count, [&](Index i) { dx[i] = float(x[i]) > 0 ? dy[i] : T(0.f); });
}

template <class T>
__global__ void hswish(const T* x, T* y, Index count) {
  for_each_index(count, [&](Index i) {
    float value = x[i];
    y[i] = T(value <= -3 ? 0 : value >= 3 ? value : value * (value + 3) / 6);
  });
}

template <class T>
__global__ void hswish_grad(const T* x, const T* dy, T* dx, Index count) {
  for_each_index(count, [&](Index i) {
    float value = x[i], upstream = dy[i];
    dx[i] = T(value <= -3 ? 0 : value >= 3 ? upstream : upstream * (value / 3 + 0.5f));
  });
}

template <class T>
__global__ void tanh_forward(const T* x, T* y, Index count) {
  for_each_index(count, [&](Index i) { y[i] = T(tanhf(x[i])); });
}

template <class T>
__global__ void tanh_grad(const T* y, const T* dy, T* dx, Index count) {
  for_each_index(count, [&](Index i) {
    float value = y[i];
    dx[i] = T(float(dy[i]) * (1 - value) * (1 + value));  // 1 - y * y cancels near 1
  });
}

// x is (batch, channels, inner). With one slope for all, channels is 1.
template <class T>
__global__ void prelu(const T* x, const T* w, T* y, Index count, Index channels, Index inner) {
  for_each_index(count, [&](Index i) {
    float value = x[i];
    y[i] = T(value >= 0 ? value : value * float(w[i / inner % channels]));
  });
}

// Writes dx, and dw in parts for add_parts.
template <class T>
__global__ void prelu_grad(const T* dy, const T* x, const T* w, T* dx, float* parts, Index count,
                           Index channels, Index inner) {
  if (count == 0) return;
  sum_in_parts(parts, channels, count / channels, [&](Index channel, Index j) {
    Index i = (j / inner * channels + channel) * inner + j % inner;
    float value = x[i], upstream = dy[i];
    dx[i] = T(value >= 0 ? upstream : upstream * float(w[channel]));
    return value >= 0 ? 0 : upstream * value;
  });
}

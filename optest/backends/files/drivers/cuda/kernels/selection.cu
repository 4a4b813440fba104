// maximum and minimum with broadcasting, and their gradients. A tie goes to x.
#include "rows.cuh"

struct Maximum {
  __device__ static bool takes_x(float x, float y) { return x >= y; }
};

struct Minimum {
  __device__ static bool takes_x(float x, float y) { return x <= y; }
};

// Not fmaxf or fminf, which drop a NaN.
template <class Rule, class T>
__global__ void choose(const T* x, const T* y, T* out, Shape x_shape, Shape y_shape, Shape full) {
  Index count = full.count();
  bool alike = x_shape.count() == count && y_shape.count() == count;
  for_each_index(count, [&](Index i) {
    T a = x[alike ? i : x_shape.offset_of(i, full)], b = y[alike ? i : y_shape.offset_of(i, full)];
    out[i] = isnan(float(a)) || Rule::takes_x(a, b) ? a : b;
  });
}

// For x and y of one shape.
template <class Rule, class T>
__global__ void route(const T* x, const T* y, const T* dout, T* dx, T* dy, Index count) {
  for_each_index(count, [&](Index i) {
    bool to_x = Rule::takes_x(x[i], y[i]);
    dx[i] = to_x ? dout[i] : T(0.f);
    dy[i] = to_x ? T(0.f) : dout[i];
  });
}

// With broadcasting, each gradient is a sum. Writes both in parts for add_parts.
template <class Rule, class T>
__global__ void route_sums(const T* x, const T* y, const T* dout, float* x_parts, float* y_parts,
                           Shape x_shape, Shape y_shape, Shape full) {
  auto to_x = [&](Index i) {
    return Rule::takes_x(x[x_shape.offset_of(i, full)], y[y_shape.offset_of(i, full)]);
  };
  sum_to_shape(x_parts, full, x_shape, [&](Index i) { return to_x(i) ? float(dout[i]) : 0; });
  sum_to_shape(y_parts, full, y_shape, [&](Index i) { return to_x(i) ? 0 : float(dout[i]); });
}

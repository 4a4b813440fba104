// The sum over any axes. `kept` is the shape of x with ones in their places.
#include "rows.cuh"

// Writes the sums in parts for add_parts.
template <class T>
__global__ void sum(const T* x, float* parts, Shape full, Shape kept) {
  sum_to_shape(parts, full, kept, [&](Index i) { return float(x[i]); });
}

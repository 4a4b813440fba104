// Softmax and its gradient along any axis. A tensor is (outer, length, inner), so the elements of a
// row lie `inner` apart.
#include "rows.cuh"

// One thread's share of a row.
struct Share {
  Index first, stop, step;

  __device__ Share(const Team& team, Index row, bool exists, Index length, Index inner) {
    Index start = row / inner * length * inner + row % inner;
    first = start + team.rank() * inner;
    stop = exists ? start + length * inner : 0;
    step = team.size * inner;
  }
};

template <class T>
__global__ void softmax(const T* x, T* y, Index count, Index length, Index inner) {
  Team team(length);
  team.for_each_row(count / length, [&](Index row, bool exists) {
    auto [first, stop, step] = Share(team, row, exists, length, inner);

    // fmaxf drops a NaN, but the sum brings it back.
    float peak = __int_as_float(0xff800000);  // -inf
    for (Index i = first; i < stop; i += step) peak = fmaxf(peak, x[i]);
    peak = team.reduce(peak, [](float a, float b) { return fmaxf(a, b); });

    float total = 0;
    for (Index i = first; i < stop; i += step) total += expf(float(x[i]) - peak);
    total = team.sum(total);

    for (Index i = first; i < stop; i += step) y[i] = T(expf(float(x[i]) - peak) / total);
  });
}

template <class T>
__global__ void softmax_grad(const T* y, const T* dy, T* dx, Index count, Index length,
                             Index inner) {
  Team team(length);
  team.for_each_row(count / length, [&](Index row, bool exists) {
    auto [first, stop, step] = Share(team, row, exists, length, inner);
    float dot = 0;
    for (Index i = first; i < stop; i += step) dot += float(y[i]) * float(dy[i]);
    dot = team.sum(dot);
    for (Index i = first; i < stop; i += step) dx[i] = T(float(y[i]) * (float(dy[i]) - dot));
  });
}

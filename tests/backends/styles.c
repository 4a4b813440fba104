#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RELU(n) for (size_t i = 0; i < (size_t)(n); i++) y[i] = x[i] > 0 ? x[i] : 0

static void plain(const float *restrict x, float *restrict y, size_t n) { RELU(n); }
#define AS_MACRO(x, y, n) plain(x, y, n)

inline void untyped(const void *from, void *to, long long n) {
  const float *x = from;
  float *y = to;
  RELU(n);
}

void half_bits(const uint16_t *x, uint16_t *y, unsigned n) {
  for (unsigned i = 0; i < n; i++) y[i] = x[i] & 0x8000 ? 0 : x[i];
}

typedef struct { bool on; double slope; int64_t dims[4]; const float *x; } leaky_params;
typedef struct { int n; float slope; } small_params;

/* One entry point for several styles, so that few builds serve. */
int leaky(const leaky_params *p, small_params small, const int64_t *dims, float *y) {
  if (!p->on || p->dims[1] != dims[1] || (float)p->slope != small.slope) return -22;
  for (int i = 0; i < small.n; i++) y[i] = p->x[i] > 0 ? p->x[i] : p->x[i] * small.slope;
  return 0;
}

void argmax(const float *x, int32_t *y, int rows, int cols) {
  for (int row = 0; row < rows; row++, x += cols) {
    y[row] = 0;
    for (int i = 1; i < cols; i++)
      if (x[i] > x[y[row]]) y[row] = i;
  }
}

void sides(const float *xy, const float *dout, float *dxy, int n) {
  for (int i = 0; i < n; i++) {
    bool first = xy[2 * i] >= xy[2 * i + 1];
    dxy[i] = first ? dout[i] : 0;
    dxy[n + i] = first ? 0 : dout[i];
  }
}

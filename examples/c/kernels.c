#include <math.h>
#include <stddef.h>

void softmax_f32(const float *x, float *y, int rows, int cols) {
  for (int row = 0; row < rows; row++, x += cols, y += cols) {
    float top = -INFINITY, total = 0;
    for (int i = 0; i < cols; i++) top = fmaxf(top, x[i]);
    for (int i = 0; i < cols; i++) total += y[i] = expf(x[i] - top);
    for (int i = 0; i < cols; i++) y[i] /= total;
  }
}

void rms_norm_inplace(float *x, const float *weight, size_t rows, size_t cols, float eps) {
  for (size_t row = 0; row < rows; row++, x += cols) {
    float squares = 0;
    for (size_t i = 0; i < cols; i++) squares += x[i] * x[i];
    float scale = 1 / sqrtf(squares / cols + eps);
    for (size_t i = 0; i < cols; i++) x[i] = x[i] * scale * weight[i];
  }
}

typedef enum { POOL_OK, POOL_BAD_WINDOW } pool_status;

typedef struct {
  int in[4], out[4]; /* batch, height, width, channels */
  int window[2], stride[2], padding[2];
} pool_params;

static float window_max(const pool_params *p, const float *plane, int top, int left) {
  float best = -INFINITY;
  for (int row = top; row < top + p->window[0]; row++)
    for (int col = left; col < left + p->window[1]; col++) {
      if (row < 0 || row >= p->in[1] || col < 0 || col >= p->in[2]) continue;
      float value = plane[((size_t)row * p->in[2] + col) * p->in[3]];
      if (value > best || isnan(value)) best = value;
    }
  return best;
}

pool_status max_pool_nhwc(const pool_params *p, const float *x, float *y) {
  for (int axis = 0; axis < 2; axis++)
    if (p->window[axis] > p->in[1 + axis] + 2 * p->padding[axis] + p->stride[axis] - 1 ||
        p->window[axis] < 2 * p->padding[axis])
      return POOL_BAD_WINDOW;
  for (int image = 0; image < p->out[0]; image++, x += (size_t)p->in[1] * p->in[2] * p->in[3])
    for (int row = 0; row < p->out[1]; row++)
      for (int col = 0; col < p->out[2]; col++)
        for (int channel = 0; channel < p->out[3]; channel++)
          *y++ = window_max(p, x + channel, row * p->stride[0] - p->padding[0],
                            col * p->stride[1] - p->padding[1]);
  return POOL_OK;
}

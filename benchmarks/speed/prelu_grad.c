#include <stdint.h>

/* NCHW, one slope for each channel. The script and optest both run this kernel. */
void prelu_grad(const OPTEST_T *restrict dy, const OPTEST_T *restrict x, const OPTEST_T *w,
                OPTEST_T *restrict dx, OPTEST_T *dw, int64_t batch, int64_t channels,
                int64_t plane) {
  for (int64_t c = 0; c < channels; c++) {
    const float slopes[2] = {1.0f, (float)w[c]};
    double total = 0;
    for (int64_t n = 0; n < batch; n++) {
      const int64_t start = (n * channels + c) * plane;
      for (int64_t i = start; i < start + plane; i++) {
        const float input = (float)x[i], upstream = (float)dy[i];
        const int leaks = input < 0;
        dx[i] = (OPTEST_T)(upstream * slopes[leaks]);
        total += upstream * input * (float)leaks;
      }
    }
    dw[c] = (OPTEST_T)total;
  }
}

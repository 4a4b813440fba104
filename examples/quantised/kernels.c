#include <math.h>
#include <stdint.h>
#include <string.h>

/* y = x times the transposed weights. Each row of `packed` has two signed 4-bit weights to a byte,
   the first in the low half, and each run of `group` weights has a scale. */
void matmul_w4(const float *x, const uint8_t *packed, const float *scales, float *y, int rows,
               int columns, int depth, int group) {
  const int stride = (depth + 1) / 2, groups = (depth + group - 1) / group;
  for (long m = 0; m < rows; m++)
    for (long n = 0; n < columns; n++) {
      float total = 0;
      for (int g = 0; g < groups; g++) {
        const int end = (g + 1) * group < depth ? (g + 1) * group : depth;
        float part = 0;
        for (int k = g * group; k < end; k++) {
          const int nibble = packed[n * stride + k / 2] >> (k % 2 * 4) & 15;
          part += x[m * depth + k] * (float)((nibble ^ 8) - 8);
        }
        total += part * scales[n * groups + g];
      }
      y[m * columns + n] = total;
    }
}

/* GGUF's Q8_0: a float16 scale, and then its 32 values. */
typedef struct {
  uint16_t scale;
  int8_t values[32];
} block_q8_0;

/* For a finite value from 0 to 65504. Adding `grid` rounds to float16's last place. */
static uint16_t half_bits(float value) {
  const float grid = ldexpf(1, ilogbf(fmaxf(value, 0x1p-14f)) + 13), sum = value + grid;
  uint32_t bits;
  memcpy(&bits, &sum, sizeof bits);
  return (uint16_t)((((bits >> 23) - 126) << 10) + (bits & 0xfff));
}

void quantize_q8_0(const float *x, block_q8_0 *blocks, long count) {
  for (long b = 0; b < count / 32; b++, x += 32) {
    float peak = 0;
    for (int i = 0; i < 32; i++) peak = fmaxf(peak, fabsf(x[i]));
    const float scale = peak / 127, inverse = peak ? 1 / scale : 0;
    blocks[b].scale = half_bits(scale);
    for (int i = 0; i < 32; i++) blocks[b].values[i] = (int8_t)roundf(x[i] * inverse);
  }
}

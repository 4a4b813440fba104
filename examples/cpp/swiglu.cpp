#include <cmath>
#include <cstdint>

namespace ops {

// Each row of `input` holds the gate, and then the values that it scales.
template <typename T>
void silu_and_mul(T *out, const T *input, std::int64_t tokens, int width) {
  for (std::int64_t token = 0; token < tokens; ++token, input += 2 * width, out += width)
    for (int i = 0; i < width; ++i) {
      const float gate = input[i], value = input[width + i];
      out[i] = T(gate / (1 + std::exp(-gate)) * value);
    }
}

}  // namespace ops

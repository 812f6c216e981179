#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"

namespace yardrt {
namespace {

void Add(const float* a, const float* b, float* sum, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sum[i] = a[i] + b[i];
}

void Matmul(const float* a, const float* b, float* product, int64_t rows, int64_t inner,
            int64_t columns) {
  std::fill_n(product, rows * columns, 0.0f);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < inner; ++k) {
      for (int64_t column = 0; column < columns; ++column) {
        product[row * columns + column] += a[row * inner + k] * b[k * columns + column];
      }
    }
  }
}

void Softmax(const float* input, float* output, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row, input += columns, output += columns) {
    // Subtracting the peak keeps exp from overflowing.
    const float peak = *std::max_element(input, input + columns);
    float total = 0;
    for (int64_t i = 0; i < columns; ++i) total += output[i] = std::exp(input[i] - peak);
    for (int64_t i = 0; i < columns; ++i) output[i] /= total;
  }
}

}  // namespace

const Kernels& CpuKernels() {
  static constexpr Kernels kKernels{.add = Add, .matmul = Matmul, .softmax = Softmax};
  return kKernels;
}

}  // namespace yardrt

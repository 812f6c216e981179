#include <cmath>
#include <vector>

#include "kernels/kernels.h"
#include "testing/testing.h"

namespace yardrt {
namespace {

// Several blocks of threads, the last one partly filled.
constexpr int64_t kRows = 301, kInner = 17, kColumns = 29;

std::vector<float> Wave(int64_t count, float step) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = std::sin(i * step);
  return values;
}

void CheckCudaEqualsCpu(auto compute) {
  if (WhyNoCuda() != nullptr) throw testing::NotRun{"no GPU"};
  std::vector<float> on_cuda(kRows * kColumns), on_cpu(kRows * kColumns);
  compute(CudaKernels(), on_cuda.data());
  compute(CpuKernels(), on_cpu.data());
  CHECK(testing::Near(on_cuda, on_cpu));
}

TEST(CudaAddEqualsCpu) {
  const auto a = Wave(kRows * kColumns, 0.3f), b = Wave(kRows * kColumns, 0.7f);
  CheckCudaEqualsCpu([&](const Kernels& kernels, float* result) {
    kernels.add(a.data(), b.data(), result, kRows * kColumns);
  });
}

TEST(CudaMatmulEqualsCpu) {
  const auto a = Wave(kRows * kInner, 0.3f), b = Wave(kInner * kColumns, 0.7f);
  CheckCudaEqualsCpu([&](const Kernels& kernels, float* result) {
    kernels.matmul(a.data(), b.data(), result, kRows, kInner, kColumns);
  });
}

TEST(CudaSoftmaxEqualsCpu) {
  const auto input = Wave(kRows * kColumns, 0.3f);
  CheckCudaEqualsCpu([&](const Kernels& kernels, float* result) {
    kernels.softmax(input.data(), result, kRows, kColumns);
  });
}

}  // namespace
}  // namespace yardrt

#include "core/ops.h"

#include <algorithm>

#include "core/status.h"
#include "testing/testing.h"

namespace yardrt {
namespace {

Tensor Make(std::vector<int64_t> shape, const std::vector<float>& values) {
  Tensor tensor(std::move(shape));
  std::ranges::copy(values, tensor.values().begin());
  return tensor;
}

bool FailsWith(Status expected, void (*operation)()) {
  try {
    operation();
  } catch (const Error& error) {
    return error.status() == expected;
  }
  return false;
}

TEST(ALargeTensorStartsAsZerosInMemoryThatIsUsedAgain) {
  std::ranges::fill(Tensor({1 << 20}).values(), 1.0f);
  const Tensor second({1 << 20});
  CHECK(std::ranges::count(second.values(), 0.0f) == 1 << 20);
}

TEST(AddsElementByElement) {
  const Tensor sum = Add(Device::kCpu, Make({3}, {1, 2, 3}), Make({3}, {10, 20, 30}));
  CHECK(testing::Near(sum.values(), {11, 22, 33}));
}

TEST(MultipliesRectangularMatrices) {
  const Tensor product =
      Matmul(Device::kCpu, Make({2, 3}, {1, 2, 3, 4, 5, 6}), Make({3, 1}, {1, 0, -2}));
  CHECK(product.DescribeShape() == "2x1");
  CHECK(testing::Near(product.values(), {-5, -8}));
}

TEST(SoftmaxSurvivesLargeInputs) {
  const Tensor output = Softmax(Device::kCpu, Make({2, 2}, {1000, 1000, 0, 1}));
  CHECK(testing::Near(output.values(), {0.5f, 0.5f, 0.268941f, 0.731059f}));
}

TEST(RefusesBadShapes) {
  CHECK(FailsWith(Status::kInvalidArgument, [] { Add(Device::kCpu, Tensor({2}), Tensor({3})); }));
  CHECK(FailsWith(Status::kInvalidArgument,
                  [] { Matmul(Device::kCpu, Tensor({2, 3}), Tensor({2, 3})); }));
  CHECK(FailsWith(Status::kInvalidArgument, [] { Tensor({2, 0}); }));
  CHECK(FailsWith(Status::kOutOfMemory, [] { Tensor({1LL << 40, 1LL << 40}); }));
}

}  // namespace
}  // namespace yardrt

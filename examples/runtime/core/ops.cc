#include "core/ops.h"

#include "core/status.h"
#include "kernels/kernels.h"

namespace yardrt {
namespace {

const Kernels& KernelsFor(Device device) {
  return device == Device::kCuda ? CudaKernels() : CpuKernels();
}

Error ShapeMismatch(const std::string& verb, const Tensor& a, const Tensor& b) {
  return Error(Status::kInvalidArgument,
               "cannot " + verb + " shapes " + a.DescribeShape() + " and " + b.DescribeShape());
}

}  // namespace

bool IsAvailable(Device device) { return device == Device::kCpu || WhyNoCuda() == nullptr; }

Tensor Add(Device device, const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) throw ShapeMismatch("add", a, b);
  Tensor sum(a.shape());
  KernelsFor(device).add(a.values().data(), b.values().data(), sum.values().data(),
                         std::ssize(sum.values()));
  return sum;
}

Tensor Matmul(Device device, const Tensor& a, const Tensor& b) {
  if (a.shape().size() != 2 || b.shape().size() != 2 || a.shape()[1] != b.shape()[0]) {
    throw ShapeMismatch("multiply", a, b);
  }
  Tensor product({a.shape()[0], b.shape()[1]});
  KernelsFor(device).matmul(a.values().data(), b.values().data(), product.values().data(),
                            a.shape()[0], a.shape()[1], b.shape()[1]);
  return product;
}

Tensor Softmax(Device device, const Tensor& input) {
  Tensor output(input.shape());
  const int64_t columns = input.shape().back();
  KernelsFor(device).softmax(input.values().data(), output.values().data(),
                             std::ssize(input.values()) / columns, columns);
  return output;
}

}  // namespace yardrt

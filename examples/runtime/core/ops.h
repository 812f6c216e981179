#pragma once

#include "core/tensor.h"

namespace yardrt {

enum class Device { kCpu, kCuda };

bool IsAvailable(Device device);

Tensor Add(Device device, const Tensor& a, const Tensor& b);
Tensor Matmul(Device device, const Tensor& a, const Tensor& b);
// Over the last dimension.
Tensor Softmax(Device device, const Tensor& input);

}  // namespace yardrt

#pragma once

#include "core/tensor.h"

namespace yardrt {

enum class Device { kCpu, kCuda };

YARDRT_EXPORT bool IsAvailable(Device device);

YARDRT_EXPORT Tensor Add(Device device, const Tensor& a, const Tensor& b);
YARDRT_EXPORT Tensor Matmul(Device device, const Tensor& a, const Tensor& b);
// Over the last dimension.
YARDRT_EXPORT Tensor Softmax(Device device, const Tensor& input);

}  // namespace yardrt

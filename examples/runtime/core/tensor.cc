#include "core/tensor.h"

#include <utility>

#include "core/status.h"

namespace yardrt {

Tensor::Tensor(std::vector<int64_t> shape) : shape_(std::move(shape)) {
  if (shape_.empty()) throw Error(Status::kInvalidArgument, "a tensor needs a dimension");
  size_t count = 1;
  for (int64_t extent : shape_) {
    if (extent <= 0) {
      throw Error(Status::kInvalidArgument, "dimensions must be positive: " + DescribeShape());
    }
    if (__builtin_mul_overflow(count, extent, &count) || count > values_.max_size()) {
      throw Error(Status::kOutOfMemory, "too many elements: " + DescribeShape());
    }
  }
  values_.resize(count);
}

std::string Tensor::DescribeShape() const {
  std::string text;
  for (int64_t extent : shape_) {
    if (!text.empty()) text += 'x';
    text += std::to_string(extent);
  }
  return text;
}

}  // namespace yardrt

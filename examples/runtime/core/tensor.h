#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/export.h"

namespace yardrt {

// A dense, row-major float32 array in host memory.
class YARDRT_EXPORT Tensor {
 public:
  // Filled with zeros. Throws unless there is a dimension and every dimension is positive.
  explicit Tensor(std::vector<int64_t> shape);
  Tensor(Tensor&&) = default;
  Tensor& operator=(Tensor&&) = default;
  ~Tensor();

  const std::vector<int64_t>& shape() const { return shape_; }
  std::span<float> values() { return values_; }
  std::span<const float> values() const { return values_; }
  std::string DescribeShape() const;

 private:
  std::vector<int64_t> shape_;
  std::vector<float> values_;
};

}  // namespace yardrt

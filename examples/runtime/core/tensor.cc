#include "core/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "core/status.h"

namespace yardrt {
namespace {

// A loop frees and makes tensors of one size. Large ones would fault their pages in each time.
constexpr size_t kLargeCount = 1 << 20;
thread_local std::vector<float> spare;

// The kernel may take the pages if memory runs short. Before Linux 4.5 it refuses the offer.
// glibc 2.17 lacks MADV_FREE, and glibc/madv-free.patch adds it.
bool OfferPages(std::span<float> values) {
  const uintptr_t page = sysconf(_SC_PAGESIZE);
  const uintptr_t start = reinterpret_cast<uintptr_t>(values.data());
  const uintptr_t first = (start + page - 1) / page * page;
  const uintptr_t end = (start + values.size_bytes()) / page * page;
  return madvise(reinterpret_cast<void*>(first), end - first, MADV_FREE) == 0;
}

}  // namespace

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
  if (spare.size() == count) values_.swap(spare);
  values_.assign(count, 0.0f);
}

Tensor::~Tensor() {
  if (values_.size() >= kLargeCount && OfferPages(values_)) spare.swap(values_);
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

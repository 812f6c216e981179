#pragma once

#include <cstdint>

namespace yardrt {

// One device's kernels. Every pointer is to row-major host memory.
struct Kernels {
  void (*add)(const float* a, const float* b, float* sum, int64_t count);
  void (*matmul)(const float* a, const float* b, float* product, int64_t rows, int64_t inner,
                 int64_t columns);
  void (*softmax)(const float* input, float* output, int64_t rows, int64_t columns);
};

const Kernels& CpuKernels();

// Throws Status::kUnavailable where there is no usable GPU.
const Kernels& CudaKernels();

// The CUDA runtime's reason, or null where a GPU is usable.
const char* WhyNoCuda();

}  // namespace yardrt

#include "kernels/device_buffer.cuh"
#include "kernels/kernels.h"

namespace yardrt {
namespace {

constexpr int kThreadsPerBlock = 256;

unsigned BlocksFor(int64_t threads) { return (threads + kThreadsPerBlock - 1) / kThreadsPerBlock; }

__device__ int64_t ThreadIndex() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void AddKernel(const float* a, const float* b, float* sum, int64_t count) {
  const int64_t i = ThreadIndex();
  if (i < count) sum[i] = a[i] + b[i];
}

// One thread for each element of the product.
__global__ void MatmulKernel(const float* a, const float* b, float* product, int64_t rows,
                             int64_t inner, int64_t columns) {
  const int64_t i = ThreadIndex();
  if (i >= rows * columns) return;
  const int64_t row = i / columns, column = i % columns;
  float total = 0;
  for (int64_t k = 0; k < inner; ++k) total += a[row * inner + k] * b[k * columns + column];
  product[i] = total;
}

// One thread for each row, in place.
__global__ void SoftmaxKernel(float* values, int64_t rows, int64_t columns) {
  if (ThreadIndex() >= rows) return;
  float* row = values + ThreadIndex() * columns;
  float peak = row[0];
  for (int64_t i = 1; i < columns; ++i) peak = fmaxf(peak, row[i]);
  float total = 0;
  for (int64_t i = 0; i < columns; ++i) total += row[i] = expf(row[i] - peak);
  for (int64_t i = 0; i < columns; ++i) row[i] /= total;
}

void Add(const float* a, const float* b, float* sum, int64_t count) {
  const DeviceBuffer left(a, count), right(b, count), result(count);
  AddKernel<<<BlocksFor(count), kThreadsPerBlock>>>(left.data(), right.data(), result.data(),
                                                    count);
  result.CopyTo(sum);
}

void Matmul(const float* a, const float* b, float* product, int64_t rows, int64_t inner,
            int64_t columns) {
  const DeviceBuffer left(a, rows * inner), right(b, inner * columns), result(rows * columns);
  MatmulKernel<<<BlocksFor(rows * columns), kThreadsPerBlock>>>(
      left.data(), right.data(), result.data(), rows, inner, columns);
  result.CopyTo(product);
}

void Softmax(const float* input, float* output, int64_t rows, int64_t columns) {
  const DeviceBuffer values(input, rows * columns);
  SoftmaxKernel<<<BlocksFor(rows), kThreadsPerBlock>>>(values.data(), rows, columns);
  values.CopyTo(output);
}

}  // namespace

const char* WhyNoCuda() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  return result == cudaSuccess ? nullptr : cudaGetErrorString(result);
}

const Kernels& CudaKernels() {
  if (const char* reason = WhyNoCuda()) {
    throw Error(Status::kUnavailable,
                std::string("CUDA needs an NVIDIA GPU and its driver, and none is usable here (") +
                    reason + "); compute on the CPU instead");
  }
  static constexpr Kernels kKernels{.add = Add, .matmul = Matmul, .softmax = Softmax};
  return kKernels;
}

}  // namespace yardrt

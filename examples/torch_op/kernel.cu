#include <cstdint>

namespace {

constexpr int kThreads = 256;

__global__ void Scale(float* values, int64_t count, float factor) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) values[i] *= factor;
}

}  // namespace

cudaError_t LaunchScale(float* values, int64_t count, float factor, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  Scale<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(values, count, factor);
  return cudaGetLastError();
}

#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "core/status.h"

namespace yardrt {

inline void CheckCuda(cudaError_t result) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, so that it does not fail the next call too.
  throw Error(result == cudaErrorMemoryAllocation ? Status::kOutOfMemory : Status::kInternal,
              std::string("CUDA failed: ") + cudaGetErrorString(result));
}

// Owns floats in GPU memory.
class DeviceBuffer {
 public:
  explicit DeviceBuffer(int64_t count) : bytes_(count * sizeof(float)) {
    CheckCuda(cudaMalloc(&data_, bytes_));
  }
  DeviceBuffer(const float* host, int64_t count) : DeviceBuffer(count) {
    CheckCuda(cudaMemcpy(data_, host, bytes_, cudaMemcpyHostToDevice));
  }
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() { cudaFree(data_); }

  float* data() const { return data_; }

  // Waits for the kernel that was launched last, and reports its failure.
  void CopyTo(float* host) const {
    CheckCuda(cudaGetLastError());
    CheckCuda(cudaMemcpy(host, data_, bytes_, cudaMemcpyDeviceToHost));
  }

 private:
  size_t bytes_;
  float* data_ = nullptr;
};

}  // namespace yardrt

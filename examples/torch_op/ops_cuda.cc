#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

cudaError_t LaunchScale(float* values, int64_t count, float factor, cudaStream_t stream);

namespace {

at::Tensor ScaleOnGpu(const at::Tensor& input, double factor) {
  TORCH_CHECK_VALUE(input.dim() == 1, "expected a vector, and got the shape ", input.sizes());
  const c10::DeviceGuard guard(input.device());
  at::Tensor output = input.contiguous().clone();
  const cudaError_t status = LaunchScale(output.data_ptr<float>(), output.numel(), factor,
                                         c10::cuda::getCurrentCUDAStream());
  TORCH_CHECK(status == cudaSuccess, cudaGetErrorString(status));
  return output;
}

}  // namespace

TORCH_LIBRARY_IMPL(yardop, CUDA, library) { library.impl("scale", ScaleOnGpu); }

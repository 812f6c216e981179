#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace {

at::Tensor ScaleOnCpu(const at::Tensor& input, double factor) {
  TORCH_CHECK_VALUE(input.dim() == 1, "expected a vector, and got the shape ", input.sizes());
  at::Tensor output = input.contiguous().clone();
  float* values = output.data_ptr<float>();
  for (int64_t i = 0; i < output.numel(); ++i) values[i] *= factor;
  return output;
}

}  // namespace

TORCH_LIBRARY(yardop, library) { library.def("scale(Tensor input, float factor) -> Tensor"); }
TORCH_LIBRARY_IMPL(yardop, CPU, library) { library.impl("scale", ScaleOnCpu); }

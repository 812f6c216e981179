#include "c_api/yardrt.h"

#include <cstdio>
#include <new>

#include "core/ops.h"
#include "core/status.h"

struct yardrt_tensor {
  yardrt::Tensor tensor;
};

namespace {

// Fixed in size, so that reporting a failed allocation needs none.
thread_local char last_error[256];

yardrt_status Fail(yardrt_status status, const std::exception& error) {
  std::snprintf(last_error, sizeof last_error, "%s", error.what());
  return status;
}

yardrt_status ToCode(yardrt::Status status) {
  switch (status) {
    using enum yardrt::Status;
    case kInvalidArgument:
      return YARDRT_INVALID_ARGUMENT;
    case kOutOfMemory:
      return YARDRT_OUT_OF_MEMORY;
    case kUnavailable:
      return YARDRT_UNAVAILABLE;
    default:
      return YARDRT_INTERNAL;
  }
}

yardrt::Device ToDevice(yardrt_device device) {
  return device == YARDRT_CUDA ? yardrt::Device::kCuda : yardrt::Device::kCpu;
}

// No exception may cross into C.
yardrt_status Produce(yardrt_tensor** result, auto compute) {
  try {
    *result = new yardrt_tensor{compute()};
    return YARDRT_OK;
  } catch (const yardrt::Error& error) {
    return Fail(ToCode(error.status()), error);
  } catch (const std::bad_alloc& error) {
    return Fail(YARDRT_OUT_OF_MEMORY, error);
  } catch (const std::exception& error) {
    return Fail(YARDRT_INTERNAL, error);
  }
}

}  // namespace

const char* yardrt_last_error(void) { return last_error; }

bool yardrt_device_available(yardrt_device device) { return yardrt::IsAvailable(ToDevice(device)); }

yardrt_status yardrt_tensor_create(const int64_t* shape, size_t rank, yardrt_tensor** result) {
  return Produce(result, [&] { return yardrt::Tensor(std::vector(shape, shape + rank)); });
}

void yardrt_tensor_free(yardrt_tensor* tensor) { delete tensor; }

size_t yardrt_tensor_rank(const yardrt_tensor* tensor) { return tensor->tensor.shape().size(); }

const int64_t* yardrt_tensor_shape(const yardrt_tensor* tensor) {
  return tensor->tensor.shape().data();
}

size_t yardrt_tensor_count(const yardrt_tensor* tensor) { return tensor->tensor.values().size(); }

float* yardrt_tensor_values(yardrt_tensor* tensor) { return tensor->tensor.values().data(); }

yardrt_status yardrt_add(yardrt_device device, const yardrt_tensor* a, const yardrt_tensor* b,
                         yardrt_tensor** result) {
  return Produce(result, [&] { return yardrt::Add(ToDevice(device), a->tensor, b->tensor); });
}

yardrt_status yardrt_matmul(yardrt_device device, const yardrt_tensor* a, const yardrt_tensor* b,
                            yardrt_tensor** result) {
  return Produce(result, [&] { return yardrt::Matmul(ToDevice(device), a->tensor, b->tensor); });
}

yardrt_status yardrt_softmax(yardrt_device device, const yardrt_tensor* input,
                             yardrt_tensor** result) {
  return Produce(result, [&] { return yardrt::Softmax(ToDevice(device), input->tensor); });
}

#ifndef YARDRT_C_API_YARDRT_H_
#define YARDRT_C_API_YARDRT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  YARDRT_OK = 0,
  YARDRT_INVALID_ARGUMENT = 1,
  YARDRT_OUT_OF_MEMORY = 2,
  YARDRT_UNAVAILABLE = 3,
  YARDRT_INTERNAL = 4,
} yardrt_status;

typedef enum { YARDRT_CPU = 0, YARDRT_CUDA = 1 } yardrt_device;

/* A dense, row-major float32 array. The caller frees each one that it is given.
   Pointer arguments must not be null. */
typedef struct yardrt_tensor yardrt_tensor;

/* Describes the calling thread's last status other than YARDRT_OK. */
const char* yardrt_last_error(void);

bool yardrt_device_available(yardrt_device device);

/* The new tensor is filled with zeros. */
yardrt_status yardrt_tensor_create(const int64_t* shape, size_t rank, yardrt_tensor** result);
void yardrt_tensor_free(yardrt_tensor* tensor);
size_t yardrt_tensor_rank(const yardrt_tensor* tensor);
const int64_t* yardrt_tensor_shape(const yardrt_tensor* tensor);
size_t yardrt_tensor_count(const yardrt_tensor* tensor);
float* yardrt_tensor_values(yardrt_tensor* tensor);

yardrt_status yardrt_add(yardrt_device device, const yardrt_tensor* a, const yardrt_tensor* b,
                         yardrt_tensor** result);
yardrt_status yardrt_matmul(yardrt_device device, const yardrt_tensor* a, const yardrt_tensor* b,
                            yardrt_tensor** result);
/* Over the last dimension. */
yardrt_status yardrt_softmax(yardrt_device device, const yardrt_tensor* input,
                             yardrt_tensor** result);

#ifdef __cplusplus
}
#endif

#endif

/* In C, to show that the header needs no C++. */
#undef NDEBUG

#include "c_api/yardrt.h"

#include <assert.h>
#include <string.h>

int main(void) {
  yardrt_tensor *row, *result;
  assert(yardrt_tensor_create((int64_t[]){1, 2}, 2, &row) == YARDRT_OK);
  yardrt_tensor_values(row)[1] = 21;

  assert(yardrt_add(YARDRT_CPU, row, row, &result) == YARDRT_OK);
  assert(yardrt_tensor_count(result) == 2 && yardrt_tensor_values(result)[1] == 42);
  yardrt_tensor_free(result);

  assert(yardrt_matmul(YARDRT_CPU, row, row, &result) == YARDRT_INVALID_ARGUMENT);
  assert(strcmp(yardrt_last_error(), "cannot multiply shapes 1x2 and 1x2") == 0);
  yardrt_tensor_free(row);
  return 0;
}

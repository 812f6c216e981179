__device__ int calls;

__device__ int Twice(int value) {
  ++calls;
  return 2 * value;
}

__device__ int Twice(int value);

__global__ void Right(int *value) { *value = Twice(*value) + 1; }

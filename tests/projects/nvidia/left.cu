__device__ int Twice(int value);

__global__ void Left(int *value) { *value = Twice(*value); }

extern "C" int twice_on_gpu(int value) {
  int *shared;
  if (cudaMallocManaged(&shared, sizeof value) != cudaSuccess) return -1;
  *shared = value;
  Left<<<1, 1>>>(shared);
  return cudaDeviceSynchronize() == cudaSuccess ? *shared : -2;
}

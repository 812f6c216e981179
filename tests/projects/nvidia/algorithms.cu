#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <cub/block/block_reduce.cuh>

__global__ void BlockSum(int *values) {
  using Reduce = cub::BlockReduce<int, 32>;
  __shared__ Reduce::TempStorage storage;
  values[0] = Reduce(storage).Sum(values[threadIdx.x]);
}

int SumOnGpu(int *values) { return thrust::reduce(thrust::device, values, values + 3); }

extern "C" int sum_on_host() {
  const int values[] = {1, 2, 3};
  return thrust::reduce(thrust::host, values, values + 3);
}

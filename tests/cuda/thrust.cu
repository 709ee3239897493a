// Thrust beside kernels and the runtime: each uses the other's memory, with no wait in between.
#include <thrust/device_free.h>
#include <thrust/device_malloc.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/host_vector.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "on_device.h"

__global__ void negate(int* x) { x[threadIdx.x] = -x[threadIdx.x]; }

struct CountParity {
  __device__ void operator()(int value) const { atomicAdd(&counts[value & 1], 1); }
  int* counts;
};

int main(int count, char**) {
  thrust::device_vector<int> x(5);
  thrust::sequence(x.begin(), x.end(), 1);
  negate<<<1, 3>>>(thrust::raw_pointer_cast(x.data()));
  REQUIRE(thrust::reduce(x.begin(), x.end()) == 3);
  thrust::sort(x.begin(), x.end());
  if (count > 1) return *thrust::raw_pointer_cast(x.data());  // A mistake, which must still be reported.
  const thrust::host_vector<int> sorted = x;
  REQUIRE(sorted[0] == -3 && x[4] == 5);

  const OnDevice<int> raw{1, 2, 3}, counts{0, 0};
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  negate<<<1, 1, 0, stream>>>(raw);
  thrust::inclusive_scan(thrust::cuda::par.on(stream), raw.data, raw.data + 3, raw.data);
  REQUIRE(raw.holds({-1, 1, 4}));
  thrust::for_each(thrust::device, raw.data, raw.data + 3, CountParity{counts});
  REQUIRE(counts.holds({1, 2}));

  const thrust::device_ptr<int> own = thrust::device_malloc<int>(1);
  *own = 7;
  negate<<<1, 1>>>(own.get());
  REQUIRE(*own == -7);
  thrust::device_free(own);
  return failures;
}

// Variables, vectors, intrinsics and conversions.
#include <climits>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../expect.h"

__constant__ int weights[4];
__device__ int total = 5, other[2];
__managed__ int shared_with_host = 7;
extern __shared__ int everywhere[];

__device__ __noinline__ int twice(int x) { return 2 * x; }

__global__ void use_variables() {
  everywhere[threadIdx.x] = weights[threadIdx.x];
  __syncthreads();
  atomicAdd(&total, twice(everywhere[3 - threadIdx.x]));
  atomicMax(&shared_with_host, weights[threadIdx.x]);
}

__global__ void convert(const float* in, long long* out) {
  for (int i = 0; i < 4; ++i) {
    out[i] = static_cast<int>(in[i]);
    out[4 + i] = static_cast<unsigned>(in[i]);
    out[8 + i] = __float2int_rn(in[i]);
  }
}

__global__ void use_intrinsics(int* out, int seven) {
  out[0] = __mul24(seven, -3);
  out[1] = static_cast<int>(__brev(seven) >> 28);
  out[2] = static_cast<int>(__funnelshift_l(0x80000000U, seven, 1));
  out[3] = __dp4a(0x01020304, 0x01010101, seven);
  out[4] = static_cast<int>(__fns(0xF0, 0, 2));
  out[5] = __fadd_ru(1.0F, 1e-10F) > 1.0F;
  out[6] = __float2int_rn(1000 * normcdff(1.0F) + 1000 * erfinvf(0.5F));
  const float3 v = make_float3(1, 2, 3);
  out[7] = static_cast<int>(v.z + sizeof(v) + alignof(ushort4));
}

__global__ void use_halves(float* values) {
  const half h = values[0];
  const half2 pair = __hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3), __floats2half2_rn(0.5F, 0.25F));
  values[0] = h * h / h;
  values[1] = __low2float(pair) + __high2float(pair * pair);
  values[2] = __bfloat162float(__hadd(__float2bfloat16(256), __float2bfloat16(1)));
  values[3] = __half2float(__float2half_ru(2049)) - __half2float(__float2half_rz(2051));
}

__global__ void use_warps(unsigned* out) {
  const unsigned matches = __match_any_sync(~0U, threadIdx.x % 4);
  if (threadIdx.x == 1) out[0] = matches;
  if (threadIdx.x >= 24) {
    const unsigned active = __activemask();
    if (threadIdx.x == 31) out[1] = active;
  }
}

/// The last warp opens the way for the first, and then they take a lock in turn.
__global__ void wait_and_lock(int* flag, int* lock, volatile int* count) {
  if (threadIdx.x == 63) atomicExch(flag, 1);
  while (atomicAdd(flag, 0) == 0) continue;
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  *count = *count + 1;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void use_heap(int* out) {
  int* some = static_cast<int*>(malloc(2 * sizeof(int)));
  int* more = new int[2]{3, 4};
  some[1] = more[1];
  atomicAdd(out, some[1]);
  free(some);
  delete[] more;
}

/// Only the host's copy is ever destroyed.
struct Counted {
  ~Counted() { ++destroyed; }
  int value;
  static inline int destroyed = 0;
};

__global__ void kernel(Counted own, int* out) { atomicAdd(out, ++own.value); }

int main(int argc, char**) {
  const int given[] = {1, 2, 3, 40};
  int result = 0;
  OK(cudaMemcpyToSymbol(weights, given, sizeof(given)));
  use_variables<<<1, 4, sizeof(given)>>>();
  OK(cudaMemcpyFromSymbol(&result, total, sizeof(result)));
  EXPECT(result, 97);
  EXPECT(shared_with_host, 40);
  size_t bytes = 0;
  OK(cudaGetSymbolSize(&bytes, other));
  EXPECT(bytes, 8);

  const Managed<float> reals(4);
  const Managed<long long> whole(12);
  const float extremes[] = {3e9F, NAN, -5e9F, 2.5F};
  memcpy(reals.data, extremes, sizeof(extremes));
  convert<<<1, 1>>>(reals.data, whole.data);
  const long long wanted[] = {INT_MAX, 0, INT_MIN, 2, 3'000'000'000, 0, 0, 2, INT_MAX, 0, INT_MIN, 2};
  for (int i = argc > 1 ? 8 : 0; i < 12; ++i) EXPECT(whole[i], wanted[i]);  // Unchecked, only the intrinsics saturate.

  const Managed<int> ints(8);
  use_intrinsics<<<1, 1>>>(ints.data, 7);
  const int results[] = {-21, 14, 15, 17, 5, 1, 1318, 23};
  for (int i = 0; i < 8; ++i) EXPECT(ints[i], results[i]);

  reals.data[0] = 300;
  use_halves<<<1, 1>>>(reals.data);
  EXPECT(reals[0], INFINITY);
  EXPECT(reals[1], 3.5 + 39.0625);
  EXPECT(reals[2], 256);
  EXPECT(reals[3], 0);

  const Managed<unsigned> masks(2);
  use_warps<<<1, 32>>>(masks.data);
  EXPECT(masks[0], 0x22222222);
  EXPECT(masks[1], 0xFF000000);

  const Managed<int> cells(4);
  wait_and_lock<<<2, 64>>>(cells.data, cells.data + 1, cells.data + 2);
  use_heap<<<2, 8>>>(cells.data + 3);
  EXPECT(cells[2], 128);
  EXPECT(cells[3], 64);

  const Managed<int> sum(1);
  kernel<<<2, 8>>>(Counted{2}, sum.data);
  EXPECT(sum[0], 48);
  EXPECT(Counted::destroyed < 8, true);
  return failures;
}

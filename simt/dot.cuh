/// @file
/// Four products of bytes and their sum, in one instruction.
#pragma once

#include <cstdint>
#include <type_traits>

#include "simt/kernel.cuh"

namespace simt {

/// `sum` plus the dot product of a's four bytes, which are of type A, and b's, which are signed.
template <class A>
__device__ int dp4a(int a, int b, int sum) {
  static_assert(std::is_same_v<A, std::int8_t> || std::is_same_v<A, std::uint8_t>);
#ifdef __CUDACC__
  if constexpr (std::is_signed_v<A>) {
    sum = __dp4a(a, b, sum);
  } else {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));  // CUDA has no intrinsic for mixed signs.
  }
#else
  for (int bit = 0; bit < 32; bit += 8) sum += static_cast<A>(a >> bit) * static_cast<std::int8_t>(b >> bit);
#endif
  return sum;
}

}  // namespace simt

/// @file
/// A warp's matrix instructions, `ldmatrix` and `mma.sync`. They need compute capability 8.0, and trap below it.
///
/// Both work on blocks of 8 rows of 16 bytes, which a warp holds in one register:
/// lane l has word l % 4 of row l / 4. A word is two 16-bit numbers or one TF32 number.
#pragma once

#include <type_traits>

#include "simt/kernel.cuh"

namespace simt {

/// What counts is the code, not the card: a new GPU may be running an old one's PTX.
constexpr bool has_mma(const DeviceProperties& device) { return device.compiled_for >= 80; }

#ifdef __CUDACC__

/// Loads four blocks from shared memory. Lanes 8i to 8i + 7 give the addresses of block i's rows.
/// `Transposed` mirrors each block as an 8 x 8 matrix of 16-bit numbers.
template <bool Transposed = false>
__device__ void load_matrices(unsigned (&blocks)[4], const void* row) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(row));
#define SIMT_LDMATRIX(options)                                                            \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" options ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])       \
               : "r"(address)                                                             \
               : "memory")
  if constexpr (Transposed) {
    SIMT_LDMATRIX(".trans");
  } else {
    SIMT_LDMATRIX("");
  }
#undef SIMT_LDMATRIX
#else
  __trap();
#endif
}

/// sums (16 x 8) += a (16 rows) times the transpose of b (8 rows). Rows are 32 bytes long; T = float means TF32.
///
/// a[0] and a[1] are the first 16 bytes of rows 0-7 and 8-15, and a[2] and a[3] the rest. b0 and b1 are b's halves.
/// Lane l has columns 2 (l % 4) and the next, of row l / 4 in sums[0] and sums[1] and of row l / 4 + 8 in the others.
template <class T>
__device__ void mma(float* sums, const unsigned (&a)[4], unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
#define SIMT_MMA(shape, type)                                      \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type      \
      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "               \
      "{%0,%1,%2,%3};"                                             \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, Half>) SIMT_MMA("m16n8k16", "f16");
  if constexpr (std::is_same_v<T, BFloat16>) SIMT_MMA("m16n8k16", "bf16");
  if constexpr (std::is_same_v<T, float>) SIMT_MMA("m16n8k8", "tf32");
#undef SIMT_MMA
#else
  __trap();
#endif
}

#else

template <bool Transposed = false>
void load_matrices(unsigned (&blocks)[4], const void* row) {
  const uint4 mine = *static_cast<const uint4*>(row);
  emulator::exchange_rows(blocks, mine, Transposed);
}

template <class T>
void mma(float* sums, const unsigned (&a)[4], unsigned b0, unsigned b1) {
  emulator::multiply_fragments<T>(sums, a, b0, b1);
}

#endif

/// `mma` cuts a float's last 13 bits off. Adding half of their range first makes that a rounding to nearest.
__device__ inline unsigned round_to_tf32(unsigned bits) {
  return isfinite(__uint_as_float(bits)) ? bits + 0x1000 : bits;
}

}  // namespace simt

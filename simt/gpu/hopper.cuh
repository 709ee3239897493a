/// @file
/// Hopper's instructions as PTX, for sm_90a only. Kernels include simt/hopper.cuh.
#pragma once

#include <cuda.h>

#include "simt/kernel.cuh"
#include "simt/tensor_map.hpp"

namespace simt::hopper {

/// A multiprocessor's shared memory.
inline constexpr int shared_kib = 228;

/// The launch's dynamic shared memory, aligned for tiles.
template <class T>
__device__ T& shared_tiles() {
  extern __shared__ __align__(1024) char tile_bytes[];
  return *reinterpret_cast<T*>(tile_bytes);
}

__device__ inline unsigned shared_address(const void* memory) {
  return static_cast<unsigned>(__cvta_generic_to_shared(memory));
}

/// Opens when the expected threads have arrived and the expected bytes have landed, and then starts its next round.
class Barrier {
 public:
  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");  // TMA must see it too.
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  /// Waits for the round with this parity to end. It traps after some ten seconds, so that a bug cannot hang the GPU.
  __device__ void wait(int parity) {
    if (has_ended(parity)) return;
    for (const long long start = clock64(); !has_ended(parity);) {
      if (clock64() - start > 20'000'000'000) __trap();
    }
  }

 private:
  __device__ bool has_ended(int parity) {
    int ended;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(ended)
                 : "r"(shared_address(this)), "r"(parity)
                 : "memory");
    return ended;
  }

  std::uint64_t state_;
};

__device__ inline void prefetch(const CUtensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

/// Starts copying the map's box from the given coordinates. Cells outside the tensor arrive as zeros, and count as
/// bytes.
__device__ inline void load_box(void* tile, const CUtensorMap& map, Barrier& landed, int c, int w, int h, int n) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], "
      "[%2];" ::"r"(shared_address(tile)),
      "l"(&map), "r"(shared_address(&landed)), "r"(c), "r"(w), "r"(h), "r"(n)
      : "memory");
}

/// Starts copying one cell from each of a run of windows, the first of which has its corner at (n, h, w).
/// TMA steps on across rows and images by itself.
__device__ inline void load_windows(void* tile, const CUtensorMap& map, Barrier& landed, int c, int w, int h, int n,
                                    std::uint16_t offset_w, std::uint16_t offset_h) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(shared_address(tile)),
      "l"(&map), "r"(shared_address(&landed)), "r"(c), "r"(w), "r"(h), "r"(n), "h"(offset_w), "h"(offset_h)
      : "memory");
}

// PTX wants every register spelt out. The operands are the sums, two descriptors and two flags.
// clang-format off
#define SIMT_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIMT_SUMS_16(i) SIMT_SUMS_4(i), SIMT_SUMS_4(i + 4), SIMT_SUMS_4(i + 8), SIMT_SUMS_4(i + 12)
#define SIMT_SUMS_32(i) SIMT_SUMS_16(i), SIMT_SUMS_16(i + 16)
#define SIMT_TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define SIMT_30 SIMT_TEN() SIMT_TEN(1) SIMT_TEN(2)
#define SIMT_60 SIMT_30 SIMT_TEN(3) SIMT_TEN(4) SIMT_TEN(5)
#define SIMT_90 SIMT_60 SIMT_TEN(6) SIMT_TEN(7) SIMT_TEN(8)
#define SIMT_120 SIMT_90 SIMT_TEN(9) SIMT_TEN(10) SIMT_TEN(11)
#define SIMT_WGMMA_AS(kind, operands, ...)                                  \
  asm volatile("wgmma.mma_async.sync.aligned." kind " " operands ";"        \
               : __VA_ARGS__ : "l"(a), "l"(b), "n"(int{TransposedA}), "n"(int{TransposedB}))
#define SIMT_WGMMA(n, registers, descriptors, flags, ...)                                                       \
  if constexpr (Count == n / 2 && std::is_same_v<T, Half>)                                                      \
    SIMT_WGMMA_AS("m64n" #n "k16.f32.f16.f16", "{" registers "}," descriptors ",1,1,1," flags, __VA_ARGS__);    \
  if constexpr (Count == n / 2 && std::is_same_v<T, BFloat16>)                                                  \
    SIMT_WGMMA_AS("m64n" #n "k16.f32.bf16.bf16", "{" registers "}," descriptors ",1,1,1," flags, __VA_ARGS__);  \
  if constexpr (Count == n / 2 && std::is_same_v<T, float>)                                                     \
    SIMT_WGMMA_AS("m64n" #n "k8.f32.tf32.tf32", "{" registers "}," descriptors ",1,1,1", __VA_ARGS__)

/// Starts sums += a times the transpose of b, for 64 rows and 2 * Count columns. Four warps, a warpgroup, call it
/// together; each holds 16 rows, laid out as by `mma`. T = float means TF32.
template <class T, bool TransposedA, bool TransposedB, int Count>
__device__ void wgmma(float (&sums)[Count], std::uint64_t a, std::uint64_t b) {
  static_assert(Count % 32 == 0 && Count <= 128, "the columns must be 64, 128, 192 or 256");
  SIMT_WGMMA(64, SIMT_30 "%30,%31", "%32,%33", "%34,%35", SIMT_SUMS_32(0));
  SIMT_WGMMA(128, SIMT_60 "%60,%61,%62,%63", "%64,%65", "%66,%67", SIMT_SUMS_32(0), SIMT_SUMS_32(32));
  SIMT_WGMMA(192, SIMT_90 "%90,%91,%92,%93,%94,%95", "%96,%97", "%98,%99",
             SIMT_SUMS_32(0), SIMT_SUMS_32(32), SIMT_SUMS_32(64));
  SIMT_WGMMA(256, SIMT_120 "%120,%121,%122,%123,%124,%125,%126,%127", "%128,%129", "%130,%131",
             SIMT_SUMS_32(0), SIMT_SUMS_32(32), SIMT_SUMS_32(64), SIMT_SUMS_32(96));
}
// clang-format on

/// A group of wgmmas goes between these two.
__device__ inline void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for all groups but the newest `InFlight`.
template <int InFlight>
__device__ void wait_for_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(InFlight) : "memory");
}

/// The compiler does not know that wgmma goes on writing. This stops it from moving a use of the sums past this point.
template <int Count>
__device__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

}  // namespace simt::hopper

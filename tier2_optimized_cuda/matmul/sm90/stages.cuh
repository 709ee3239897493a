/// @file
/// One step along K, for the rungs from `tma_store` up: its place in a ring, its loads, and its products.
#pragma once

#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/common/dispatch.cuh"
#include "tier2_optimized_cuda/gemm/tile/swizzled_stage.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tma_gemm.cuh"

namespace tierdnn::tier2::matmul {

using gemm::uniform_warp_index;

/// Each row of A and each column of B has 128 bytes of K.
template <int TileM, int TileN>
struct TmaStage {
  char a[TileM][row_bytes], b[TileN][row_bytes];
};

/// How many stages fit in a block's share of an SM, beside `other_bytes`, the system's 1 KiB and the barriers.
template <class Stage>
constexpr int stages_that_fit(int other_bytes, int blocks_per_sm = 1) {
  return ((shared_kib / blocks_per_sm - 2) * 1024 - other_bytes) / sizeof(Stage);
}

/// A thread's place in a ring. A barrier tells one lap from the next only by its parity.
template <int Size>
struct RingCursor {
  __device__ void advance() {
    if (++index < Size) return;
    index = 0;
    parity ^= 1;
  }
  __device__ void skip(int steps) {
    parity ^= (index + steps) / Size % 2;
    index = (index + steps) % Size;
  }
  __device__ int previous() const { return (index == 0 ? Size : index) - 1; }

  int index = 0, parity = 0;
};

// [load]
/// Asks TMA for step `k_tile` of `Rows` rows from `row0` on. If `Blocks` blocks want the same rows, this one asks for
/// its share of them only, and that goes to them all.
template <class T, int Blocks = 1, int Rows>
__device__ void load_rows(char (&tile)[Rows][row_bytes], const TmaOperand& from, Barrier& full, BatchIndex batch,
                          int row0, int k_tile, int rank = 0) {
  const auto load = [&](void* to, int column, int row) {
    const int inner = min(batch.remainder, from.last_inner), outer = min(batch.quotient, from.last_outer);
    if constexpr (Blocks == 1) {
      load_box(to, from.map, full, column, row, inner, outer);
    } else {
      multicast_box((1 << Blocks) - 1, to, from.map, full, column, row, inner, outer);
    }
  };
  const int k0 = k_tile * static_cast<int>(row_bytes / sizeof(T));
  if (sizeof(T) == 2 && from.is_transposed) {
    const int share = rank * (64 / Blocks);
#pragma unroll
    for (int row = 0; row < Rows; row += 64) load(tile[row + share], row0 + row, k0 + share);
  } else {
    const int share = rank * (Rows / Blocks);
    load(tile[share], k0, row0 + share);
  }
}
// [load]

// [multiply]
/// Starts one group of wgmmas: a whole step, for `Parts` times 64 rows from `a` on.
template <class T, bool TransposedA, bool TransposedB, int Parts, int Count>
__device__ __forceinline__ void start_products(float (&acc)[Parts][Count], const char (*a)[row_bytes], const void* b) {
  begin_wgmmas();
#pragma unroll
  for (int slice = 0; slice < 4; ++slice) {
#pragma unroll
    for (int part = 0; part < Parts; ++part) {
      wgmma<T, TransposedA, TransposedB>(acc[part], operand<TransposedA>(a[64 * part], slice),
                                         operand<TransposedB>(b, slice));
    }
  }
  commit_wgmmas();
}
// [multiply]

/// Calls `body(transposed_a, transposed_b)` with constants, as wgmma needs them. Only a loop over K is compiled four
/// times in this way, where four kernels would each have an epilogue too.
template <class T, class Body>
__device__ __forceinline__ void with_majors(const TmaGemm& p, const Body& body) {
  if constexpr (sizeof(T) == 2) {
    if (p.a.is_transposed && p.b.is_transposed) return body(std::true_type{}, std::true_type{});
    if (p.a.is_transposed) return body(std::true_type{}, std::false_type{});
    if (p.b.is_transposed) return body(std::false_type{}, std::true_type{});
  }
  body(std::false_type{}, std::false_type{});
}

template <int Parts, int Count>
__device__ __forceinline__ void pin_all(float (&acc)[Parts][Count]) {
#pragma unroll
  for (int part = 0; part < Parts; ++part) pin(acc[part]);
}

}  // namespace tierdnn::tier2::matmul

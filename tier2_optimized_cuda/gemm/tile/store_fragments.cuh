/// @file
/// Storing accumulators from the registers in which tensor cores leave them.
///
/// A warp holds 16 rows. Of every 8 columns, lane l has column 2 (l % 4) and the next: two accumulators for row l / 4,
/// and then two for the row 8 below. `rows` are the offsets of those two rows. The whole warp must call.
#pragma once

#include "tier2_optimized_cuda/common/vector.cuh"
#include "tier2_optimized_cuda/gemm/tile/output.cuh"

namespace tierdnn::tier2::gemm {

using RowOffsets = std::int64_t[2];

/// Calls `body(accumulator, whether it lies within C, its offset)`, where offsets count from `starts` by `stride`.
/// Every body is short, and its offset comes from a running sum. So the compiler needs no branches, and can start many
/// loads at once.
template <int Count, class Body>
__device__ __forceinline__ void for_each_accumulator(float (&acc)[Count], int N, const RowOffsets& rows, int n0,
                                                     const RowOffsets& starts, std::int64_t stride, const Body& body) {
  const int n = n0 + 2 * static_cast<int>(threadIdx.x % 4);
#pragma unroll
  for (int lower = 0; lower < 2; ++lower) {
    const int columns_left = rows[lower] >= 0 ? N - n : 0;
    std::int64_t at = starts[lower] + n * stride;
#pragma unroll
    for (int i = 0; i < Count / 4; ++i, at += 8 * stride) {
      body(acc[4 * i + 2 * lower], 8 * i < columns_left, at);
      body(acc[4 * i + 2 * lower + 1], 8 * i + 1 < columns_left, at + stride);
    }
  }
}

/// FusedEpilogue::apply, one step at a time for all accumulators.
template <class T, int Count>
__device__ __forceinline__ void apply_epilogue(float (&acc)[Count], const Output& out, const RowOffsets& rows, int n0) {
  const FusedEpilogue& epilogue = out.epilogue;
  const auto add = [&](const void* terms, float scale, const RowOffsets& starts, std::int64_t stride) {
    for_each_accumulator(acc, out.N, rows, n0, starts, stride, [=](float& value, bool inside, std::int64_t at) {
      value += scale * widen(inside ? static_cast<const T*>(terms)[at] : T{});
    });
  };
  float total = 0;  // It is NaN if any accumulator is.
#pragma unroll
  for (int i = 0; i < Count; ++i) total += acc[i] *= epilogue.alpha;
  epilogue.watch(total);
  if (epilogue.residual_scale != 0) add(epilogue.residual, epilogue.residual_scale, rows, out.column_stride);
  if (epilogue.has_bias) add(epilogue.bias, 1, {}, epilogue.bias_stride);
  if (epilogue.relu) {
#pragma unroll
    for (int i = 0; i < Count; ++i) acc[i] = epilogue.activate(acc[i]);
  }
}

template <class T, int Count>
__device__ __forceinline__ void store_scalars(float (&acc)[Count], const Output& out, const RowOffsets& rows, int n0) {
  T* const data = static_cast<T*>(out.data);
  for_each_accumulator(acc, out.N, rows, n0, rows, out.column_stride, [=](float value, bool inside, std::int64_t at) {
    if (inside) data[at] = narrow<T>(value);
  });
}

/// Four neighbouring lanes hold a 4 x 4 matrix of words, a row each. Two rounds of exchanges transpose it.
__device__ inline void transpose_among_four(unsigned (&words)[4]) {
#pragma unroll
  for (int bit = 1; bit <= 2; ++bit) {
    const bool upper = (threadIdx.x & bit) != 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((i & bit) != 0) continue;
      const unsigned got = __shfl_xor_sync(simt::all_lanes, upper ? words[i] : words[i + bit], bit);
      words[i] = upper ? got : words[i];
      words[i + bit] = upper ? words[i + bit] : got;
    }
  }
}

/// For rows of N entries that are made of aligned vectors.
template <class T, int Count>
__device__ __forceinline__ void store_vectors(const float (&acc)[Count], T* data, int N, const RowOffsets& rows,
                                              int n0) {
  const int quad_lane = threadIdx.x % 4;
  if constexpr (sizeof(T) == 4) {
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      const int n = n0 + 2 * quad_lane + i / 4 * 8;
      const std::int64_t row = rows[i / 2 % 2];
      if (row >= 0 && n < N) *reinterpret_cast<float2*>(data + row + n) = {acc[i], acc[i + 1]};
    }
  } else if constexpr (Count % 16 == 0) {
    // Two 16-bit numbers are too few for one store, so lanes trade until each has 8 adjacent columns.
#pragma unroll
    for (int i = 0; i < Count; i += 16) {
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) {
        unsigned words[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const float* pair = &acc[i + 4 * j + 2 * lower];
          words[j] = Vector<T, 2>::pack(Floats<2>{pair[0], pair[1]}).words;
        }
        transpose_among_four(words);
        const int n = n0 + 2 * i + 8 * quad_lane;
        if (rows[lower] >= 0 && n < N) {
          *reinterpret_cast<uint4*>(data + rows[lower] + n) = {words[0], words[1], words[2], words[3]};
        }
      }
    }
  }
}

// [store]
template <class T, int Count>
__device__ __forceinline__ void store_fragments(float (&acc)[Count], const Output& out, const RowOffsets& rows,
                                                int n0) {
  if (out.epilogue.needs_a_look()) apply_epilogue<T>(acc, out, rows, n0);
  if (sizeof(T) == 2 && out.is_float) {
    store_scalars<float>(acc, out, rows, n0);
  } else if (!out.has_vectors || (sizeof(T) == 2 && Count % 16 != 0)) {
    store_scalars<T>(acc, out, rows, n0);
  } else {
    store_vectors(acc, static_cast<T*>(out.data), out.N, rows, n0);
  }
}
// [store]

}  // namespace tierdnn::tier2::gemm

/// @file
/// Storing sums from the registers in which tensor cores leave them.
///
/// A warp holds a strip of 16 rows. Of every 8 columns, lane l has columns 2 (l % 4) and the next:
/// two sums for row l / 4, and then two for the row 8 below.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"
#include "tier2_optimized_cuda/convolution/shared/vectors.cuh"

namespace tierdnn::tier2 {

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

/// `rows` are the offsets of this lane's two rows. The whole warp must call. Partial sums need no epilogue.
template <class T, bool WithEpilogue, int Count>
__device__ __forceinline__ void store_strip(const Destination& to, const std::int64_t (&rows)[2], int first_column,
                                            float (&sums)[Count]) {
  const int quad_lane = threadIdx.x % 4, my_column = first_column + 2 * quad_lane;
  T* const data = static_cast<T*>(to.data);
  // Every body is short, and its offset comes from a running sum. So the compiler needs no branches, and can start
  // many loads at once.
  const auto for_each_sum = [&](const std::int64_t(&starts)[2], std::int64_t stride, const auto& body) {
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const int columns_left = rows[lower] >= 0 ? to.columns - my_column : 0;
      std::int64_t at = starts[lower] + my_column * stride;
#pragma unroll
      for (int i = 0; i < Count / 4; ++i, at += 8 * stride) {
        body(sums[4 * i + 2 * lower], 8 * i < columns_left, at);
        body(sums[4 * i + 2 * lower + 1], 8 * i + 1 < columns_left, at + stride);
      }
    }
  };

  if (const Epilogue& epilogue = to.epilogue; WithEpilogue && (!epilogue.changes_nothing() || epilogue.saw_nan)) {
    const auto add = [](const void* terms, float scale) {
      return [=](float& sum, bool inside, std::int64_t at) {
        sum += scale * widen(inside ? static_cast<const T*>(terms)[at] : T{});
      };
    };
    float total = 0;  // It is NaN if any sum is.
#pragma unroll
    for (float& sum : sums) total += sum *= epilogue.alpha;
    epilogue.watch(total);
    if (epilogue.z_scale != 0) for_each_sum(rows, to.column_stride, add(epilogue.z, epilogue.z_scale));
    if (epilogue.bias) for_each_sum({}, epilogue.bias_stride, add(epilogue.bias, 1));
    if (epilogue.relu) {
#pragma unroll
      for (float& sum : sums) sum = math::activate({CUDNN_ACTIVATION_RELU, epilogue.propagate_nan}, sum);
    }
  }
  if (WithEpilogue && (!to.has_vectors || (sizeof(T) == 2 && Count % 16 != 0))) {
    for_each_sum(rows, to.column_stride, [&](float sum, bool inside, std::int64_t at) {
      if (inside) data[at] = narrow<T>(sum);
    });
  } else if constexpr (sizeof(T) == 4) {
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      const int column = my_column + i / 4 * 8;
      const std::int64_t row = rows[i / 2 % 2];
      if (row >= 0 && column < to.columns) *reinterpret_cast<float2*>(data + row + column) = {sums[i], sums[i + 1]};
    }
  } else if constexpr (Count % 16 == 0) {
    // Two 16-bit sums are too few for one store, so lanes trade until each has 8 adjacent columns.
#pragma unroll
    for (int i = 0; i < Count; i += 16) {
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) {
        unsigned words[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) words[j] = pack<T>(sums[i + 4 * j + 2 * lower], sums[i + 4 * j + 2 * lower + 1]);
        transpose_among_four(words);
        const int column = first_column + 2 * i + 8 * quad_lane;
        if (rows[lower] >= 0 && column < to.columns) {
          *reinterpret_cast<uint4*>(data + rows[lower] + column) = {words[0], words[1], words[2], words[3]};
        }
      }
    }
  }
}

}  // namespace tierdnn::tier2

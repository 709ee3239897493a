/// @file
/// A warp's two kinds of product, on tensor cores. T is Half, BFloat16, or float for TF32.
#pragma once

#include <cstring>

#include "simt/mma.cuh"
#include "tier2_optimized_cuda/attention/tile/fragments.cuh"

namespace tierdnn::tier2::attention {

/// `mma.sync` cuts a float's last 13 bits off, which would shrink every product. Rounding first takes two instructions
/// for each operand, which outnumber the products. This takes one: it adds 0.35 to 0.7
/// of TF32's last place. So the errors fall evenly, and what TF32 can hold stays as it is.
__device__ inline unsigned nudge_for_tf32(float value) { return __float_as_uint(__fmul_rn(value, 1 + 0x1.7p-12F)); }

template <class T>
struct WarpMma {
  using Cell = T;

  // [dots]
  /// dots(i, j) += a's row i dotted with b's row j. Both have zeros from `depth` to the next multiple of 128 bytes.
  template <int Columns>
  __device__ static void add_dots(Fragment<Columns>& dots, SharedRows<T> a, SharedRows<T> b, int depth) {
    const int lane = lane_index();
    const T* a_row = a.row(lane % 16) + lane / 16 * vector;
    const T* b_row = b.row(lane % 8 + lane / 16 * 8) + lane / 8 % 2 * vector;
#pragma unroll 1
    for (int first = 0; first < depth; first += 8 * vector) {
#pragma unroll
      for (int step = 0; step < 4; ++step) {
        unsigned a_words[4], b_words[4];
        load_rounded(a_words, a_row + first + step * 2 * vector);
#pragma unroll
        for (int n = 0; n < Columns / 8; n += 2) {
          load_rounded(b_words, b_row + 8 * n * b.pitch() + first + step * 2 * vector);
          simt::mma<T>(dots.cells[n], a_words, b_words[0], b_words[1]);
          simt::mma<T>(dots.cells[n + 1], a_words, b_words[2], b_words[3]);
        }
      }
    }
  }
  // [dots]

  // [weighted]
  /// sums' row i += the sum over j of weights(i, j) times row j.
  /// Two blocks of one product's sums, rounded and paired up, are just what the next product wants as its A.
  template <int Columns, int Rows>
    requires(sizeof(T) == 2)
  __device__ static void add_weighted_rows(Fragment<Columns>& sums, const Fragment<Rows>& weights, SharedRows<T> rows) {
    const int lane = lane_index();
#pragma unroll
    for (int j = 0; j < Rows; j += 16) {
      const float *left = weights.cells[j / 8], *right = weights.cells[j / 8 + 1];
      const unsigned a[4] = {pair(left), pair(left + 2), pair(right), pair(right + 2)};
#pragma unroll
      for (int n = 0; n < Columns / 8; n += 2) {
        unsigned b[4];
        simt::load_matrices<true>(b, rows.row(j + lane % 16) + 8 * n + lane / 16 * 8);
        simt::mma<T>(sums.cells[n], a, b[0], b[1]);
        simt::mma<T>(sums.cells[n + 1], a, b[2], b[3]);
      }
    }
  }
  // [weighted]

  /// In TF32, A wants columns t and t + 4 from the lane that has 2t and 2t + 1. A sum's terms may come in any order,
  /// so no weight moves: the lane fetches rows 2t and 2t + 1 to match. `ldmatrix` cannot transpose floats.
  template <int Columns, int Rows>
    requires(sizeof(T) == 4)
  __device__ static void add_weighted_rows(Fragment<Columns>& sums, const Fragment<Rows>& weights, SharedRows<T> rows) {
#pragma unroll
    for (int block = 0; block < Rows / 8; ++block) {
      const float* own = weights.cells[block];
      const unsigned a[4] = {tf32(own[0]), tf32(own[2]), tf32(own[1]), tf32(own[3])};
#pragma unroll
      for (int n = 0; n < Columns / 8; n += 4) {
        const int column = 8 * n + lane_index() / 4 * 4;
        const float4 even = *reinterpret_cast<const float4*>(rows.row(lane_column(block, 0)) + column);
        const float4 odd = *reinterpret_cast<const float4*>(rows.row(lane_column(block, 1)) + column);
        simt::mma<T>(sums.cells[n], a, tf32(even.x), tf32(odd.x));
        simt::mma<T>(sums.cells[n + 1], a, tf32(even.y), tf32(odd.y));
        simt::mma<T>(sums.cells[n + 2], a, tf32(even.z), tf32(odd.z));
        simt::mma<T>(sums.cells[n + 3], a, tf32(even.w), tf32(odd.w));
      }
    }
  }

 private:
  static constexpr int vector = SharedRows<T>::vector;

  __device__ static unsigned tf32(float value) { return nudge_for_tf32(value); }

  __device__ static void load_rounded(unsigned (&words)[4], const T* row) {
    simt::load_matrices(words, row);
    if constexpr (sizeof(T) == 4) {
#pragma unroll
      for (unsigned& word : words) word = tf32(__uint_as_float(word));
    }
  }

  __device__ static unsigned pair(const float* two) {
    const auto word_of = [](auto packed) {
      unsigned word;
      memcpy(&word, &packed, sizeof word);
      return word;
    };
    if constexpr (std::is_same_v<T, Half>) {
      return word_of(__floats2half2_rn(two[0], two[1]));
    } else {
      return word_of(__floats2bfloat162_rn(two[0], two[1]));
    }
  }
};

}  // namespace tierdnn::tier2::attention

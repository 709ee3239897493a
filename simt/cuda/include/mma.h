/// @file
/// WMMA: a warp loads, multiplies and stores small matrices. CUDA leaves open which lane holds which element. Here a
/// fragment is made of blocks of 8 rows, which lanes share out as they do for `mma.sync` in simt/mma.cuh.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "simt/emulator/wmma.hpp"
#include "simt/mma.cuh"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}  // namespace precision

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  static constexpr bool is_sum = std::is_same_v<Use, accumulator>, is_b = std::is_same_v<Use, matrix_b>;
  static constexpr bool is_tf32 = std::is_same_v<T, precision::tf32>;
  using element_type = T;
  using storage_element_type = std::conditional_t<is_tf32, float, T>;

  static constexpr bool is_narrow = K == 16 && M * N == 256 && M % 8 == 0 && N % 8 == 0;
  static_assert(std::is_same_v<T, double> ? M == 8 && N == 8 && K == 4
                : is_tf32                 ? M == 16 && N == 16 && K == 8
                                          : is_narrow || (is_sum && M == 16 && N == 16 && K == 8),
                "WMMA's shapes are 16x16x16, 32x8x16 and 8x32x16; 16x16x8 for TF32; and 8x8x4 for double");
  static_assert(is_sum || !std::is_same_v<T, float>, "WMMA multiplies floats only as precision::tf32");
  static_assert(is_sum == std::is_void_v<Layout>, "matrix_a and matrix_b need a layout, and an accumulator has none");

  /// b is held as its transpose.
  static constexpr simt::emulator::FragmentShape shape{.rows = is_b ? N : M,
                                                       .columns = is_sum ? N : K,
                                                       .run = is_sum ? 2
                                                              : sizeof(storage_element_type) >= 4
                                                                  ? 1
                                                                  : int{4 / sizeof(storage_element_type)}};
  static constexpr int num_elements = shape.rows * shape.columns / simt::warp_size, num_storage_elements = num_elements;

  storage_element_type x[num_elements];
};

inline float __float_to_tf32(float value) {
  return std::bit_cast<float>(simt::round_to_tf32(std::bit_cast<unsigned>(value)) & 0xFFFFE000);
}

namespace detail {

/// Calls `move(element, its place in memory)` for this lane's elements. The warp does that as one.
template <class Fragment, class T, class Move>
void for_each_element(Fragment& matrix, T* memory, unsigned pitch, bool is_row_major, const Move& move) {
  simt::emulator::begin_fragment_access(memory, pitch * sizeof(T));
  for (int i = 0; i < Fragment::num_elements; ++i) {
    const auto [row, column] = Fragment::shape.cell_of(simt::emulator::lane(), i);
    move(
        matrix.x[i],
        memory[is_row_major != Fragment::is_b ? row * std::size_t{pitch} + column : column * std::size_t{pitch} + row]);
  }
  __syncwarp();
}

template <class Fragment>
simt::emulator::FragmentPart part_of(const Fragment& matrix) {
  simt::emulator::FragmentPart part{Fragment::shape};
  for (int i = 0; i < Fragment::num_elements; ++i) {
    if constexpr (Fragment::is_tf32) {
      part.values[i] = std::bit_cast<float>(std::bit_cast<unsigned>(matrix.x[i]) & 0xFFFFE000);
    } else if constexpr (std::is_arithmetic_v<typename Fragment::element_type>) {
      part.values[i] = matrix.x[i];
    } else {
      part.values[i] = static_cast<float>(matrix.x[i]);
    }
  }
  return part;
}

}  // namespace detail

template <class Use, int M, int N, int K, class T, class Layout>
void fill_fragment(fragment<Use, M, N, K, T, Layout>& matrix,
                   const typename fragment<Use, M, N, K, T, Layout>::storage_element_type& value) {
  for (auto& element : matrix.x) element = value;
}

template <class Use, int M, int N, int K, class T, class Layout>
void load_matrix_sync(fragment<Use, M, N, K, T, Layout>& matrix,
                      const typename fragment<Use, M, N, K, T, Layout>::storage_element_type* memory, unsigned pitch) {
  static_assert(!std::is_void_v<Layout>, "loading an accumulator needs mem_row_major or mem_col_major");
  detail::for_each_element(matrix, memory, pitch, std::is_same_v<Layout, row_major>,
                           [](auto& element, const auto& cell) { element = cell; });
}

template <int M, int N, int K, class T>
void load_matrix_sync(fragment<accumulator, M, N, K, T>& matrix, const T* memory, unsigned pitch, layout_t layout) {
  detail::for_each_element(matrix, memory, pitch, layout == mem_row_major,
                           [](T& element, const T& cell) { element = cell; });
}

template <int M, int N, int K, class T>
void store_matrix_sync(T* memory, const fragment<accumulator, M, N, K, T>& matrix, unsigned pitch, layout_t layout) {
  detail::for_each_element(matrix, memory, pitch, layout == mem_row_major,
                           [](const T& element, T& cell) { cell = element; });
}

/// d = a b + c, rounded once. Integers wrap around unless `saturates`.
template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
void mma_sync(fragment<accumulator, M, N, K, D>& d, const fragment<matrix_a, M, N, K, T, LayoutA>& a,
              const fragment<matrix_b, M, N, K, T, LayoutB>& b, const fragment<accumulator, M, N, K, C>& c,
              bool saturates = false) {
  static_assert(
      std::is_integral_v<T> == std::is_same_v<D, int> && (!std::is_same_v<D, __half> || std::is_same_v<T, __half>),
      "bytes are summed in int, and only halves may be summed in half");
  simt::emulator::FragmentPart sums = detail::part_of(c);
  simt::emulator::multiply_add(sums, detail::part_of(a), detail::part_of(b));
  for (int i = 0; i < d.num_elements; ++i) {
    if constexpr (std::is_same_v<D, int>) {
      const auto sum = static_cast<std::int64_t>(sums.values[i]);
      d.x[i] = static_cast<int>(saturates ? std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX) : sum);
    } else {
      d.x[i] = static_cast<D>(sums.values[i]);
    }
  }
}

}  // namespace nvcuda::wmma

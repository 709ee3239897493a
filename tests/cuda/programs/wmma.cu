// WMMA in each type, shape and layout, against plain loops. Small whole numbers make every result exact.
#include <mma.h>

#include "../on_device.h"

using namespace nvcuda::wmma;

constexpr int pitch = 48, cells = 32 * pitch;

/// C = 2 A B + C, by way of shared memory.
template <int M, int N, int K, class T, class Stored, class Sum, class LayoutA, class LayoutB>
__global__ void product(const Stored* A, const Stored* B, Sum* C, layout_t layout) {
  __shared__ __align__(32) Sum tile[cells];
  fragment<matrix_a, M, N, K, T, LayoutA> a;
  fragment<matrix_b, M, N, K, T, LayoutB> b;
  fragment<accumulator, M, N, K, Sum> sums, c;
  for (int i = threadIdx.x; i < cells; i += 32) tile[i] = C[i];
  __syncwarp();
  fill_fragment(sums, Sum(0.0F));
  load_matrix_sync(a, A, pitch);
  load_matrix_sync(b, B, pitch);
  load_matrix_sync(c, tile, pitch, layout);
  mma_sync(sums, a, b, sums);
  mma_sync(c, a, b, c);
  for (int i = 0; i < c.num_elements; ++i) c.x[i] = c.x[i] + sums.x[i];
  store_matrix_sync(C, c, pitch, layout);
}

template <int M, int N, int K, class T, class Sum, class LayoutA, class LayoutB, class Stored = T>
bool is_right(layout_t layout) {
  const auto at = [](bool by_rows, int i, int j) { return by_rows ? i * pitch + j : j * pitch + i; };
  const auto number = [](int i, int period) { return static_cast<float>(i * i % period - 3); };
  std::vector<Stored> A, B;
  std::vector<Sum> C;
  std::vector<double> expected;
  for (int i = 0; i < cells; ++i) {
    A.push_back(Stored(number(i, 7))), B.push_back(Stored(number(i, 11))), C.push_back(Sum(number(i, 13)));
    expected.push_back(number(i, 13));
  }
  for (int i = 0; i < M; ++i) {
    for (int j = 0; j < N; ++j) {
      for (int k = 0; k < K; ++k) {
        expected[at(layout == mem_row_major, i, j)] += 2 * number(at(std::is_same_v<LayoutA, row_major>, i, k), 7) *
                                                       number(at(std::is_same_v<LayoutB, row_major>, k, j), 11);
      }
    }
  }
  const OnDevice<Stored> a(A), b(B);
  const OnDevice<Sum> c(C);
  product<M, N, K, T, Stored, Sum, LayoutA, LayoutB><<<1, 32>>>(a, b, c, layout);
  return c.holds(expected);
}

int main() {
  REQUIRE(is_right<16, 16, 16, half, float, row_major, col_major>(mem_row_major));
  REQUIRE(is_right<16, 16, 16, half, half, col_major, row_major>(mem_col_major));
  REQUIRE(is_right<32, 8, 16, half, float, col_major, col_major>(mem_row_major));
  REQUIRE(is_right<8, 32, 16, __nv_bfloat16, float, row_major, row_major>(mem_col_major));
  REQUIRE(is_right<16, 16, 16, signed char, int, row_major, col_major>(mem_row_major));
  REQUIRE(is_right<32, 8, 16, signed char, int, col_major, row_major>(mem_col_major));
  REQUIRE(is_right<16, 16, 8, precision::tf32, float, row_major, col_major, float>(mem_row_major));
  REQUIRE(is_right<8, 8, 4, double, double, row_major, col_major>(mem_col_major));
  return failures;
}

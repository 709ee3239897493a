#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/common/vector.cuh"
#include "tier2_optimized_cuda/matmul/packing.cuh"
#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::matmul {
namespace {

constexpr int pack_tile = 64, pack_warps = 8;

/// The corner of this block's tile, which is `rows` x `columns`.
struct PackedTile {
  __device__ PackedTile(const Matrices& to, int rows, int columns) {
    const int column_tiles = simt::divide_up(to.columns, columns), row_tiles = simt::divide_up(to.rows, rows);
    const int matrix = blockIdx.x / column_tiles / row_tiles;
    batch = {matrix / to.inner, matrix % to.inner};
    row = blockIdx.x / column_tiles % row_tiles * rows;
    column = blockIdx.x % column_tiles * columns;
  }

  BatchIndex batch;
  int row, column;
};

// [realign]
/// For rows that are contiguous, but start anywhere. A thread gathers a vector from narrow loads, and stores it whole.
/// Those loads cost no extra traffic, since the first brings the warp's sectors into the L1 cache for the rest.
template <class Bits>
__global__ void __launch_bounds__(32 * pack_warps) realign_kernel(Matrices from, Matrices to) {
  constexpr int width = full_width<Bits>, rows_per_warp = 4;
  const auto [batch, row0, column0] = PackedTile(to, rows_per_warp * pack_warps, 32 * width);
  const int first_row = row0 + threadIdx.y * rows_per_warp, column = column0 + threadIdx.x * width;
  simt::wait_for_previous_kernel();
  if (first_row >= to.rows || column >= to.columns) return;

  std::array<Bits, width> vectors[rows_per_warp];
#pragma unroll
  for (int i = 0; i < rows_per_warp; ++i) {
    const Bits* const first = &from.at<Bits>(batch, min(first_row + i, from.rows - 1), column);
    for (int e = 0; e < width; ++e) vectors[i][e] = column + e < from.columns ? first[e] : 0;
  }
#pragma unroll
  for (int i = 0; i < rows_per_warp; ++i) {
    if (first_row + i < to.rows)
      Vector<Bits, width>::pack(vectors[i]).store(&to.at<Bits>(batch, first_row + i, column));
  }
}
// [realign]

/// For any other strides. A warp reads down a column, which is usually contiguous, and writes along a row.
template <class Bits>
__global__ void __launch_bounds__(32 * pack_warps) matmul_transpose_kernel(Matrices from, Matrices to) {
  constexpr int per_thread = pack_tile * pack_tile / (32 * pack_warps);
  __shared__ Bits tile[pack_tile][pack_tile + 4 / sizeof(Bits)];
  const auto [batch, row0, column0] = PackedTile(to, pack_tile, pack_tile);
  simt::wait_for_previous_kernel();

  const auto along = [](int i) { return i % 2 * 32 + static_cast<int>(threadIdx.x); };
  const auto across = [](int i) { return i / 2 * pack_warps + static_cast<int>(threadIdx.y); };
  const Bits* const source = static_cast<const Bits*>(from.data) + from.offset(batch, row0, column0);
#pragma unroll
  for (int i = 0; i < per_thread; ++i) {
    const bool exists = row0 + along(i) < from.rows && column0 + across(i) < from.columns;
    tile[along(i)][across(i)] = exists ? source[from.offset({}, along(i), across(i))] : 0;
  }
  __syncthreads();
  Bits* const target = &to.at<Bits>(batch, row0, column0);
#pragma unroll
  for (int i = 0; i < per_thread; ++i) {
    if (row0 + across(i) < to.rows && column0 + along(i) < to.columns)
      target[across(i) * to.row_stride + along(i)] = tile[across(i)][along(i)];
  }
}

double blocks_of(const Matrices& matrices, int rows, int columns) {
  return 1.0 * matrices.outer * matrices.inner * simt::divide_up(matrices.rows, rows) *
         simt::divide_up(matrices.columns, columns);
}

template <class Bits>
void launch_pack(const Matrices& from, const Matrices& to, simt::Stream stream) {
  const bool has_rows = from.column_stride == 1;
  const double blocks =
      has_rows ? blocks_of(to, 4 * pack_warps, 32 * full_width<Bits>) : blocks_of(to, pack_tile, pack_tile);
  simt::launch_dependent(has_rows ? realign_kernel<Bits> : matmul_transpose_kernel<Bits>, static_cast<unsigned>(blocks),
                         dim3(32, pack_warps), 0, stream, from, to);
}

}  // namespace

double pack_blocks(const Matrices& from) { return blocks_of(from, 32, 32); }

Matrices with_row_vectors(const Matrices& given, Schedule& schedule) {
  if (has_row_vectors(given, schedule)) return given;
  Matrices copy = given;
  copy.columns = round_up(given.columns, 16 / given.element_bytes);  // The new columns are zeros.
  copy.column_stride = 1;
  // Long rows start on whole cache lines, so that a tile's row is one line and not parts of two.
  copy.row_stride = copy.columns < 1024 ? copy.columns : round_up(copy.columns, 128 / given.element_bytes);
  const std::int64_t matrix = copy.rows * copy.row_stride;
  copy.inner_stride = copy.inner > 1 ? matrix : 0;
  copy.outer_stride = copy.outer > 1 ? matrix * copy.inner : 0;
  copy.data = schedule.take<std::byte>(matrix * copy.inner * copy.outer * copy.element_bytes);
  schedule.add(tuning::copy(schedule.context.device, 2 * copy.bytes()), [&] {
    (given.element_bytes == 4 ? launch_pack<std::uint32_t> : launch_pack<std::uint16_t>)(given, copy,
                                                                                         schedule.context.stream);
  });
  return copy;
}

}  // namespace tierdnn::tier2::matmul

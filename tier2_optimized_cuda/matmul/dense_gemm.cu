#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/gemm/epilogue.cuh"
#include "tier2_optimized_cuda/matmul/dense_gemm.cuh"

namespace tierdnn::tier2::matmul {
namespace {

constexpr int pack_tile = 32, pack_rows = 8;

/// Copies matrices to row-major ones that are padded with zeros. A warp reads along whichever axis is contiguous.
template <class Bits>
__global__ void __launch_bounds__(pack_tile* pack_rows) matmul_pack_kernel(Matrices from, Matrices to) {
  __shared__ Bits tile[pack_tile][pack_tile + 1];
  const int column_tiles = simt::divide_up(to.columns, pack_tile), row_tiles = simt::divide_up(to.rows, pack_tile);
  const int column0 = blockIdx.x % column_tiles * pack_tile, row0 = blockIdx.x / column_tiles % row_tiles * pack_tile;
  const int matrix = blockIdx.x / column_tiles / row_tiles;
  const BatchIndex batch{matrix / to.inner, matrix % to.inner};

  for (int i = threadIdx.y; i < pack_tile; i += pack_rows) {
    const int row = from.column_stride == 1 ? i : threadIdx.x, column = from.column_stride == 1 ? threadIdx.x : i;
    const bool exists = row0 + row < from.rows && column0 + column < from.columns;
    tile[row][column] = exists ? from.at<Bits>(batch, row0 + row, column0 + column) : 0;
  }
  __syncthreads();
  for (int row = threadIdx.y, column = threadIdx.x; row < pack_tile; row += pack_rows) {
    if (row0 + row < to.rows && column0 + column < to.columns) {
      to.at<Bits>(batch, row0 + row, column0 + column) = tile[row][column];
    }
  }
}

double pack_blocks(const Matrices& from) {
  return 1.0 * from.outer * from.inner * simt::divide_up(from.rows, pack_tile) *
         simt::divide_up(from.columns, pack_tile);
}

bool is_ready(const Matrices& matrices, const Schedule& schedule) {
  return matrices.has_row_vectors() && !schedule.may_be_misaligned(matrices.data);
}

/// The matrices with rows of aligned vectors: themselves if possible, or else a copy in the workspace.
Matrices with_row_vectors(const Matrices& given, Schedule& schedule) {
  if (is_ready(given, schedule)) return given;
  Matrices copy = given;
  copy.columns = round_up(given.columns, 16 / given.element_bytes);
  copy.column_stride = 1;
  copy.row_stride = copy.columns;
  copy.inner_stride = copy.inner > 1 ? copy.rows * copy.row_stride : 0;
  copy.outer_stride = copy.outer > 1 ? copy.rows * copy.row_stride * copy.inner : 0;
  copy.data = schedule.take<std::byte>(static_cast<std::int64_t>(copy.bytes()));
  schedule.add(tuning::copy(schedule.context.device, 2 * copy.bytes()), [&] {
    simt::launch(given.element_bytes == 4 ? matmul_pack_kernel<std::uint32_t> : matmul_pack_kernel<std::uint16_t>,
                 static_cast<unsigned>(pack_blocks(given)), dim3(pack_tile, pack_rows), 0, schedule.context.stream,
                 given, copy);
  });
  return copy;
}

}  // namespace

Support can_load_vectors(const Matmul& p) {
  if (p.a.type == CUDNN_DATA_DOUBLE) return decline("it takes no doubles");
  if (std::max({tiles_of(p, {64, 64}), pack_blocks(p.a), pack_blocks(p.b)}) > 1 << 30) {
    return decline("too many tiles for one grid");
  }
  return first_objection({indices_fit_32_bits(p), gemm::EpiloguePlan(p.epilogue, p.c, p.a.type, 3).support()});
}

void schedule_main_loop(const Matmul& p, const MainLoop& loop, const Matrices& c, std::int64_t split_stride,
                        const FusedEpilogue& epilogue, Schedule& schedule) {
  const Matrices a = with_row_vectors(p.a, schedule), given_b(p.b);
  const bool b_is_k_major = !loop.takes_n_major_b || !is_ready(given_b, schedule);
  const Matrices b = b_is_k_major ? with_row_vectors(given_b.transposed(), schedule) : given_b;

  schedule.add(loop.cost, [&] {
    const int m_tiles = simt::divide_up(p.M(), loop.shape.m), n_tiles = simt::divide_up(p.N(), loop.shape.n);
    const auto batches = static_cast<int>(p.batches());
    loop.launch({.type = p.a.type,
                 .a = a,
                 .b = b,
                 .b_is_k_major = b_is_k_major,
                 .c = c,
                 .split_stride = split_stride,
                 .output = {c.data, c.columns, c.column_stride, c.has_row_vectors(), c.element_bytes == 4, epilogue},
                 .shape = loop.shape,
                 .tiles = loop.splits * batches * m_tiles * n_tiles,
                 .k_tiles = k_tiles_of(p),
                 .k_tiles_per_split = simt::divide_up(k_tiles_of(p), loop.splits),
                 .by_n_tiles = n_tiles,
                 .by_m_tiles = m_tiles,
                 .by_batches = batches,
                 .by_inner = p.c.shape[1]},
                schedule.context);
  });
}

void schedule_whole(const Matmul& p, const MainLoop& loop, Schedule& schedule) {
  gemm::EpiloguePlan plan(p.epilogue, p.c, p.a.type, 3);
  plan.schedule_around(schedule, [&] { schedule_main_loop(p, loop, plan.target, 0, plan.fused, schedule); });
}

}  // namespace tierdnn::tier2::matmul

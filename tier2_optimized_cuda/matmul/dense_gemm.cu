#include "tier2_optimized_cuda/gemm/epilogue.cuh"
#include "tier2_optimized_cuda/matmul/dense_gemm.cuh"
#include "tier2_optimized_cuda/matmul/packing.cuh"

namespace tierdnn::tier2::matmul {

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
  const bool b_is_k_major = !loop.takes_n_major_b || !has_row_vectors(given_b, schedule);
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

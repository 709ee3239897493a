/// @file
/// Matmul's rungs `shared_tiles` and `register_tiles`: the first two GEMM kernels, on matrices as they lie.
#include "device_math/epilogue.cuh"
#include "tier2_optimized_cuda/gemm/1_shared_tiles.cuh"
#include "tier2_optimized_cuda/gemm/2_register_tiles.cuh"
#include "tier2_optimized_cuda/matmul/matrices.cuh"
#include "tier2_optimized_cuda/tuning/gemm.hpp"

namespace tierdnn::tier2::matmul {
namespace {

// [operands]
template <class T>
struct DenseOperands {
  using Real = Accumulator<T>;

  explicit DenseOperands(const Matmul& p)
      : M(p.M()), N(p.N()), K(p.K()), by_inner(p.c.shape[1]), A(p.a), B(p.b), C(p.epilogue, p.c) {}

  __device__ Real a(int batch, int m, int k) const { return widen(A.at<T>(by_inner.divide(batch), m, k)); }
  __device__ Real b(int batch, int k, int n) const { return widen(B.at<T>(by_inner.divide(batch), k, n)); }
  /// A call, rather than a copy of the epilogue for each accumulator, keeps a kernel short.
  [[gnu::noinline]] __device__ void store(int batch, int m, int n, Real acc) const {
    const auto [outer, inner] = by_inner.divide(batch);
    C.store(acc, outer, inner, {0, m, n});
  }

  int M, N, K;
  FastDivmod by_inner;
  Matrices A, B;
  math::DeviceEpilogue<Real> C;
};
// [operands]

Support fits_one_grid(const Matmul& p, int tile_m) {
  const bool fits = std::max<std::int64_t>(p.batches(), simt::divide_up(p.M(), tile_m)) <= simt::max_grid_height;
  return fits ? indices_fit_32_bits(p) : decline("too many matrices or rows for one grid");
}

Support shared_tiles_applies(const Matmul& p, const Context&) { return fits_one_grid(p, gemm::shared_tiles::tile); }

void schedule_shared_tiles(const Matmul& p, Schedule& schedule) {
  const auto tiles = [](int size) { return simt::divide_up(size, gemm::shared_tiles::tile); };
  const auto batches = static_cast<int>(p.batches());
  const double blocks = 1.0 * batches * tiles(p.M()) * tiles(p.N());
  schedule.add(tuning::shared_tiles(schedule.context.device, blocks, tiles(p.K())), [&] {
    with_type(p.a.type,
              [&]<class T>() { gemm::shared_tiles::launch(DenseOperands<T>(p), batches, schedule.context.stream); });
  });
}

Support register_tiles_applies(const Matmul& p, const Context&) {
  if (p.a.type != CUDNN_DATA_FLOAT) return decline("it takes only float");
  return first_objection({fits_one_grid(p, gemm::register_tiles::tile_m), sum_is_short(p.K())});
}

void run_register_tiles(const Matmul& p, const Context& context) {
  gemm::register_tiles::launch(DenseOperands<float>(p), static_cast<int>(p.batches()), context.stream);
}

}  // namespace

Rungs any_strides_rungs() {
  return {make_rung<Matmul>({"register_tiles", "a thread adds outer products to 8 x 8 accumulators"},
                            register_tiles_applies, run_register_tiles),
          make_rung<Matmul>({"shared_tiles", "a block loads tiles of A and B into shared memory"}, shared_tiles_applies,
                            schedule_shared_tiles)};
}

}  // namespace tierdnn::tier2::matmul

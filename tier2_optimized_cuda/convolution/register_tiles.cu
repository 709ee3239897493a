/// @file
/// Implicit GEMM with register tiles, vector loads and double buffering.
///
/// @par Bottleneck
/// The implicit_gemm rung reads two words of shared memory for each multiply-add, works out every address from
/// scratch, and multiplies nothing while it waits for a tile.
/// @par Idea
/// A thread keeps 8 x 8 sums in registers, so that 16 words serve 64 multiply-adds. With channels innermost, one
/// address serves a 16-byte vector. The next tile is copied while this one is multiplied (shared/pipeline.cuh).
/// @par Applies when
/// Float; flat images; one group, or groups of whole tiles.
/// Operands whose channels are not innermost are copied to the workspace.
/// @par Numerics and ceiling
/// Deterministic, in plain float. The limit is the float units' peak, which only tensor cores or fewer
/// multiplications can pass.
#include "tier2_optimized_cuda/convolution/shared/register_tile.cuh"

namespace tierdnn::tier2 {
namespace {

struct FloatArithmetic {
  using Word = float;
  static constexpr double cycles_per_step = 3500;

  __device__ static float multiply_add(float a, float b, float sum) { return sum + a * b; }

  template <class Loader>
  __device__ static void store(const Loader& loader, std::int64_t row, int column, float sum) {
    const Destination& to = loader.to;
    const std::int64_t at = row + column * to.column_stride;
    if (!to.epilogue.changes_nothing() || to.epilogue.saw_nan) {
      to.epilogue.watch(sum);
      sum = to.epilogue.apply<float>(sum, at, column);
    }
    static_cast<float*>(to.data)[at] = sum;
  }
};

Support applies(const Task& task, const Context&) {
  return task.type == CUDNN_DATA_FLOAT ? can_lower(task) : decline("it takes only float");
}

}  // namespace

extern constexpr Method register_tiles_method{applies, pipeline::convolve<float, RegisterTile<FloatArithmetic>>};

Rungs register_tiles_rungs() {
  return rungs_of<register_tiles_method>(
      {"register_tiles", "implicit GEMM with 8 x 8 sums per thread and double-buffered vector loads"},
      {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2

/// @file
/// Implicit GEMM on tensor cores, by mma.sync and ldmatrix.
///
/// @par Bottleneck
/// The register_tiles rung keeps the float units busy, and they can do no more.
/// @par Idea
/// One mma.sync instruction multiplies a 16 x 8 tile 32 bytes deep, and one ldmatrix fetches a warp's operand for it
/// in the right registers. The loaders and the main loop stay as they were.
/// @par Applies when
/// Half, bfloat16 or float with TF32 allowed; flat images; one group, or groups of whole tiles; compute capability 8.0.
/// Operands whose channels are not innermost are copied to the workspace.
/// @par Numerics and ceiling
/// Deterministic, with float sums. TF32 rounds both factors to 11 bits. The multiplications are now so quick that
/// threads spend most of their instructions on addresses, and on moving operands through registers.
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/convolution/shared/fragments.cuh"
#include "tier2_optimized_cuda/convolution/shared/pipeline.cuh"

namespace tierdnn::tier2 {
namespace {

// [multiplier]
/// A warp computes two strips of 16 rows, across the whole tile.
template <class T>
struct WarpTile {
  static constexpr double cycles_per_step = 1250;
  static constexpr int vector = pipeline::vector<T>;

  /// 16 lines, 32 bytes deep, in the order that `mma` wants for its first operand.
  template <class Tile>
  __device__ static void load(unsigned (&blocks)[4], Tile& tile, int line, int k) {
    const int lane = threadIdx.x % 32;
    if constexpr (Tile::depth_innermost) {
      simt::load_matrices(blocks, tile.at(line + lane % 16, k + lane / 16 * vector));
    } else if constexpr (sizeof(T) == 2) {
      simt::load_matrices<true>(blocks, tile.at(line + lane / 8 % 2 * 8, k + lane / 16 * 8 + lane % 8));
    } else {  // ldmatrix cannot transpose floats.
      for (int i = 0; i < 4; ++i)
        blocks[i] = __float_as_uint(*tile.at(line + i % 2 * 8 + lane / 4, k + i / 2 * 4 + lane % 4));
    }
    if constexpr (sizeof(T) == 4) {
      for (unsigned& word : blocks) word = simt::round_to_tf32(word);
    }
  }

  template <class TileA, class TileB>
  __device__ void multiply(TileA& tile_a, TileB& tile_b) {
#pragma unroll
    for (int k = 0; k < pipeline::step_depth<T>; k += 2 * vector) {
      unsigned a[2][4], b[4];
      for (int strip = 0; strip < 2; ++strip) load(a[strip], tile_a, first_row(strip), k);
#pragma unroll
      for (int column = 0; column < pipeline::tile_columns; column += 16) {
        load(b, tile_b, column, k);
        for (int strip = 0; strip < 2; ++strip) {
          simt::mma<T>(&sums[strip][column / 2], a[strip], b[0], b[2]);
          simt::mma<T>(&sums[strip][column / 2 + 4], a[strip], b[1], b[3]);
        }
      }
    }
  }
  // [multiplier]

  template <class Loader>
  __device__ void store(const Loader& loader) {
#pragma unroll
    for (int strip = 0; strip < 2; ++strip) {
      const int row = first_row(strip) + threadIdx.x % 32 / 4;
      store_strip<typename Loader::Result, true>(loader.to, {loader.row_offset(row), loader.row_offset(row + 8)},
                                                 loader.first_column, sums[strip]);
    }
  }

  __device__ static int first_row(int strip) { return threadIdx.x / 32 * 32 + 16 * strip; }

  float sums[2][pipeline::tile_columns / 2];
};

Support applies(const Task& task, const Context& context) {
  if (!simt::has_mma(context.device)) return decline("it needs a build for compute capability 8.0 or above");
  if (const Support support = tensor_cores_allowed(task); support.reason_to_decline) return support;
  return can_lower(task);
}

void convolve(const Task& task, Steps& steps) {
  with_small_type(task.type, [&]<class T>() { pipeline::convolve<T, WarpTile<T>>(task, steps); });
}

}  // namespace

extern constexpr Method mma_sync_method{applies, convolve};

Rungs mma_sync_rungs() {
  return rungs_of<mma_sync_method>({"mma_sync", "implicit GEMM on tensor cores, by mma.sync and ldmatrix", 0, true},
                                   {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2

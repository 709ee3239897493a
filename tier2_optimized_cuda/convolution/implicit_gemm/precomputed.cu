/// @file
/// The `precomputed` rung: an implicit GEMM in plain float that reads NCHW where it lies, through a table of offsets.
///
/// @par Bottleneck
/// The register_tiles rung first copies x to NHWC, and pads a first layer's three channels. cuBLAS takes an NCHW image
/// as it is only under a 1 x 1 filter, and then a small image fills its tiles badly.
/// @par Idea
/// An outer product wants neighbouring windows side by side, which is how NCHW has them. Give each thread one window to
/// load. Entry k of any window lies at the same offset from its corner, so the block works those out once, in a table.
/// A load then costs one addition, and one test of bits for the padding.
/// @par Applies when
/// fprop in float, with rows that are adjacent in memory and at most 31 taps along all axes together. Any groups,
/// strides and dilation. It needs no workspace.
/// @par Numerics and ceiling
/// Deterministic, in plain float. Most instructions are multiply-adds, so the float units are the limit.
#include "tier2_optimized_cuda/common/vector.cuh"
#include "tier2_optimized_cuda/convolution/common/solver.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/offset_table.cuh"
#include "tier2_optimized_cuda/tuning/shapes.hpp"

namespace tierdnn::tier2 {
namespace {
namespace precomputed {

constexpr int tile_windows = 128, tile_filters = 64, tile_k = 8, threads = tile_windows;
constexpr int weights_each = tile_filters * tile_k / threads;

using offset_table::Entry;

struct Params {
  /// k runs through a filter in the order of its memory.
  __device__ Entry entry(int k) const {
    const auto [slower, channel] = by_channels.divide(k);
    const auto [outer, r] = conv.taps.unflatten(w.stride_c == 1 ? slower : k);
    const auto offset = static_cast<int>(x.offset(0, w.stride_c == 1 ? channel : outer, r * conv.tap_step));
    return {offset, k < gemm_k ? offset_table::bits_of_tap(r, conv.R) : offset_table::past_the_end};
  }

  Indexing conv;
  Image x, w, y;
  FusedEpilogue epilogue;
  int gemm_k;
  FastDivmod by_channels, by_filter_tiles;
};

// [kernel]
/// Four spare words in a row of weights spread a warp's transposing stores over the banks.
struct alignas(16) Stage {
  float pixels[tile_k][tile_windows], weights[tile_k][tile_filters + 4];
};

/// A thread has 8 filters by 8 windows. Its windows are 8 apart, so that a warp stores whole sectors, and each is
/// placed in the stage where that makes four of them one vector. The grid is (windows, filters) by groups.
__global__ void __launch_bounds__(threads, 4) precomputed_kernel(const __grid_constant__ Params p) {
  __shared__ Stage stages[2];
  __shared__ std::int64_t y_offsets[tile_windows];
  Entry* const table = simt::dynamic_shared<Entry>();
  const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32, group = blockIdx.y;
  const auto [window_tile, filter_tile] = p.by_filter_tiles.divide(blockIdx.x);
  const int first_filter = group * p.conv.Kg + filter_tile * tile_filters, filters_end = (group + 1) * p.conv.Kg;
  for (int k = thread; k < round_up(p.gemm_k, tile_k); k += threads) table[k] = p.entry(k);

  const auto [n, window] = p.conv.outputs.unflatten(window_tile * tile_windows + thread);
  const Point corner = p.conv.input_pixel(window, {});
  const unsigned absent =
      n < p.conv.N ? offset_table::bits_in_padding(corner, p.conv.tap_step, p.conv.R, p.conv.H) : ~0U;
  const float* const x = &p.x.at<float>(n, group * p.conv.Cg, corner);
  y_offsets[thread] = n < p.conv.N ? p.y.offset(n, 0, window) : -1;
  int filters[weights_each];
  for (int i = 0; i < weights_each; ++i) {
    filters[i] = min(first_filter + thread / tile_k + i * threads / tile_k, filters_end - 1) * p.gemm_k;
  }

  float pixels[tile_k], weights[weights_each], acc[8][8] = {};
  const auto load = [&](int first_k) {
#pragma unroll
    for (int k = 0; k < tile_k; ++k) {
      const Entry entry = table[first_k + k];
      pixels[k] = (entry.bits & absent) == 0 ? x[entry.offset] : 0;
    }
    const int k = first_k + thread % tile_k;
#pragma unroll
    for (int i = 0; i < weights_each; ++i) {
      weights[i] = k < p.gemm_k ? static_cast<const float*>(p.w.data)[filters[i] + k] : 0;
    }
  };
  const int row = warp / 2 * 32 + lane / 8 * 4, column = warp % 2 * 64;
  __syncthreads();  // The table is complete.
  load(0);
  for (int first_k = 0; first_k < p.gemm_k; first_k += tile_k) {
    Stage& stage = stages[first_k / tile_k % 2];
#pragma unroll
    for (int k = 0; k < tile_k; ++k) stage.pixels[k][warp * 32 + lane % 8 * 4 + lane / 8] = pixels[k];
#pragma unroll
    for (int i = 0; i < weights_each; ++i) stage.weights[thread % tile_k][(thread + i * threads) / tile_k] = weights[i];
    __syncthreads();  // This stage is complete, and nobody still reads the other.
    if (first_k + tile_k < p.gemm_k) load(first_k + tile_k);

#pragma unroll
    for (int k = 0; k < tile_k; ++k) {
      Floats<4> a[2], b[2];
      for (int half = 0; half < 2; ++half) {
        a[half] = Vector<float, 4>::load(&stage.weights[k][row + 16 * half]).unpack();
        b[half] = Vector<float, 4>::load(&stage.pixels[k][column + lane % 8 * 4 + 32 * half]).unpack();
      }
#pragma unroll
      for (int i = 0; i < 64; ++i) acc[i / 8][i % 8] += a[i / 32][i / 8 % 4] * b[i % 8 / 4][i % 4];
    }
  }

  const auto for_each_result = [&](const auto& body) {
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const std::int64_t at = y_offsets[column + lane % 8 + 8 * j];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int k = first_filter + row + i / 4 * 16 + i % 4;
        if (at >= 0 && k < filters_end) body(acc[i][j], at + k * p.y.stride_c, k);
      }
    }
  };
  if (!p.epilogue.is_identity()) {
    for_each_result([&](float& sum, std::int64_t at, int k) { sum = p.epilogue.apply<float>(sum, at, k); });
  }
  for_each_result([&](float sum, std::int64_t at, int) { static_cast<float*>(p.y.data)[at] = sum; });
}
// [kernel]

int table_bytes(const ConvProblem& problem) { return round_up(problem.gemm_k(), tile_k) * int{sizeof(Entry)}; }

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  const Convolution& conv = problem.conv;
  const int filter_tiles = simt::divide_up(conv.Kg, tile_filters), gemm_k = problem.gemm_k();
  const dim3 grid(simt::divide_up(problem.y.pixels(), tile_windows) * filter_tiles, conv.groups);
  const double steps = simt::divide_up(gemm_k, tile_k);
  schedule.add(tuning::precomputed(schedule.context.device, 1.0 * grid.x * grid.y, steps, problem.bytes()), [&] {
    simt::launch(precomputed_kernel, grid, threads, table_bytes(problem), schedule.context.stream,
                 Params{conv, problem.x, problem.w, problem.y, problem.epilogue, gemm_k, conv.Cg, filter_tiles});
  });
}

Support applies(const ConvProblem& problem, const Context& context) {
  const Convolution& conv = problem.conv;
  if (problem.type != CUDNN_DATA_FLOAT) return decline("it takes only float");
  if (problem.x.stride_w != 1 || problem.y.stride_w != 1) return decline("a row's pixels are not adjacent");
  if (const Support support = offset_table::has_bits_for(conv.R); support.reason_to_decline) return support;
  if (problem.x.offset(0, conv.Cg - 1, (conv.R - 1) * conv.dilation) >= 1 << 30) {
    return decline("a window spans more than 2^30 elements");
  }
  if (conv.groups > simt::max_grid_height || problem.y.bytes() > 0x1p36) return decline("too many tiles for one grid");
  if (const Support support = problem.sums_are_short(); support.reason_to_decline) return support;
  const bool fits =
      table_bytes(problem) + 3 * int{sizeof(Stage)} <= std::min(context.device.shared_bytes_per_block, 48 << 10);
  return fits ? accept : decline("its table does not fit in one block");
}

}  // namespace precomputed
}  // namespace

Rungs precomputed_rungs() {
  return fprop_rungs({precomputed::applies, precomputed::schedule_pass, true},
                     {"precomputed", "implicit GEMM on NCHW as it lies, through a table of offsets"},
                     CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
}

}  // namespace tierdnn::tier2

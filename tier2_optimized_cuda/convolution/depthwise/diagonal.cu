/// @file
/// The `diagonal` rung: a depthwise wgrad on tensor cores, of whose products it keeps one in eight.
///
/// @par Bottleneck
/// depthwise_tiles spends an instruction on each multiply-add, and more on widening 16-bit numbers. With 7 x 7 filters
/// that takes several times as long as loading x and dy.
/// @par Idea
/// Pretend that 8 neighbouring channels are one group. One tap's dw is then an 8 x 8 matrix, summed over a row of
/// windows, and the real weights lie on its diagonal. Seven products in eight are wasted, but one `mma` does two taps
/// for 16 windows, which would take eight multiply-adds of the whole warp. A row of x is loaded once for all the
/// filter's rows.
/// @par Applies when
/// wgrad in 16 bits, with a filter and pixels that depthwise_tiles would take. A group may have 1, 2, 4 or 8 channels,
/// and as many filters. The workspace holds the partial sums.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. A NaN spoils other channels' sums only off the diagonal. Memory bandwidth is
/// the limit.
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/convolution/common/partial_sums.cuh"
#include "tier2_optimized_cuda/convolution/depthwise/tiles.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"

namespace tierdnn::tier2 {
namespace {
namespace diagonal {

constexpr int most_warps = 8, step_windows = 16;

/// How many of the largest blocks an SM has the registers for.
constexpr int blocks_per_sm(int taps) { return taps == 3 ? 3 : taps == 5 ? 2 : 1; }

struct Params {
  Image x, dy;
  Point pad, size, halo;
  PointDivmod by_tiles;
  int tiles, stride, group;
  int pitch;  ///< The vectors from one pixel to the next. An odd number spreads 8 pixels over all banks.
  PartialSums partials;
};

/// A warp has one vector of channels. The grid is runs of channels by splits of the tiles.
template <class T, int Taps>
__global__ void __launch_bounds__(32 * most_warps, blocks_per_sm(Taps))
    diagonal_kernel(const __grid_constant__ Params p) {
  constexpr int pairs = (Taps + 1) / 2;
  const int lane = threadIdx.x, warp = threadIdx.y, thread = warp * 32 + lane, threads = 32 * blockDim.y;
  const int first_c = 8 * blockIdx.x * blockDim.y, vectors = min(static_cast<int>(blockDim.y), (p.x.C - first_c) / 8);
  const int x_count = p.halo.h * p.halo.w * p.pitch, stage_count = x_count + p.size.h * p.size.w * p.pitch;
  uint4* const shared = simt::dynamic_shared<uint4>();  // A vector of zeros, and then two stages.
  const auto start_tile = [&](int index, uint4* stage) {
    if (index < p.tiles) {
      const auto [n, tile] = p.by_tiles.unflatten(index);
      const Point first = tile * p.size;
      depthwise_tiles::start_loading<T>({stage, p.halo, p.pitch, vectors}, p.x, n, first_c,
                                        first * Point{0, p.stride, p.stride} - p.pad, thread);
      depthwise_tiles::start_loading<T>({stage + x_count, p.size, p.pitch, vectors}, p.dy, n, first_c, first,
                                        threads - 1 - thread);
    }
    simt::commit_copies();
  };
  float acc[Taps][pairs][4] = {};
  if (thread == 0) shared[0] = {};
  simt::wait_for_previous_kernel();

  start_tile(blockIdx.y, shared + 1);
  for (int index = blockIdx.y, turn = 0; index < p.tiles; index += gridDim.y, turn = 1 - turn) {
    start_tile(index + gridDim.y, shared + 1 + (1 - turn) * stage_count);
    simt::wait_for_copies<1>();
    __syncthreads();
    const Point first = p.by_tiles.unflatten(index).at * p.size;
    const int rows = min(p.size.h, p.dy.H - first.h), columns = min(p.size.w, p.dy.W - first.w);
    const int top = first.h * p.stride - p.pad.h, end = min((rows - 1) * p.stride + Taps, p.x.H - top);

    // [loop]
    // A lane names one window of x and one of dy. Past dy's end both get zeros, since x may be NaN there.
    const int x_window = lane % 8 + lane / 16 * 8, dy_window = lane % 16, mine = 1 + turn * stage_count + warp;
    const auto x_at = [&](int h, int s) {
      return x_window < columns ? mine + (h * p.halo.w + x_window * p.stride + min(s, Taps - 1)) * p.pitch : 0;
    };
    const auto dy_at = [&](int i) {
      return dy_window < columns ? mine + x_count + (i * p.size.w + dy_window) * p.pitch : 0;
    };
    for (int h = max(-top, 0); h < end && warp < vectors; ++h) {
      // Row r of the filter joins this row of x to row (h - r) / stride of dy, if there is one.
      const auto dy_row = [&](int r) { return min(max(h - r, 0) >> (p.stride - 1), rows - 1); };
      unsigned x[pairs][4], dy[pairs][4];
#pragma unroll
      for (int i = 0; i < pairs; ++i) {
        simt::load_matrices<true>(x[i], shared + x_at(h, 2 * i + lane / 8 % 2));
        simt::load_matrices<true>(dy[i], shared + dy_at(dy_row(2 * i + lane / 16)));
      }
#pragma unroll
      for (int r = 0; r < Taps; ++r) {
        if (dy_row(r) * p.stride + r != h) continue;
#pragma unroll
        for (int i = 0; i < pairs; ++i) simt::mma<T>(acc[r][i], x[i], dy[r / 2][r % 2 * 2], dy[r / 2][r % 2 * 2 + 1]);
      }
    }
    // [loop]
    __syncthreads();  // Nobody still reads these tiles.
  }

  // A lane has the sums of one channel of x with two of dy.
#pragma unroll
  for (int j = 0; j < 2; ++j) {
    const int c = lane / 4, k = lane % 4 * 2 + j;
    if (warp >= vectors || c / p.group != k / p.group) continue;
    float* const sums = p.partials.at(blockIdx.y, c % p.group, 0, first_c + 8 * warp + k);
#pragma unroll
    for (int tap = 0; tap < Taps * Taps; ++tap) {
      sums[tap * p.partials.tap_stride] = acc[tap / Taps][tap % Taps / 2][tap % Taps % 2 * 2 + j];
    }
  }
}

/// Takes the tallest tile that leaves each SM a block, and room for as many blocks as hide each other's waits.
struct Plan {
  Plan(const ConvProblem& problem, const tuning::Device& device) {
    const Convolution& conv = problem.conv;
    const int taps = conv.R.h, wanted_blocks = taps == 7 ? 1 : 2;
    warps = even_piece(conv.C / 8, most_warps);
    runs = simt::divide_up(conv.C / 8, warps);
    for (int tallest = 14; tallest > 0; --tallest) {
      size = {1, even_piece(conv.P.h, tallest), even_piece(conv.P.w, step_windows)};
      halo = (size - 1) * conv.stride + conv.R;
      tiles = (conv.P + size - 1) / size;
      shared_bytes = 16 * (1 + 2 * (warps | 1) * static_cast<int>(volume(halo) + volume(size)));
      resident = std::min(tuning::blocks_that_fit(device, shared_bytes), blocks_per_sm(taps) * most_warps / warps);
      const bool too_few = tallest > 4 && volume(tiles) * conv.N * runs < device.multiprocessors / 2;
      if (resident >= wanted_blocks && !too_few) break;
    }
  }

  Point size, halo, tiles;
  int warps, runs, shared_bytes = 0, resident = 0;
};

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  const Context& context = schedule.context;
  const Convolution& conv = problem.conv;
  const Plan plan(problem, context.device);
  const int tiles = conv.N * static_cast<int>(volume(plan.tiles));
  const int most_splits =
      splits_for(problem, problem.gemm_k(), plan.resident * context.device.multiprocessors / plan.runs);
  const int tiles_each = simt::divide_up(tiles, most_splits);
  const Image dw = problem.dw().swapped().flipped_if(conv.flip);
  const PartialSums partials(dw, simt::divide_up(tiles, tiles_each), dw.C, schedule);

  const double cost = tuning::diagonal(context.device, 1.0 * plan.runs * partials.splits,
                                       {plan.warps, plan.resident, conv.R.h, tiles_each, plan.halo.h}, problem.bytes());
  schedule.add(cost, [&] {
    const Params p{problem.x, problem.dy(),  conv.pad, plan.size,      plan.halo, plan.tiles,
                   tiles,     conv.stride.h, conv.Cg,  plan.warps | 1, partials};
    with_index<3>(conv.R.h / 2 - 1, [&]<int Index>() {
      constexpr int taps = 3 + 2 * Index;
      simt::launch_dependent(
          problem.type == CUDNN_DATA_HALF ? diagonal_kernel<Half, taps> : diagonal_kernel<BFloat16, taps>,
          dim3(plan.runs, partials.splits), dim3(32, plan.warps), plan.shared_bytes, context.stream, p);
    });
  });
  reduce_splits(partials, dw, problem, schedule);
}

Support applies(const ConvProblem& problem, const Context& context) {
  const Convolution& conv = problem.conv;
  if (size_of(problem.type) != 2) return decline("it takes only 16-bit types");
  if (conv.Cg != conv.Kg || 8 % conv.Cg != 0)
    return decline("a group does not have 1, 2, 4 or 8 channels and as many filters");
  const Support support =
      first_objection({gemm::may_use_mma_sync(conv.math, context), depthwise_tiles::takes_shape(problem)});
  if (support.reason_to_decline) return support;
  return Plan(problem, context.device).resident > 0 ? accept : decline("two tiles do not fit in one block");
}

}  // namespace diagonal
}  // namespace

Rungs diagonal_rungs() {
  return wgrad_rungs({diagonal::applies, diagonal::schedule_pass},
                     {"diagonal", "a depthwise wgrad on tensor cores: the diagonal of 8 x 8 channels", 0, true});
}

}  // namespace tierdnn::tier2

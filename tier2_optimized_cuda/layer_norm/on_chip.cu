/// @file
/// Layer normalisation with the row in registers: the rungs `on_chip` and `short_rows`. Builds on team.cu.
///
/// @par Bottleneck
/// `team` reads a row three times, and a thread has one load in flight.
/// @par Idea
/// Make the team large enough that a thread has only a few vectors. It asks for them all at once, and keeps them. A
/// short row cannot feed a whole warp that way, so `short_rows` gives a warp several.
/// @par Applies when
/// The tensors are matrices, and 1,024 threads can hold a row: 32,768 16-bit elements, or 16,384 of any kind.
/// @par Numerics and ceiling
/// `team`'s arithmetic. Each byte crosses the bus once.
#include "tier2_optimized_cuda/common/welford.cuh"
#include "tier2_optimized_cuda/layer_norm/matrices.cuh"
#include "tier2_optimized_cuda/layer_norm/teams.cuh"

namespace tierdnn::tier2 {
namespace {

/// The vectors that a thread holds.
constexpr int held_vectors(int width) { return width == 1 ? 16 : 4; }

// [kernel]
template <class T, int Width>
__global__ void __launch_bounds__(largest_team) layer_norm_on_chip_kernel(const __grid_constant__ NormForward p) {
  constexpr int steps = held_vectors(Width);
  __shared__ float sums[most_warps];
  __shared__ SumOfSquares sums_of_squares[most_warps];
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  const int width = row < p.rows ? p.width : 0;  // A team without a row still comes to the barriers.
  const auto column = [](int step) -> int { return (step * blockDim.x + threadIdx.x) * Width; };
  const auto x = p.x.row<T, Width>(row), y = p.y.row<T, Width>(row);
  simt::wait_for_previous_kernel();

  Vector<T, Width> loaded[steps]{};
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    if (column(step) < width) loaded[step] = x.load(column(step));
  }
  const float pivot = p.centred && width > 0 ? widen(*x.at(0)) : 0;

  // The loops have fixed lengths, since a register cannot be indexed.
  Floats<Width> values[steps];
  float sum = 0;
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    values[step] = each_element([&](float value) { return value - pivot; }, loaded[step].unpack());
    for (int e = 0; e < Width && column(step) < width; ++e) sum += values[step][e];
  }
  const float mean = p.centred ? team_sum(sum, sums) / p.width : 0;

  SumOfSquares squares{};
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    values[step] = each_element([&](float value) { return value - mean; }, values[step]);
    for (int e = 0; e < Width && column(step) < width; ++e) squares.add(values[step][e], values[step][e]);
  }
  const float inverse_std = team_sum(squares, sums_of_squares).inverse_root(p.width, p.epsilon);

  __syncwarp();  // y may be x, whose first element every lane has read.
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    if (column(step) < width) p.finish(y, column(step), values[step], inverse_std);
  }
  if (threadIdx.x == 0 && width > 0) p.save(row, pivot + mean, inverse_std);
}
// [kernel]

template <int Largest>
Support team_holds_row(const LayerNormForward& p, const Context&) {
  const int width = vector_width(p);
  const bool fits = p.width() <= Largest * held_vectors(width) * width;
  return first_objection({fits_matrices(p), fits ? accept : decline("a row is too wide for its team's registers")});
}

// [launch]
template <int Smallest, int Largest>
void launch_on_chip(const LayerNormForward& p, const Context& context) {
  const NormForward matrices = matrices_of(p);
  with_norm_vectors(p, [&]<class T, int Width>() {
    // A small problem waits for latency and not for memory, so it is spread over more threads.
    const std::int64_t share = p.x.elements() / Width / (512 * context.device.multiprocessors);
    const auto steps = static_cast<int>(std::clamp<std::int64_t>(share, 1, held_vectors(Width)));
    const int team = team_of(std::clamp(simt::divide_up(matrices.width, steps * Width), Smallest, Largest));
    const dim3 block = block_of_teams(team, 128);
    simt::launch_dependent(layer_norm_on_chip_kernel<T, Width>, simt::divide_up(matrices.rows, block.y), block, 0,
                           context.stream, matrices);
  });
}
// [launch]

}  // namespace

// [rungs]
Rungs layer_norm_on_chip_rungs() {
  constexpr int half_a_warp = simt::warp_size / 2;
  return {make_rung<LayerNormForward>({"short_rows", "several rows to a warp, in registers"},
                                      team_holds_row<half_a_warp>, launch_on_chip<1, half_a_warp>),
          make_rung<LayerNormForward>({"on_chip", "the row in registers, and so read once"},
                                      team_holds_row<largest_team>, launch_on_chip<simt::warp_size, largest_team>)};
}
// [rungs]

}  // namespace tierdnn::tier2

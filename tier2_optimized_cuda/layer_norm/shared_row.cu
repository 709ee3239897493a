/// @file
/// Layer normalisation with the row in shared memory: the rung `shared_row`. Builds on team.cu.
///
/// @par Bottleneck
/// A row that outgrows a block's registers is left to `team`, which waits for each load in turn, in all three passes.
/// @par Idea
/// Shared memory holds several times as much. Asynchronous copies fill it, and since they take no registers, the whole
/// row is in flight at once. `team`'s three passes then run from there.
/// @par Applies when
/// The tensors are matrices of whole vectors, the parameters have one type, and a row fills a block of 512 threads
/// and fits in shared memory.
/// @par Numerics and ceiling
/// `team`'s arithmetic. Each byte crosses the bus once, but parameters this wide come from the L2 cache for every row.
#include "simt/async_copy.cuh"
#include "simt/cooperative.cuh"
#include "tier2_optimized_cuda/common/welford.cuh"
#include "tier2_optimized_cuda/layer_norm/matrices.cuh"
#include "tier2_optimized_cuda/layer_norm/teams.cuh"

namespace tierdnn::tier2 {
namespace {

// [kernel]
/// A block has one row. A thread reads back only what it has copied itself, so that needs no barrier.
template <class T, class P, int Width>
__global__ void __launch_bounds__(largest_team)
    layer_norm_shared_row_kernel(const __grid_constant__ NormForward p, int rows_ahead) {
  __shared__ float sums[team_warps];
  __shared__ SumOfSquares<> sums_of_squares[team_warps];
  const int row = blockIdx.x, first = threadIdx.x * Width, step = blockDim.x * Width;
  const auto x = p.x.row<T, Width>(row), y = p.y.row<T, Width>(row);
  const NormRow<T, Width> cached{simt::dynamic_shared<T>(), 1};
  simt::wait_for_previous_kernel();

  for (int column = first; column < p.width; column += step) simt::copy_async_16(cached.at(column), x.at(column));
  simt::commit_copies();
  const float pivot = p.centred ? widen(*x.at(0)) : 0;
  simt::wait_for_copies<0>();

  // If the SM has room for no other block, memory would now stand idle.
  for (int column = first; rows_ahead > 0 && row + rows_ahead < p.rows && column < p.width; column += step) {
    simt::prefetch(p.x.row<T, Width>(row + rows_ahead).at(column));
  }

  float mean = 0;
  if (p.centred) {
    for (int column = first; column < p.width; column += step) {
      for (const float value : cached.load(column).unpack()) mean += value - pivot;
    }
    mean = p.mean_of(team_sum(mean, sums));
  }
  const auto distances = [&](int column) {
    return each_element([&](float value) { return value - pivot - mean; }, cached.load(column).unpack());
  };

  SumOfSquares<> squares{};
  for (int column = first; column < p.width; column += step) {
    for (const float distance : distances(column)) squares.add(distance, distance);
  }
  const float inverse_std = team_sum(squares, sums_of_squares).inverse_root(p.width, p.epsilon);

  const auto output = [&](float distance, float w, float b) { return distance * inverse_std * w + b; };
  for (int column = first; column < p.width; column += step) {
    const auto weight = p.weight.load_as<P, Width>(column, 1), bias = p.bias.load_as<P, Width>(column, 0);
    y.store(column, each_element(output, distances(column), weight.unpack(), bias.unpack()));
  }
  if (threadIdx.x == 0) p.save(row, pivot + mean, inverse_std);
}
// [kernel]

/// How many rows an SM holds. Each block has some bytes of its own, and CUDA reserves 1 KiB more.
std::int64_t rows_in_shared_memory(const LayerNormForward& p, const Context& context) {
  return context.device.shared_bytes_per_block / (p.width() * size_of(p.x.type) + 2048);
}

Support suits_shared_row(const LayerNormForward& p, const Context& context) {
  const int width = vector_width(p);
  if (width == 1) return decline("a width, a stride or a pointer rules out vectors");
  if (p.width() < largest_team / 2 * width) return decline("a row is too narrow for one block");
  if (rows_in_shared_memory(p, context) == 0) return decline("a row does not fit in shared memory");
  return first_objection({fits_matrices(p), parameters_are_alike(p)});
}

void launch_shared_row(const LayerNormForward& p, const Context& context) {
  const NormForward matrices = matrices_of(p);
  const bool is_alone = rows_in_shared_memory(p, context) == 1;
  with_small_type(p.x.type, [&]<class T>() {
    const auto kernel = is_float(matrices.weight) || is_float(matrices.bias)
                            ? layer_norm_shared_row_kernel<T, float, full_width<T>>
                            : layer_norm_shared_row_kernel<T, T, full_width<T>>;
    simt::launch_dependent(kernel, matrices.rows, is_alone ? largest_team : largest_team / 2,
                           sizeof(T) * matrices.width, context.stream, matrices,
                           is_alone ? context.device.multiprocessors : 0);
  });
}

}  // namespace

Rungs layer_norm_shared_row_rungs() {
  return {make_rung<LayerNormForward>({"shared_row", "a wide row in shared memory, by asynchronous copies"},
                                      suits_shared_row, launch_shared_row)};
}

}  // namespace tierdnn::tier2

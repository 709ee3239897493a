/// @file
/// Layer normalisation's backward pass for wide rows: the rung `shared_sums`. Builds on backward_fused.cu.
///
/// @par Bottleneck
/// A wide row and its columns' sums outgrow an SM's registers.
/// @par Idea
/// A persistent block keeps the sums in shared memory, and does not keep the row at all. It sweeps through that twice,
/// and the second sweep follows so soon that the caches serve it.
/// @par Applies when
/// The tensors are matrices of whole vectors, a row fills half a block, and the sums fit in shared memory.
/// @par Numerics and ceiling
/// Deterministic. Each byte crosses the bus once, for as long as the L2 cache holds a row for each SM.
#include "simt/cooperative.cuh"
#include "tier2_optimized_cuda/common/long_sums.hpp"
#include "tier2_optimized_cuda/layer_norm/gradient.cuh"
#include "tier2_optimized_cuda/layer_norm/teams.cuh"

namespace tierdnn::tier2 {
namespace {

// [kernel]
/// A thread always has the same columns, so their sums need no barrier.
template <class T, int Width>
__global__ void __launch_bounds__(largest_team)
    layer_norm_shared_sums_kernel(const __grid_constant__ NormBackward p, PartialGradients partial) {
  __shared__ NormSums of_warp[2][team_warps];
  float *dweight = simt::dynamic_shared<float>(), *dbias = dweight + (partial.dweight ? p.width : 0);
  const int first = threadIdx.x * Width, step = blockDim.x * Width;
  for (int column = first; column < p.width; column += step) {
    if (partial.dweight) store_floats<Width>(dweight + column, {});
    if (partial.dbias) store_floats<Width>(dbias + column, {});
  }

  for (int row = blockIdx.x, turn = 0; row < p.rows; row += gridDim.x, turn ^= 1) {
    const auto x = p.x.row<T, Width>(row), dy = p.dy.row<T, Width>(row), dx = p.dx.row<T, Width>(row);
    const SavedStatistics saved(p, row);
    NormSums sums{};
    for (int column = first; column < p.width; column += step) {
      const Vector<T, Width> x_loaded = x.load(column), dy_loaded = dy.load(column);
      const Floats<Width> weight = p.weight.load<T, Width>(column, 1), gradient = dy_loaded.unpack();
      const auto terms = NormTerms<Width>::of(x_loaded.unpack(), gradient, weight, saved);
      terms.add_to(sums);
      if (partial.dweight)
        add_floats<Width>(dweight + column, each_element(std::multiplies{}, gradient, terms.normalised));
      if (partial.dbias) add_floats<Width>(dbias + column, gradient);
    }

    const int next = row + gridDim.x;
    for (int column = first; column < p.width && next < p.rows; column += step) {
      simt::prefetch(p.x.row<T, Width>(next).at(column));
      simt::prefetch(p.dy.row<T, Width>(next).at(column));
    }

    const NormSums means = means_of(p, team_sum(sums, of_warp[turn]));
    for (int column = first; column < p.width; column += step) {
      const Vector<T, Width> x_loaded = x.load(column), dy_loaded = dy.load(column);
      const Floats<Width> weight = p.weight.load<T, Width>(column, 1);
      dx.store(column, NormTerms<Width>::of(x_loaded.unpack(), dy_loaded.unpack(), weight, saved).dx(means, saved));
    }
  }

  for (int column = first; column < p.width; column += step) {
    const std::int64_t at = std::int64_t{blockIdx.x} * p.width + column;
    if (partial.dweight) store_floats<Width>(partial.dweight + at, load_floats<Width>(dweight + column));
    if (partial.dbias) store_floats<Width>(partial.dbias + at, load_floats<Width>(dbias + column));
  }
}
// [kernel]

std::int64_t sums_bytes(const LayerNormBackward& p) {
  return std::int64_t{4} * p.width() * ((p.dweight.shape.rank > 0 ? 1 : 0) + (p.dbias.shape.rank > 0 ? 1 : 0));
}

Support suits_shared_sums(const LayerNormBackward& p, const Context& context) {
  constexpr std::int64_t static_bytes = 2 * team_warps * sizeof(NormSums);
  const int width = vector_width(p);
  if (width == 1) return decline("a width, a stride or a pointer rules out vectors");
  if (p.width() < largest_team / 2 * width) return decline("a row is too narrow for one block");
  if (sums_bytes(p) + static_bytes > context.device.shared_bytes_per_block) {
    return decline("the sums do not fit in shared memory");
  }
  return first_objection({fits_matrices(p), sum_is_short(1.0 * p.width() / largest_team)});
}

void launch_shared_sums(const LayerNormBackward& p, const Context& context) {
  const NormBackward matrices = matrices_of(p);
  const int blocks = persistent_blocks(matrices.rows, context.device);
  const ColumnSums gradients(matrices, blocks, context.stream);
  with_small_type(p.x.type, [&]<class T>() {
    // A dependent launch would put two of these long blocks on some SMs, and none on others.
    simt::launch(layer_norm_shared_sums_kernel<T, full_width<T>>, blocks, largest_team, sums_bytes(p), context.stream,
                 matrices, gradients.partial());
  });
  gradients.finish();
}

}  // namespace

Rungs layer_norm_shared_sums_rungs() {
  return {make_rung<LayerNormBackward>({"shared_sums", "persistent blocks keep a wide row's sums in shared memory"},
                                       suits_shared_sums, launch_shared_sums)};
}

}  // namespace tierdnn::tier2

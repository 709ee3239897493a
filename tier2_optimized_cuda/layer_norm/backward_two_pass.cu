/// @file
/// Layer normalisation's backward pass, along the rows and then down the columns: the rung `two_pass`. Builds on
/// tier 1.
///
/// @par Bottleneck
/// dx needs sums along rows, and the parameters need sums down columns. Tier 1 gives each sum to one thread, so a few
/// hundred threads walk down all the rows.
/// @par Idea
/// One launch takes the rows' sums, in pieces. In a second, a thread goes down a vector's columns through some of the
/// rows. It writes their dx, and keeps partial gradients for the parameters, which a third launch adds up.
/// @par Applies when
/// The tensors are matrices.
/// @par Numerics and ceiling
/// Deterministic. x and dy are read twice, so five tensors cross the bus where three would do.
#include <functional>

#include "tier2_optimized_cuda/common/block_reduce.cuh"
#include "tier2_optimized_cuda/layer_norm/gradient.cuh"
#include "tier2_optimized_cuda/layer_norm/pieces.cuh"

namespace tierdnn::tier2 {
namespace {

// [kernel]
template <class T, int Width>
__global__ void __launch_bounds__(piece_threads)
    layer_norm_two_pass_rows_kernel(const __grid_constant__ NormBackward p, RowPieces pieces, NormSums* of_piece) {
  const RowPiece piece = pieces.piece(blockIdx.x, Width);
  const auto x = p.x.row<T, Width>(piece.row), dy = p.dy.row<T, Width>(piece.row);
  simt::wait_for_previous_kernel();

  const SavedStatistics saved(p, piece.row);
  NormSums sums{};
  for (int column = piece.first; column < piece.end; column += piece_threads * Width) {
    const Vector<T, Width> x_loaded = x.load(column), dy_loaded = dy.load(column);
    NormTerms<Width>::of(x_loaded.unpack(), dy_loaded.unpack(), p.weight.load<T, Width>(column, 1), saved).add_to(sums);
  }
  sums = block_reduce<piece_threads>(sums, std::plus{});
  if (threadIdx.x == 0) of_piece[blockIdx.x] = sums;
}

/// The grid's x runs along the columns, and its y shares out the rows.
template <class T, int Width>
__global__ void __launch_bounds__(piece_threads)
    layer_norm_two_pass_columns_kernel(const __grid_constant__ NormBackward p, int pieces, const NormSums* of_piece,
                                       PartialGradients partial) {
  const int column = (blockIdx.x * piece_threads + threadIdx.x) * Width, lane = threadIdx.x % simt::warp_size;
  const bool exists = column < p.width;  // The other lanes still help with the shuffles.
  simt::wait_for_previous_kernel();

  const Floats<Width> weight = exists ? p.weight.load<T, Width>(column, 1) : Floats<Width>{};
  Floats<Width> dweight{}, dbias{};
  // It goes backwards, since what was read last is the likeliest to be in the L2 cache.
  for (int row = p.rows - 1 - blockIdx.y; row >= 0; row -= gridDim.y) {
    Vector<T, Width> x{}, dy{};
    if (exists) x = p.x.row<T, Width>(row).load(column), dy = p.dy.row<T, Width>(row).load(column);
    const SavedStatistics saved(p, row);
    NormSums sums{};
    for (int i = lane; i < pieces; i += simt::warp_size) sums = sums + of_piece[row * pieces + i];
    sums = warp_reduce(sums, std::plus{});

    const Floats<Width> gradient = dy.unpack();
    const auto terms = NormTerms<Width>::of(x.unpack(), gradient, weight, saved);
    if (exists) p.dx.row<T, Width>(row).store(column, terms.dx(means_of(p, sums), saved));
    for (int e = 0; e < Width; ++e) dweight[e] += gradient[e] * terms.normalised[e], dbias[e] += gradient[e];
  }

  const std::int64_t at = std::int64_t{blockIdx.y} * p.width + column;
  if (exists && partial.dweight) store_floats<Width>(partial.dweight + at, dweight);
  if (exists && partial.dbias) store_floats<Width>(partial.dbias + at, dbias);
}
// [kernel]

Support suits_two_passes(const LayerNormBackward& p, const Context&) {
  return first_objection({fits_matrices(p), sum_is_short(1.0 * p.rows() / simt::max_grid_height)});
}

void launch_two_passes(const LayerNormBackward& p, const Context& context) {
  const NormBackward matrices = matrices_of(p);
  with_norm_vectors(p, [&]<class T, int Width>() {
    const RowPieces pieces(matrices, Width, context.device);
    const simt::Scratch sums(context.stream, pieces.count * sizeof(NormSums));
    simt::launch_dependent(layer_norm_two_pass_rows_kernel<T, Width>, pieces.count, piece_threads, 0, context.stream,
                           matrices, pieces, sums.data<NormSums>());

    // One wave of blocks, unless a sum would be too long. A part with fewer than four rows does not repay its storing.
    const int across = simt::divide_up(matrices.width, piece_threads * Width);
    const int wave = (Width > 1 ? 4 : 8) * context.device.multiprocessors;
    const int parts =
        std::max(std::min(wave / across, matrices.rows / 4), simt::divide_up(matrices.rows, longest_float_sum));
    const ColumnSums gradients(matrices, parts, context.stream);
    simt::launch_dependent(layer_norm_two_pass_columns_kernel<T, Width>, dim3(across, parts), piece_threads, 0,
                           context.stream, matrices, pieces.per_row, sums.data<NormSums>(), gradients.partial());
    gradients.finish();
  });
}

}  // namespace

Rungs layer_norm_two_pass_rungs() {
  return {make_rung<LayerNormBackward>({"two_pass", "sums along the rows, then dx and sums down the columns"},
                                       suits_two_passes, launch_two_passes)};
}

}  // namespace tierdnn::tier2

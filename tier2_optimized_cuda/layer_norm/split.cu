/// @file
/// Layer normalisation with several blocks for each row: the rung `split`. Builds on team.cu.
///
/// @par Bottleneck
/// A row that is too wide for registers is read three times, and a few such rows leave most SMs idle.
/// @par Idea
/// Cut each row into pieces. One launch finds each piece's mean and variance in a single pass, by Welford's update. In
/// a second, every block combines its row's pieces for itself, and then writes its own.
/// @par Applies when
/// The tensors are matrices, and a row has a vector for each of a block's threads.
/// @par Numerics and ceiling
/// Deterministic. x is read twice, so once it outgrows the L2 cache the limit is two thirds of a copy's speed.
#include "simt/scratch.hpp"
#include "tier2_optimized_cuda/common/block_reduce.cuh"
#include "tier2_optimized_cuda/common/welford.cuh"
#include "tier2_optimized_cuda/layer_norm/pieces.cuh"

namespace tierdnn::tier2 {
namespace {

__device__ Welford block_moments(const Welford& mine) {
  return block_reduce<piece_threads>(mine, [](const Welford& a, const Welford& b) { return a.combined_with(b); });
}

/// Calls `use(column, values)` for each of this thread's vectors, with a batch of loads in flight.
template <class T, int Width, class Use>
__device__ void for_each_vector(const NormRow<T, Width>& x, RowPiece piece, const Use& use) {
  constexpr int batch = piece_batch(Width), step = piece_threads * Width;
  for (int first = piece.first; first < piece.end; first += batch * step) {
    Vector<T, Width> loaded[batch]{};
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (first + i * step < piece.end) loaded[i] = x.load(first + i * step);
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (first + i * step < piece.end) use(first + i * step, loaded[i].unpack());
    }
  }
}

// [kernel]
template <class T, int Width>
__global__ void __launch_bounds__(piece_threads)
    layer_norm_split_moments_kernel(const __grid_constant__ NormForward p, RowPieces pieces, Welford* of_piece) {
  const RowPiece piece = pieces.piece(blockIdx.x, Width);
  simt::wait_for_previous_kernel();

  Welford moments{};
  int seen = 0;
  for_each_vector(p.x.row<T, Width>(piece.row), piece, [&](int, const Floats<Width>& values) {
    if (p.centred) return moments.add(values, ++seen);
    for (const float value : values) moments.squares.add(value, value);
  });
  moments = block_moments(moments);
  if (threadIdx.x == 0) of_piece[blockIdx.x] = moments;
}

template <class T, int Width>
__global__ void __launch_bounds__(piece_threads)
    layer_norm_split_kernel(const __grid_constant__ NormForward p, RowPieces pieces, const Welford* of_piece) {
  // It goes backwards, since what was read last is the likeliest to be in the L2 cache.
  const RowPiece piece = pieces.piece(gridDim.x - 1 - blockIdx.x, Width);
  simt::wait_for_previous_kernel();

  Welford row{};
  for (int i = threadIdx.x; i < pieces.per_row; i += piece_threads) {
    row = of_piece[piece.row * pieces.per_row + i].combined_with(row);
  }
  row = block_moments(row);
  const float inverse_std = row.squares.inverse_root(p.width, p.epsilon);

  const auto y = p.y.row<T, Width>(piece.row);
  for_each_vector(p.x.row<T, Width>(piece.row), piece, [&](int column, const Floats<Width>& values) {
    const auto distance = [&](float value) { return value - row.pivot - row.mean; };
    p.finish(y, column, each_element(distance, values), inverse_std);
  });
  if (piece.first == 0) p.save(piece.row, row.pivot + row.mean, inverse_std);
}
// [kernel]

Support suits_split(const LayerNormForward& p, const Context&) {
  return p.width() >= piece_threads * vector_width(p) ? fits_matrices(p) : decline("a row is too narrow for one block");
}

void launch_split(const LayerNormForward& p, const Context& context) {
  const NormForward matrices = matrices_of(p);
  with_norm_vectors(p, [&]<class T, int Width>() {
    const RowPieces pieces(matrices, Width, context.device);
    const simt::Scratch moments(context.stream, pieces.count * sizeof(Welford));
    simt::launch_dependent(layer_norm_split_moments_kernel<T, Width>, pieces.count, piece_threads, 0, context.stream,
                           matrices, pieces, moments.data<Welford>());
    simt::launch_dependent(layer_norm_split_kernel<T, Width>, pieces.count, piece_threads, 0, context.stream, matrices,
                           pieces, moments.data<Welford>());
  });
}

}  // namespace

Rungs layer_norm_split_rungs() {
  return {make_rung<LayerNormForward>({"split", "several blocks for each row, in two launches"}, suits_split,
                                      launch_split)};
}

}  // namespace tierdnn::tier2

/// @file
/// Convolution as an implicit matrix product, in shared-memory tiles.
///
/// @par Bottleneck
/// A tier 1 thread makes two global loads for every multiply-add, although its neighbours load the same values.
/// im2col cures that, but first writes a matrix that is as many times larger than x as the filter has taps.
/// @par Idea
/// Multiply the matrices tile by tile, and unroll each tile only as it is loaded into shared memory. A loaded value
/// then serves 32 threads, and the large matrix never exists.
/// @par Applies when
/// The matrices' indices fit in 32 bits and the tiles in a grid. Any type and strides. It needs no workspace.
/// @par Numerics and ceiling
/// Deterministic. Each multiply-add still reads two words of shared memory, whose bandwidth is now the limit.
/// The filter's gradient is a small matrix with a long depth, so that pass may leave most of the GPU idle.
#include "tier2_optimized_cuda/convolution/products.cuh"
#include "tier2_optimized_cuda/convolution/shared/cost.hpp"

namespace tierdnn::tier2 {
namespace {

constexpr int tile = 32;

// [kernel]
/// A block computes one tile of C, and a thread one entry of it.
template <class Pass, class T>
__global__ void __launch_bounds__(tile* tile) implicit_gemm_kernel(Product<Pass, T> product, ProductSize size) {
  __shared__ Accumulator<T> a[tile][tile], b[tile][tile];
  const int i = threadIdx.y, j = threadIdx.x;
  const int row = blockIdx.y * tile + i, column = blockIdx.x * tile + j, group = blockIdx.z;

  double sum = 0;  // It is added to once in a step, which costs little, and a long float sum would drift.
  for (int start = 0; start < size.depth; start += tile) {
    // Each thread loads one entry of each tile. Zeros past the edges let the inner loop ignore them.
    a[i][j] = row < size.rows && start + j < size.depth ? product.a(group, row, start + j) : 0;
    b[i][j] = start + i < size.depth && column < size.columns ? product.b(group, start + i, column) : 0;
    __syncthreads();  // The tiles are complete.

    // A warp shares i, so it reads one word of a, which is broadcast, and a row of b, which spans all banks.
    Accumulator<T> part = 0;
    for (int k = 0; k < tile; ++k) part += a[i][k] * b[k][j];
    sum += part;
    __syncthreads();  // Nobody still reads the tiles that the next step overwrites.
  }
  if (row < size.rows && column < size.columns) product.store(group, row, column, sum);
}
// [kernel]

template <class Pass>
dim3 grid_for(const Pass& p) {
  const ProductSize size = product_size(p);
  return dim3(simt::divide_up(size.columns, tile), simt::divide_up(size.rows, tile), p.conv.groups);
}

template <class Pass>
Support applies(const Pass& p, const Context&) {
  if (const Support support = indices_fit_32_bits(p.conv); support.reason_to_decline) return support;
  const dim3 grid = grid_for(p);
  if (std::max(grid.y, grid.z) > simt::max_grid_height) return decline("too many groups or channels for one grid");
  return accept;
}

template <class Pass>
void run(const Pass& p, const Context& context) {
  with_type(ConvolutionProblem(p).x.type, [&]<class T>() {
    simt::launch(implicit_gemm_kernel<Pass, T>, grid_for(p), dim3(tile, tile), 0, context.stream,
                 Product<Pass, T>{ConvolutionProblem(p)}, product_size(p));
  });
}

template <class Pass>
double cost(const Pass& p, const Context& context) {
  constexpr double cycles_per_step = 2400;
  const dim3 grid = grid_for(p);
  const int steps = simt::divide_up(product_size(p).depth, tile);
  return Costs::launch +
         Costs{context.device.multiprocessors}.waves(1.0 * grid.x * grid.y * grid.z, steps * cycles_per_step);
}

// [record]
template <class Pass>
Rung rung(int algorithm) {
  return make_rung<Pass>({"implicit_gemm", "a tiled matrix product that unrolls each tile as it loads it", algorithm},
                         applies, [](const Pass& p, Schedule& schedule) {
                           schedule.add(cost(p, schedule.context), [&] { run(p, schedule.context); });
                         });
}

}  // namespace

Rungs implicit_gemm_rungs() {
  return {rung<ConvolutionForward>(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM),
          rung<ConvolutionBackwardData>(CUDNN_CONVOLUTION_BWD_DATA_ALGO_0),
          rung<ConvolutionBackwardFilter>(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0)};
}
// [record]

}  // namespace tierdnn::tier2

/// @file
/// GEMM, rung 1: tiles in shared memory. C is M x N, A is M x K and B is K x N.
///
/// @par Bottleneck
/// A tier 1 thread makes two global loads for every multiply-add, although its neighbours load the same values.
/// @par Idea
/// A block computes a 32 x 32 tile of C. It walks along K, and at each step loads one tile of A and one of B into
/// shared memory. Each loaded value then serves 32 threads.
/// @par Applies when
/// Always, since it reads and writes through `Operands`, which may keep the matrices in any form, or compute them:
/// - `M`, `N` and `K` are the sizes, and `Real` is the type to compute in;
/// - `a(batch, m, k)` and `b(batch, k, n)` give one entry, and `store(batch, m, n, value)` takes one.
/// @par Numerics and ceiling
/// Deterministic. Each multiply-add still reads two words of shared memory, whose bandwidth is now the limit.
#pragma once

#include "simt/kernel.cuh"

namespace tierdnn::tier2::gemm::shared_tiles {

// [kernel]
inline constexpr int tile = 32;

/// A thread computes one entry of C. `__grid_constant__` lets it use the parameter where it lies, without a copy.
template <class Operands>
__global__ void __launch_bounds__(tile* tile) shared_tiles_kernel(const __grid_constant__ Operands p) {
  using Real = typename Operands::Real;
  __shared__ Real a_tile[tile][tile], b_tile[tile][tile];
  const int m0 = blockIdx.y * tile, n0 = blockIdx.x * tile, batch = blockIdx.z;
  const int i = threadIdx.y, j = threadIdx.x;

  double acc = 0;  // It is added to only once for each tile, which costs little, and a long float sum would drift.
  for (int k0 = 0; k0 < p.K; k0 += tile) {
    // Each thread loads one entry of each tile. Zeros past the edges let the inner loop ignore them.
    a_tile[i][j] = m0 + i < p.M && k0 + j < p.K ? p.a(batch, m0 + i, k0 + j) : 0;
    b_tile[i][j] = k0 + i < p.K && n0 + j < p.N ? p.b(batch, k0 + i, n0 + j) : 0;
    __syncthreads();  // The tiles are complete.

    // A warp shares i, so it reads one word of A, which is broadcast, and a row of B, which spans all banks.
    Real dot = 0;
    for (int k = 0; k < tile; ++k) dot += a_tile[i][k] * b_tile[k][j];
    acc += dot;
    __syncthreads();  // Nobody still reads the tiles that the next step overwrites.
  }

  if (m0 + i < p.M && n0 + j < p.N) p.store(batch, m0 + i, n0 + j, acc);
}
// [kernel]

template <class Operands>
dim3 grid_for(const Operands& p, int batches) {
  return dim3(simt::divide_up(p.N, tile), simt::divide_up(p.M, tile), batches);
}

template <class Operands>
void launch(const Operands& p, int batches, simt::Stream stream) {
  simt::launch(shared_tiles_kernel<Operands>, grid_for(p, batches), dim3(tile, tile), 0, stream, p);
}

}  // namespace tierdnn::tier2::gemm::shared_tiles

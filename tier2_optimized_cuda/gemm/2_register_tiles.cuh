/// @file
/// GEMM, rung 2: register tiles.
///
/// @par Bottleneck
/// In rung 1 a thread reads two words of shared memory for each multiply-add. An SM can start four warps'
/// multiply-adds in a cycle, but serves only one warp's read.
/// @par Idea
/// A thread keeps an 8 x 8 tile of C in registers, its *accumulators*. For each k it reads 8 values of A and 8 of B,
/// and adds their outer product: 16 reads serve 64 multiply-adds.
/// @par Applies when
/// Float. It reads and writes through `Operands`, which may keep the matrices in any form, or compute them:
/// - `M`, `N` and `K` are the sizes;
/// - `a(batch, m, k)` and `b(batch, k, n)` give one entry, and `store(batch, m, n, value)` takes one.
/// @par Numerics and ceiling
/// Deterministic. 64 doubles would not fit, so the accumulators are floats, and K must be too short for them to drift.
/// Every word that is moved still takes an instruction of its own.
#pragma once

#include "simt/kernel.cuh"

namespace tierdnn::tier2::gemm::register_tiles {

// [kernel]
inline constexpr int tile_m = 128, tile_n = 64, tile_k = 16;
inline constexpr int threads_m = tile_m / 8, threads_n = tile_n / 8, threads = threads_m * threads_n;

/// A thread computes 8 x 8 entries of C: every 16th row of the block's tile, and every 8th column, so that neighbouring
/// threads read neighbouring banks. `__grid_constant__` lets it use the parameter where it lies, without a copy.
template <class Operands>
__global__ void __launch_bounds__(threads) register_tiles_kernel(const __grid_constant__ Operands p) {
  __shared__ float a_tile[tile_m][tile_k + 1], b_tile[tile_k][tile_n];  // The spare column puts rows in other banks.
  const int m0 = blockIdx.y * tile_m, n0 = blockIdx.x * tile_n, batch = blockIdx.z;
  const int thread_m = threadIdx.x / threads_n, thread_n = threadIdx.x % threads_n;

  float acc[8][8] = {};
  for (int k0 = 0; k0 < p.K; k0 += tile_k) {
    // The tiles have more entries than the block has threads, so each thread loads several.
    for (int entry = threadIdx.x; entry < tile_m * tile_k; entry += threads) {
      const int m = entry / tile_k, k = entry % tile_k;
      a_tile[m][k] = m0 + m < p.M && k0 + k < p.K ? p.a(batch, m0 + m, k0 + k) : 0;
    }
    for (int entry = threadIdx.x; entry < tile_k * tile_n; entry += threads) {
      const int k = entry / tile_n, n = entry % tile_n;
      b_tile[k][n] = k0 + k < p.K && n0 + n < p.N ? p.b(batch, k0 + k, n0 + n) : 0;
    }
    __syncthreads();  // The tiles are complete.

    // Registers cannot be indexed at run time, so the compiler must unroll each loop over i or j.
    for (int k = 0; k < tile_k; ++k) {
      float a[8], b[8];
      for (int i = 0; i < 8; ++i) a[i] = a_tile[thread_m + i * threads_m][k];
      for (int j = 0; j < 8; ++j) b[j] = b_tile[k][thread_n + j * threads_n];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        for (int j = 0; j < 8; ++j) acc[i][j] += a[i] * b[j];
      }
    }
    __syncthreads();  // Nobody still reads the tiles that the next step overwrites.
  }

#pragma unroll
  for (int i = 0; i < 8; ++i) {
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const int m = m0 + thread_m + i * threads_m, n = n0 + thread_n + j * threads_n;
      if (m < p.M && n < p.N) p.store(batch, m, n, acc[i][j]);
    }
  }
}
// [kernel]

template <class Operands>
dim3 grid_for(const Operands& p, int batches) {
  return dim3(simt::divide_up(p.N, tile_n), simt::divide_up(p.M, tile_m), batches);
}

template <class Operands>
void launch(const Operands& p, int batches, simt::Stream stream) {
  simt::launch(register_tiles_kernel<Operands>, grid_for(p, batches), threads, 0, stream, p);
}

}  // namespace tierdnn::tier2::gemm::register_tiles

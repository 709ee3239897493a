/// @file
/// One step's tiles of A and B in shared memory, as TMA writes them and `wgmma` reads them.
#pragma once

#include "simt/hopper.cuh"
#include "tier2_optimized_cuda/gemm/tile/tile_shape.hpp"

namespace tierdnn::tier2::gemm {

using namespace simt::hopper;

// [stage]
/// Each row of A and each column of B has 128 bytes of K. No thread reads them, so they need no type.
/// A `transposed` operand is M-major or N-major instead, and lies in blocks of 64 x 64.
template <class Loader>
struct SwizzledStage {
  __device__ std::uint64_t descriptor_a(int m, int slice) const { return operand<Loader::transposed_a>(a[m], slice); }
  __device__ std::uint64_t descriptor_b(int slice) const { return operand<Loader::transposed_b>(b, slice); }

  char a[Loader::shape.m][row_bytes], b[Loader::shape.n][row_bytes];
};
// [stage]

/// threadIdx.x / 32. The shuffle tells the compiler that all lanes agree on it, as `wgmma`'s operands must.
__device__ inline int uniform_warp_index() { return __shfl_sync(simt::all_lanes, threadIdx.x / 32, 0); }

}  // namespace tierdnn::tier2::gemm

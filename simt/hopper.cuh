/// @file
/// Hopper's instructions: barriers in shared memory (mbarriers), the Tensor Memory Accelerator (TMA) and wgmma.
/// gpu/hopper.cuh and gpu/wgmma.cuh say what each does, and the emulator has a twin of each.
///
/// Every tile here has rows of 128 bytes, swizzled: byte b of row r lies at b ^ (r % 8 * 16), so that a column of
/// vectors spans all banks. TMA writes that pattern and wgmma reads it. Tiles are aligned to 1024 bytes.
#pragma once

#include "simt/kernel.cuh"

#if defined(__CUDACC__) && !defined(SIMT_PROGRAM)  // `tierdnn cc` defines both.
#include "simt/gpu/hopper.cuh"
#include "simt/gpu/wgmma.cuh"
#else
#include "simt/emulator/hopper/instructions.hpp"
#endif

namespace simt::hopper {

/// Describes the `slice`-th 32 bytes of a tile's depth to wgmma. Normally the depth runs along a tile's rows.
/// A transposed tile, for 16-bit types only, is made of blocks of `Rows` x 64 in which the depth runs down the rows.
template <bool Transposed, int Rows = 64>
__device__ std::uint64_t operand(const void* tile, int slice) {
  constexpr std::uint64_t next_block = Transposed ? Rows * row_bytes : 0, next_8_rows = 8 * row_bytes, swizzled = 1;
  constexpr int next_slice = Transposed ? 16 * row_bytes : 32;
  return (shared_address(tile) % (1 << 18) / 16 | next_block / 16 << 16 | next_8_rows / 16 << 32 | swizzled << 62) +
         slice * next_slice / 16;
}

}  // namespace simt::hopper

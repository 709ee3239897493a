/// @file
/// The little that a launcher knows about its device, and the division that sizes its grids.
#pragma once

#include <type_traits>

struct CUstream_st;

namespace simt {

using Stream = CUstream_st*;  ///< The same type as cudaStream_t.

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xFFFFFFFF;

struct DeviceProperties {
  bool is_gpu;
  int compute_capability;  ///< 90 for Hopper.
  int compiled_for;        ///< The capability of the code that runs on it, which may be older.
  int multiprocessors;
  int shared_bytes_per_block;
};

/// The emulator has an A100's limits. It reports few multiprocessors, so that launchers keep their grids small.
inline constexpr DeviceProperties emulator_properties{.is_gpu = false,
                                                      .compute_capability = 80,
                                                      .compiled_for = 80,
                                                      .multiprocessors = 2,
                                                      .shared_bytes_per_block = 163 * 1024};

template <class Integer>
constexpr Integer divide_up(Integer count, std::type_identity_t<Integer> size) {
  return count / size + (count % size != 0);
}

}  // namespace simt

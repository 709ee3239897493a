/// @file
/// How many microseconds the kernels for convolution's special shapes should take.
#pragma once

#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::tuning {

/// What one thread of the `depthwise` rung does: so many `columns` of taps, for a strip of outputs.
struct Strip {
  int taps, outputs, width;
  double columns;
  bool is_wgrad, is_scattered;
};
double depthwise(const Device& device, double threads, const Strip& strip, double bytes);

struct DepthwiseBlock {
  int warps;
  double patches;     ///< For each thread.
  int terms, pixels;  ///< Of each patch.
  bool is_wgrad;
};
double depthwise_tiles(const Device& device, double blocks, const DepthwiseBlock& block, double bytes);

struct DiagonalBlock {
  int warps, resident;
  int taps;         ///< Along one side.
  int tiles, rows;  ///< The latter of x, in each tile.
};
double diagonal(const Device& device, double blocks, const DiagonalBlock& block, double bytes);

struct NarrowGroupsBlock {
  int warps, resident, tiles, phases;
  double fragments, products;  ///< For each tile: loads of 512 bytes from shared memory, and mma instructions.
  double copied, gathered;     ///< For each tile: vectors to or from global memory, whole and by elements.
  double own_bytes;            ///< Of weights or partial sums, once for all tiles.
  bool is_wgrad;
};
double narrow_groups(const Device& device, double blocks, const NarrowGroupsBlock& block, double bytes);

/// The copies before and after the GEMM of `patches`. A `run` of a patch's entries lie close together in x too.
double patches(const Device& device, double entries, int run, double bytes);
double col2im(const Device& device, double threads, double terms, int run, double bytes);

/// A thread takes all the `channels` of a pixel, one by one.
double pixel_shuffle(const Device& device, double bytes, int channels);

double precomputed(const Device& device, double blocks, double steps, double bytes);

struct StreamingBlock {
  enum class Stores { rows, columns, scalars };

  int resident, windows, steps, element_bytes, result_tiles, results;
  bool has_vectors;
  double window_bytes;  ///< From one window's corner to the next.
  double runs;          ///< Of neighbours in memory, among four terms in a row.
  Stores stores;
};
double streaming(const Device& device, double blocks, const StreamingBlock& block, double bytes);
/// The further bytes that results count for, if each warp stores short pieces of many feature maps.
double scattered_results(double bytes);

/// A thread has so many `terms`, for each of which its warp touches so many cache `lines`.
double dot_products(const Device& device, double blocks, int terms, double lines);

}  // namespace tierdnn::tier2::tuning

/// @file
/// How many microseconds convolution's Hopper kernels should take, and the choice of their tiles by that.
#pragma once

#include <compare>
#include <limits>
#include <span>

#include "tier2_optimized_cuda/gemm/tile/tile_shape.hpp"
#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::tuning {

/// How results leave a tile: in vectors along the filters or along the windows, one by one, or as floats for a
/// second kernel.
enum class Stores { rows, columns, scalars, partial_sums };

/// What slows TMA down, for each row of 128 bytes that it loads.
struct AwkwardRows {
  auto operator<=>(const AwkwardRows&) const = default;

  bool a_straddles, b_straddles;  ///< Whether an operand's rows lie across cache lines.
  bool deep;                      ///< Whether im2col has a fifth axis.
  double zeros;                   ///< How many bytes of A are filled in, for each that is read.
};

/// A GEMM with its K whole.
struct ImplicitGemm {
  auto operator<=>(const ImplicitGemm&) const = default;

  int M, N;
  int copies;             ///< Its groups times its phases.
  double steps, longest;  ///< Along K, on average and in the phase with most taps.
  double bytes;           ///< Of its three tensors.
  double results;
  int result_bytes;
  Stores stores;
  bool gathers;         ///< Whether A goes through registers.
  bool turns_b;         ///< Whether threads transpose B in shared memory.
  bool planar;          ///< Whether A comes in small boxes of an NCHW image.
  bool sum_transposes;  ///< Whether adding up splits also changes their layout.
  int fewest_splits;
  bool may_split;
  AwkwardRows rows;
  bool splits_sectors = false;  ///< Whether runs of results start inside sectors.
};

/// A dependent launch puts blocks wherever there is room first, so two may share an SM while others stay empty. From so
/// many steps on, that costs more than an early start gains.
inline constexpr int steps_worth_spreading = 12;

struct StripGemm {
  int windows;
  int tiles_each;  ///< For each run of windows.
  double steps, longest, taps_across;
  double bytes;
  double filters;  ///< Those of a tile that exist.
  int result_bytes;
  Stores stores;
  AwkwardRows rows;
};

struct TileChoice {
  int tile = 0, splits = 1;
  double main_loop_cost = 0, cost = std::numeric_limits<double>::infinity();
};

/// No split is empty.
TileChoice cheapest_tile(const Device& device, std::span<const gemm::TileShape> shapes, const ImplicitGemm& gemm);
TileChoice cheapest_cluster(const Device& device, gemm::TileShape shape, const ImplicitGemm& gemm);
TileChoice cheapest_strip(const Device& device, std::span<const int> widths, const StripGemm& gemm);

double tap_reuse_wgrad(const Device& device, double blocks, int steps, double bytes);

double repacking(const Device& device, double bytes);
double sum_of_partials(const Device& device, double results, int splits, bool transposes);
double interleaving(const Device& device, double bytes);

}  // namespace tierdnn::tier2::tuning

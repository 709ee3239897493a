/// @file
/// What `hopper` and the rungs that build on it hand to their kernels, which are compiled apart, for sm_90a.
#pragma once

#include "tier2_optimized_cuda/convolution/implicit_gemm/lowering.cuh"
#include "tier2_optimized_cuda/gemm/tile/tile_shape.hpp"
#include "tier2_optimized_cuda/tuning/implicit_gemm.hpp"

namespace tierdnn::tier2::hopper {

using gemm::TileShape;

inline constexpr std::array tile_shapes{TileShape{128, 256, 1}, TileShape{128, 192, 1}, TileShape{192, 128, 1},
                                        TileShape{128, 128, 1}, TileShape{192, 64, 1},  TileShape{128, 64, 2},
                                        TileShape{64, 128, 2},  TileShape{64, 64, 2}};
inline constexpr int smallest_tile = tile_shapes.size() - 1;

/// The rows of A. An NCHW source is loaded in blocks of 64 pixels, none of which may straddle two images.
inline int rows_of(const FpropGemm& p) {
  return p.transposed.source ? p.source.N * round_up(p.source.plane(), 64) : p.windows.count;
}

/// Each operand may be NHWC or NCHW, whose K is innermost. Then no step straddles two of dy's images.
struct TmaWgrad : WgradGemm {
  TmaWgrad(const ConvProblem& problem, const Image& x, const Image& dy, bool x_is_nchw, bool dy_is_nchw)
      : WgradGemm(problem, x, dy, 0),
        x_is_nchw(x_is_nchw),
        dy_is_nchw(dy_is_nchw),
        run(dy_is_nchw ? dy.plane() : dy.pixels()),
        taps(problem.dw().plane()),
        tap_rows(round_up(problem.conv.Cg, 128 / x.element_bytes)) {
    k_tiles = dy.pixels() / run * simt::divide_up(run, 128 / x.element_bytes);
  }

  bool x_is_nchw, dy_is_nchw;
  int run;  ///< The windows that steps may run on through.
  int taps;
  int tap_rows;           ///< A's rows for each tap: a group's channels, in whole blocks.
  bool is_final = false;  ///< Whether the kernel leaves one sum, which is dw itself, in its own type.
};

/// `tile` is an index into `tile_shapes`. If `partials` has splits, they share out the steps along K.
template <class T>
void launch_fprop(const FpropGemm& p, const PartialSums& partials, int tile, const Context& context);

template <class T>
void launch_wgrad(const TmaWgrad& p, int tile, const Context& context);

/// With the smallest tile. The kernel adds up its own splits.
void launch_in_clusters(const FpropGemm& p, cudnnDataType_t type, int splits, simt::Stream stream);
void launch_in_clusters(const TmaWgrad& p, cudnnDataType_t type, int splits, simt::Stream stream);

/// The last window's start, from the image's last pixel.
constexpr int upper_corner(const WindowAxis& axis, int size) { return axis.start(axis.positions - 1) - (size - 1); }

constexpr bool moves_in_depth(const Windows& windows, int depth) {
  return depth > 1 || windows.deep.positions > 1 || windows.deep.corner != 0 || windows.deep.reach > 0;
}

tuning::AwkwardRows awkward_rows(const FpropGemm& p);

/// Whether a tensor map can hold these windows on an image of that size, and a load their offsets.
Support tma_can_follow(const Windows& windows, Point size);

/// What every rung needs that loads its operands by TMA.
Support fits_tma(const ConvProblem& problem, const Context& context);
/// That, and what its im2col mode needs.
Support fits_im2col(const ConvProblem& given, const Context& context);
/// Whether the layer is pointwise, and TMA can read its NCHW images as they lie.
Support is_planar(const ConvProblem& problem);

/// A group's last step runs on into the next group's channels. Their weights are zeros, so only a NaN or an infinity
/// gets through, and must be repaired unless the caller already does that.
inline bool reads_next_group(const ConvProblem& problem) {
  const Image& source = problem.source();
  return problem.pass != Pass::wgrad && problem.conv.groups > 1 && problem.epilogue.saw_nan == nullptr &&
         source.C / problem.conv.groups * source.element_bytes % 128 != 0;
}

struct Method {
  bool as_nchw = false;      ///< The layer is planar, and its images are not turned into NHWC.
  bool in_clusters = false;  ///< The kernel is cluster_split_k, and not any_major.
};

void schedule_tma_gemm(const ConvProblem& problem, Schedule& schedule, Method method);

}  // namespace tierdnn::tier2::hopper

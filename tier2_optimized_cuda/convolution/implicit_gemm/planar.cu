/// @file
/// Convolution's `planar` rung: a pointwise layer in NCHW, with no transposing.
///
/// @par Bottleneck
/// The hopper rung first copies its source to NHWC. A pointwise layer does so little with each pixel that the copy can
/// take longer than the GEMM.
/// @par Idea
/// With one tap there are no windows, and a box of an NCHW image is a tile of A that is merely transposed. Let
/// gemm/9_any_major.cuh read it so. In wgrad the pixels are K, and nothing is transposed at all.
/// @par Applies when
/// As hopper, with one tap, no stride or padding, and feature maps that start on 16-byte boundaries.
/// @par Numerics and ceiling
/// Those of hopper. Each map is rounded up to 64 pixels, which wastes much of the work on small ones.
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/launch.cuh"

namespace tierdnn::tier2 {
namespace {
namespace planar {

Support applies(const ConvProblem& problem, const Context& context) {
  return first_objection({hopper::is_planar(problem), hopper::fits_tma(problem, context)});
}

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  hopper::schedule_tma_gemm(problem, schedule, {.as_nchw = true});
}

}  // namespace planar
}  // namespace

extern constexpr Solver planar_solver{
    .applies = planar::applies, .schedule = planar::schedule_pass, .takes_depth = true};

Rungs planar_rungs() {
  return rungs_for_all_passes(planar_solver, {"planar", "a pointwise layer in NCHW, read as it lies", 0, true},
                              {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2

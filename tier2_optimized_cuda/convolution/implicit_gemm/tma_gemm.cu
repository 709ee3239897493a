/// @file
/// The steps of `hopper` and the rungs that build on it: the copies, the choice of a tile, the kernel, and the sum of
/// splits.
#include "simt/tensor_map.hpp"
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/launch.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/tuning/implicit_gemm.hpp"

namespace tierdnn::tier2::hopper {
namespace {

using tuning::Stores;

Stores stores_of(const gemm::Output& output, int operand_bytes) {
  if (output.is_float && operand_bytes == 2) return Stores::scalars;
  return output.has_column_vectors ? Stores::columns : output.has_vectors ? Stores::rows : Stores::scalars;
}

bool straddles_lines(const Image& image, bool is_nchw) {
  return (is_nchw ? image.stride_c : image.C) * image.element_bytes % 128 != 0;
}

tuning::TileChoice choose(const Context& context, Method method, const tuning::ImplicitGemm& gemm) {
  return method.in_clusters ? tuning::cheapest_cluster(context.device, tile_shapes[smallest_tile], gemm)
                            : tuning::cheapest_tile(context.device, tile_shapes, gemm);
}

/// Whether the kernel is to transpose a B whose channels are innermost. Otherwise a copy does.
bool transposes_b(const Image& b, Method method) { return !b.is_float() || (method.in_clusters && b.stride_c == 1); }

void schedule_tma_fprop(const ConvProblem& problem, Schedule& schedule, Method method) {
  const Context& context = schedule.context;
  const int bytes = size_of(problem.type);
  const FpropGemm p(problem, schedule, {.filters = transposes_b(problem.w, method), .source = method.as_nchw});
  const int steps_per_tap = simt::divide_up(p.groups.sources * bytes, 128);
  const bool may_split = p.windows.phases() == 1;
  const tuning::TileChoice choice =
      choose(context, method,
             {.M = rows_of(p),
              .N = p.groups.results,
              .copies = p.groups.count * p.windows.phases(),
              .steps = p.taps_per_phase() * steps_per_tap,
              .longest = 1.0 * p.windows.most_taps() * steps_per_tap,
              .bytes = problem.bytes(),
              .results = 1.0 * p.result.pixels() * p.result.C,
              .result_bytes = p.result.element_bytes,
              .stores = stores_of(p.output, bytes),
              .gathers = method.as_nchw && bytes == 4,
              .turns_b = p.transposed.filters && bytes == 4,
              .planar = method.as_nchw,
              .sum_transposes = p.result.stride_c != 1,
              .fewest_splits = may_split ? simt::divide_up(problem.gemm_k(), problem.longest_sum()) : 1,
              .may_split = may_split,
              .rows = awkward_rows(p),
              .splits_sectors =
                  std::max<std::int64_t>(p.result.stride_c, p.result.stride_w) * p.result.element_bytes % 32 != 0});

  const bool leaves_sums = choice.splits > 1 && !method.in_clusters;
  const PartialSums partials(p.result, leaves_sums ? choice.splits : 0, round_up(p.result.C, 4), schedule);
  schedule.add(choice.main_loop_cost, [&] {
    if (method.in_clusters) return launch_in_clusters(p, problem.type, choice.splits, context.stream);
    with_small_type(problem.type, [&]<class T>() { launch_fprop<T>(p, partials, choice.tile, context); });
  });
  if (leaves_sums) reduce_splits(partials, p.result, problem, schedule);
  interleave_phases(p, problem, schedule);
}

// [wgrad]
/// An NCHW dy is used as it lies, unless its maps fill their steps badly. Any other is transposed, or else copied.
TmaWgrad wgrad_operands(const ConvProblem& problem, Schedule& schedule, Method method) {
  const Image& given = problem.dy();
  const bool as_nchw = method.as_nchw, transposes = transposes_b(given, method);
  const bool fills_steps = round_up(given.plane(), 128 / given.element_bytes) <= 1.35 * given.plane();
  const bool keeps_maps = as_nchw || (given.has_pixel_vectors(16) && fills_steps);

  Repacking repacking(schedule);
  const Image x = as_nchw ? repacking.nchw(problem.x) : repacking.nhwc(problem.x);
  const Image dy = keeps_maps   ? repacking.nchw(given)
                   : transposes ? repacking.nhwc(given, true)
                                : repacking.one_row(given);
  repacking.finish();
  return {problem, x, dy, as_nchw, keeps_maps || !transposes};
}
// [wgrad]

/// Whether dw has the layout of the partial sums, and needs nothing but the sums.
bool takes_sums_as_they_are(const ConvProblem& problem, const Schedule& schedule) {
  const Image& dw = problem.dw();
  const bool is_packed = dw.stride_n == std::int64_t{dw.plane()} * dw.C &&
                         (dw.plane() == 1 || (dw.stride_w == dw.C && dw.has_even_rows()));
  return is_packed && dw.has_channel_vectors(4 * dw.element_bytes) && !schedule.may_be_misaligned(dw.data) &&
         !problem.conv.flip && !problem.epilogue.needs_a_look() && dw.element_bytes == size_of(problem.type);
}

void schedule_tma_wgrad(const ConvProblem& problem, Schedule& schedule, Method method) {
  const Context& context = schedule.context;
  TmaWgrad p = wgrad_operands(problem, schedule, method);
  const Image& dw = problem.dw();
  const bool may_be_final = takes_sums_as_they_are(problem, schedule);
  const int longest_split = problem.longest_sum() / (128 / size_of(problem.type));
  const tuning::TileChoice choice = choose(
      context, method,
      {.M = p.taps * p.tap_rows,
       .N = p.groups.results,
       .copies = p.groups.count,
       .steps = 1.0 * p.k_tiles,
       .longest = 1.0 * p.k_tiles,
       .bytes = problem.bytes(),
       .results = 1.0 * dw.pixels() * dw.C,
       .result_bytes = dw.element_bytes,
       .stores = may_be_final ? Stores::columns : Stores::partial_sums,
       .gathers = !method.as_nchw && p.x.is_float(),
       .turns_b = !p.dy_is_nchw && p.dy.is_float(),
       .planar = false,
       .sum_transposes = dw.stride_c != 1,
       .fewest_splits = simt::divide_up(p.k_tiles, longest_split),
       .may_split = true,
       .rows = {straddles_lines(p.x, p.x_is_nchw), straddles_lines(p.dy, p.dy_is_nchw), !p.x_is_nchw && p.x.D > 1, 0}});

  p.k_tiles_per_split = simt::divide_up(p.k_tiles, choice.splits);
  const int sums = method.in_clusters ? 1 : choice.splits;
  p.is_final = sums == 1 && may_be_final;
  p.partials = PartialSums(dw, p.is_final ? 0 : sums, round_up(dw.C, 4), schedule);
  if (p.is_final) p.partials.data = static_cast<float*>(dw.data);
  schedule.add(choice.main_loop_cost, [&] {
    if (method.in_clusters) return launch_in_clusters(p, problem.type, choice.splits, context.stream);
    with_small_type(problem.type, [&]<class T>() { launch_wgrad<T>(p, choice.tile, context); });
  });
  if (!p.is_final) reduce_splits(p.partials, problem, schedule);
}

/// The pointer may be misaligned all the same, and then the image is copied.
bool has_aligned_maps(Image image) {
  image.data = nullptr;
  return image.has_pixel_vectors(16);
}

}  // namespace

tuning::AwkwardRows awkward_rows(const FpropGemm& p) {
  if (p.transposed.source) return {straddles_lines(p.source, true), straddles_lines(p.filters, false), false, 0};
  const int bytes = p.groups.sources * p.source.element_bytes;
  const double zeros =
      p.groups.count > 1 ? 0 : 1.0 * round_up(bytes, 128) / bytes - 1;  // A group reads on into the next.
  return {straddles_lines(p.source, false), straddles_lines(p.filters, false), p.source.D > 1, zeros};
}

Support tma_can_follow(const Windows& windows, Point size) {
  const int limit = 1 << simt::hopper::window_bits(moves_in_depth(windows, size.d));
  const auto fits = [&](const WindowAxis& axis, int pixels) {
    return std::max(std::abs(axis.corner), std::abs(upper_corner(axis, pixels))) < limit / 2 && axis.reach < limit &&
           axis.stride <= 8;
  };
  return fits(windows.deep, size.d) && fits(windows.down, size.h) && fits(windows.across, size.w)
             ? accept
             : decline("TMA takes strides up to 8, and padding and filters up to 127, or with depth up to 15");
}

Support fits_tma(const ConvProblem& problem, const Context& context) {
  const Convolution& conv = problem.conv;
  const int vector = 16 / size_of(problem.type);
  if (conv.groups > 1 && (conv.Cg % vector != 0 || conv.Kg % vector != 0)) {
    return decline("a group's channels are not whole 16-byte vectors");
  }
  return first_objection({gemm::may_use_wgmma(conv.math, context), phases_fit(problem)});
}

Support fits_im2col(const ConvProblem& given, const Context& context) {
  if (const Support support = fits_tma(given, context); support.reason_to_decline) return support;
  const ConvProblem problem = without_skipped_pixels(given);
  const Windows windows(problem);
  // Only a sum over all the taps can be split.
  const Support is_short =
      windows.phases() == 1 ? accept : sum_is_short(1.0 * windows.most_taps() * problem.conv.Kg, problem.longest_sum());
  return first_objection({tma_can_follow(windows, problem.source().size()), is_short});
}

Support is_planar(const ConvProblem& problem) {
  const Convolution& conv = problem.conv;
  if (!is_pointwise(conv) || volume(conv.stride) > 1) return decline("the layer is not pointwise");
  if (!has_aligned_maps(problem.source()) || (problem.pass == Pass::wgrad && !has_aligned_maps(problem.dy()))) {
    return decline("the feature maps are not runs of aligned vectors");
  }
  const double rows = 1.0 * conv.N * std::max({problem.x.plane() + 64, conv.C, conv.K});
  return rows <= 1 << 30 ? accept : decline("the batch is too large");
}

void schedule_tma_gemm(const ConvProblem& problem, Schedule& schedule, Method method) {
  (problem.pass == Pass::wgrad ? schedule_tma_wgrad : schedule_tma_fprop)(problem, schedule, method);
  gemm::keep_wgmma_for_hopper(schedule);
}

}  // namespace tierdnn::tier2::hopper

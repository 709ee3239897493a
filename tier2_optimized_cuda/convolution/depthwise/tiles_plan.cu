/// @file
/// The tiles and blocks of `depthwise_tiles`.
#include "tier2_optimized_cuda/convolution/depthwise/tiles.cuh"

namespace tierdnn::tier2::depthwise_tiles {

Plan::Plan(const ConvProblem& problem, const tuning::Device& device)
    : geometry{problem.conv.R.h, problem.conv.stride.h, problem.pass == Pass::dgrad && problem.conv.stride.h == 2} {
  const Convolution& conv = problem.conv;
  const bool wgrad = problem.pass == Pass::wgrad;
  const Image& covered = wgrad ? problem.dy() : problem.result();
  source_corner = problem.pass == Pass::dgrad ? conv.pad - (geometry.taps - 1) : Point{} - conv.pad;
  if (geometry.transposed) {  // Patches start where the padded image's index is even.
    source_corner = conv.pad / conv.stride - geometry.taps / 2;
    result_corner = conv.pad / conv.stride * conv.stride - conv.pad;
  }

  const int per_vector = 16 / size_of(problem.type);
  const int pairs = even_piece(conv.C / per_vector, run_bytes / 16) * per_vector / 2;
  runs = simt::divide_up(conv.C, 2 * pairs);

  const Point all = (Point{1, covered.H, covered.W} - result_corner + geometry.patch() - 1) / geometry.patch();
  const auto take = [&](int tallest, int widest) {
    patches = {1, even_piece(all.h, tallest), even_piece(all.w, widest)};
    tiles = (all + patches - 1) / patches;
    const Point results = patches * geometry.patch();
    halo = {1, geometry.pixels_under(results.h), geometry.pixels_under(results.w)};
    shared_pixels = static_cast<int>(volume(halo) + (wgrad ? volume(results) : 0));
  };

  // Large tiles overlap less, and a thread's start is shared among more patches. So take the tallest that fits.
  // Four patches across share out evenly among four warps, which counts where arithmetic is the limit.
  const bool small_filter = geometry.taps == 3;
  const bool is_narrow = geometry.pixels_before(2) > 2 || (wgrad && !small_filter);
  const int widest = is_narrow ? 4 : geometry.transposed && small_filter ? 14 : 7;
  int most_pixels = small_filter ? 260 : 400;
  // Two blocks of wgrad, with two stages each, just fit in an SM of Hopper.
  if (wgrad) most_pixels = std::min(452, device.shared_bytes_per_block / (2 * run_bytes));
  int tallest = 4;
  do take(tallest, widest);
  while (shared_pixels > most_pixels && --tallest > 0);
  // If that leaves SMs idle, what counts is how long one thread takes.
  if (volume(tiles) * conv.N * runs < 2 * device.multiprocessors) take(1, 4);
  block = dim3(pairs, even_piece(patches.h * patches.w, most_threads / pairs));
}

Params Plan::params(const ConvProblem& problem) const {
  const bool dgrad = problem.pass == Pass::dgrad;
  return {.source = problem.source(),
          .result = dgrad ? problem.dx() : problem.y,
          .w = problem.w.data,
          .flip = problem.conv.flip != (dgrad && !geometry.transposed),
          .source_corner = source_corner,
          .result_corner = result_corner,
          .patches = patches,
          .size = patches * geometry.patch(),
          .halo = halo,
          .by_tiles = tiles,
          .by_patches = patches,
          .by_runs = runs,
          .tiles = problem.conv.N * tiles.h * tiles.w,
          .epilogue = problem.epilogue};
}

double Plan::cost(const ConvProblem& problem, const tuning::Device& device, double blocks) const {
  const double tiles_each = std::ceil(1.0 * problem.conv.N * volume(tiles) * runs / blocks);
  const int terms = static_cast<int>(volume(geometry.patch())) * problem.w.plane() / (geometry.transposed ? 4 : 1);
  const tuning::DepthwiseBlock work{.warps = simt::divide_up<int>(block.x * block.y, 32),
                                    .patches = tiles_each * simt::divide_up<int>(volume(patches), block.y),
                                    .terms = terms,
                                    .pixels = geometry.pixels_under(geometry.patch().h) * geometry.pixels_under(2),
                                    .is_wgrad = problem.pass == Pass::wgrad};
  return tuning::depthwise_tiles(device, blocks, work, problem.bytes());
}

Support takes_shape(const ConvProblem& problem) {
  const Convolution& conv = problem.conv;
  if (conv.R.h != conv.R.w || (conv.R.h != 3 && conv.R.h != 5 && conv.R.h != 7)) {
    return decline("the filter is not 3 x 3, 5 x 5 or 7 x 7");
  }
  if (conv.dilation != Point{1, 1, 1} || conv.stride.h != conv.stride.w || conv.stride.h > 2) {
    return decline("it takes no dilation, and only strides of 1, 1 or 2, 2");
  }
  if (!problem.x.has_channel_vectors(16) || !problem.y.has_channel_vectors(16)) {
    return decline("pixels are not made of aligned 16-byte vectors");
  }
  return std::max(problem.x.bytes(), problem.y.bytes()) <= 0x1p34 ? accept : decline("a tensor is larger than 16 GiB");
}

Support applies(const ConvProblem& problem, const Context&) {
  if (problem.conv.Cg > 1 || problem.conv.Kg > 1) return decline("a group has several channels");
  if (!is_aligned(problem.w.data, 16)) return decline("the filter is not aligned to 16 bytes");
  return takes_shape(problem);
}

}  // namespace tierdnn::tier2::depthwise_tiles

/// @file
/// Convolution of 8-bit integers by dp4a, four channels to an instruction.
///
/// @par Bottleneck
/// A tier 1 thread loads two bytes for each multiply-add, and spends a 32-bit instruction on each.
/// @par Idea
/// Four adjacent channels make a word, and dp4a adds the dot product of two such words to a sum. Seen as words, the
/// tensors are those of a convolution with a quarter of the channels, which register tiles compute as they do floats.
/// @par Applies when
/// One group and flat images. Operands whose pixels are not whole 16-byte vectors are copied to the workspace.
/// @par Numerics and ceiling
/// Exact until the one rounding in the store. Issuing dp4a is the limit; only integer tensor cores are faster.
#include "simt/dot.cuh"
#include "tier2_optimized_cuda/convolution/shared/register_tile.cuh"

namespace tierdnn::tier2 {
namespace {

__device__ std::int64_t channel_offset(const Image& image, int c) {
  return c / image.lanes * image.stride_c + c % image.lanes;
}

__global__ void pack_kernel(Image from, Image to, PointDivmod by_shape) {
  const auto [n, at] = by_shape.unflatten(static_cast<int>(simt::global_thread_index()));
  const int h = at.d, w = at.h, word = at.w;
  if (n >= to.N) return;
  const std::uint8_t* pixel = &from.at<std::uint8_t>(n, 0, h, w);
  unsigned bytes = 0;
  for (int c = min(4 * word + 4, from.C) - 1; c >= 4 * word; --c) bytes = bytes << 8 | pixel[channel_offset(from, c)];
  to.at<unsigned>(n, word, h, w) = bytes;
}

/// The image with four channels in each word, and its words in vectors.
Image as_words(Image image, Steps& steps) {
  if (image.lanes == 1 && image.has_channel_vectors(16) && !steps.may_be_misaligned(image.data) &&
      std::min({image.stride_n, image.stride_h, image.stride_w}) >= image.C) {
    image.element_bytes = 4, image.C /= 4;
    image.stride_n /= 4, image.stride_h /= 4, image.stride_w /= 4;
    return image;
  }
  const Image words = take_channels_last(image.N, simt::divide_up(image.C, 4), image.H, image.W, 4, steps);
  steps.add(Costs::launch + 3 * costs_of(steps).memory(words.bytes()), [&] {
    simt::launch_for_each(words.pixels() * words.C, steps.context.stream, pack_kernel, image, words,
                          PointDivmod({words.H, words.W, words.C}));
  });
  return words;
}

/// A double keeps the sum exact. A call, rather than 64 copies of this, keeps the kernel short.
[[gnu::noinline]] __device__ void store_sum(const WindowProduct& p, std::int64_t row, int column, double sum) {
  const Blend blend{p.to.epilogue.alpha, p.to.epilogue.z_scale};
  const std::int64_t at = row + channel_offset(p.result, column);
  if (p.result.element_bytes == 4) return blend.store(static_cast<float*>(p.result.data)[at], sum);
  blend.store(static_cast<std::int8_t*>(p.result.data)[at], sum);
}

// [arithmetic]
template <class X>
struct ByteArithmetic {
  using Word = int;
  static constexpr double cycles_per_step = 4400;

  __device__ static int multiply_add(int x, int w, int sum) { return simt::dp4a<X>(x, w, sum); }

  template <class Loader>
  __device__ static void store(const Loader& loader, std::int64_t row, int column, int sum) {
    store_sum(loader.p, row, column, sum);
  }
};
// [arithmetic]

void convolve(const Task& given, Steps& steps) {
  Task task = given;
  task.x = as_words(given.x, steps), task.w = as_words(given.w, steps);
  if (task.type == CUDNN_DATA_INT8) return pipeline::slide<int, RegisterTile<ByteArithmetic<std::int8_t>>>(task, steps);
  pipeline::slide<int, RegisterTile<ByteArithmetic<std::uint8_t>>>(task, steps);
}

Support applies(const Task& task, const Context&) {
  if (task.conv.groups > 1) return decline("it takes only one group");
  const double words = std::max(task.x.pixels(), task.w.pixels()) * (task.conv.C / 4.0 + 4);
  return words <= 1 << 30 ? can_lower(task) : decline("an operand has more than 2^30 words");
}

constexpr Method method{applies, convolve};

}  // namespace

Rungs dp4a_rungs() {
  return {rung_of<IntegerConvolution, method>({"dp4a", "register tiles whose words are four 8-bit channels"},
                                              CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)};
}

}  // namespace tierdnn::tier2

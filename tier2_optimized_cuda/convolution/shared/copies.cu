#include "tier2_optimized_cuda/convolution/shared/copies.cuh"
#include "tier2_optimized_cuda/convolution/shared/vectors.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int threads = 256;
constexpr int tile_pixels = 128, tile_channels = 32;

/// Numbers an image's pixels so that neighbours in the numbering are neighbours in memory.
struct PixelOrder {
  explicit PixelOrder(const Image& image)
      : images_first(image.stride_n == 1), by_n(image.N), by_h(image.H), by_w(image.W), count(image.pixels()) {}

  __device__ std::int64_t offset(const Image& image, int pixel) const {
    if (images_first) {
      const auto [cell, n] = by_n.divide(pixel);
      const auto [h, w] = by_w.divide(cell);
      return image.offset(n, 0, h, w);
    }
    const auto [row, w] = by_w.divide(pixel);
    const auto [n, h] = by_h.divide(row);
    return image.offset(n, 0, h, w);
  }

  bool images_first;
  FastDivmod by_n, by_h, by_w;
  int count;
};

// [transpose]
/// A warp reads along pixels and writes along channels. The tile in between lets both touch whole sectors.
template <class Bits>
__global__ void __launch_bounds__(threads)
    transpose_kernel(Image from, Image to, PixelOrder order, FastDivmod by_channel_tiles) {
  constexpr int vector = 16 / sizeof(Bits), vectors = tile_channels / vector;
  constexpr int channels_at_once = threads / tile_pixels;
  __shared__ Bits tile[tile_channels][tile_pixels + 4 / sizeof(Bits)];  // A spare word spreads a column over the banks.
  const auto [pixel_tile, channel_tile] = by_channel_tiles.divide(blockIdx.x);
  const int first_pixel = pixel_tile * tile_pixels, first_c = channel_tile * tile_channels;
  simt::wait_for_previous_kernel();

  const int mine = threadIdx.x % tile_pixels;
  const Bits* pixel =
      static_cast<const Bits*>(from.data) + order.offset(from, min(first_pixel + mine, order.count - 1));
#pragma unroll
  for (int i = 0; i < tile_channels; i += channels_at_once) {
    const int c = i + threadIdx.x / tile_pixels;
    tile[c][mine] = first_c + c < from.C ? pixel[(first_c + c) * from.stride_c] : 0;
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < tile_pixels; i += threads / vectors) {
    const int p = i + threadIdx.x / vectors, c = threadIdx.x % vectors * vector;
    if (first_pixel + p >= order.count || first_c + c >= to.C) continue;
    alignas(16) Bits values[vector];
    for (int j = 0; j < vector; ++j) values[j] = tile[c + j][p];
    *reinterpret_cast<uint4*>(static_cast<Bits*>(to.data) + order.offset(to, first_pixel + p) + first_c + c) =
        *reinterpret_cast<const uint4*>(values);
  }
}
// [transpose]

/// A thread takes `Width` adjacent channels, and the threads of one column of the block share out their parts.
/// Threads follow the order of the parts, or with `taps_innermost` that of an NCHW filter.
template <class T, int Width>
__global__ void __launch_bounds__(threads)
    add_up_kernel(PartialSums sums, Image to, Epilogue epilogue, PointDivmod by_shape, bool taps_innermost,
                  bool stores_vectors) {
  using Floats = PackedVector<float, Width>;
  __shared__ Floats shares[threads];
  const auto [k, at] = by_shape.unflatten((blockIdx.x * blockDim.x + threadIdx.x) * Width);
  const auto [r, s, c] = taps_innermost ? Point{at.h, at.w, at.d} : at;
  const bool exists = k < to.N && c < to.C;
  simt::wait_for_previous_kernel();

  Floats total{};
  const auto add = [&](Floats more) {
    for (int i = 0; i < Width; ++i) total.parts[i] += more.parts[i];
  };
  if (exists) {
    const float* first = sums.at(0, k, r * to.W + s, c);
#pragma unroll 8
    for (int part = threadIdx.y; part < sums.parts; part += blockDim.y) {
      add(*reinterpret_cast<const Floats*>(first + part * sums.part_pitch));
    }
  }
  shares[threadIdx.y * blockDim.x + threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.y > 0 || !exists) return;

  for (unsigned row = 1; row < blockDim.y; ++row) add(shares[row * blockDim.x + threadIdx.x]);
  if (stores_vectors) {
    for (const float sum : total.parts) epilogue.watch(sum);
    reinterpret_cast<PackedVector<T, Width>&>(to.at<T>(k, c, r, s)) = PackedVector<T, Width>::narrowed(total.parts);
    return;
  }
  for (int i = 0; i < Width; ++i) {
    if (c + i < to.C) epilogue.store<T>(to, k, c + i, r, s, total.parts[i]);
  }
}

}  // namespace

Image take_channels_last(int N, int C, int H, int W, int element_bytes, Steps& steps) {
  Image image;
  image.element_bytes = element_bytes;
  image.N = N, image.C = round_up(C, 16 / element_bytes), image.H = H, image.W = W;
  image.stride_c = 1, image.stride_w = image.C;
  image.stride_h = image.stride_w * W, image.stride_n = image.stride_h * H;
  image.data = steps.take<std::byte>(image.stride_n * N * element_bytes);
  return image;
}

Image channels_last(const Image& image, Steps& steps, bool even_pixels) {
  Image same = image;  // The stride of an axis with one cell means nothing, so it may be made regular.
  if (same.W == 1) same.stride_w = same.H > 1 ? same.stride_h : same.N > 1 ? same.stride_n : same.C;
  if (same.H == 1) same.stride_h = same.stride_w * same.W;
  if (same.N == 1) same.stride_n = same.stride_h * same.H;
  if (same.has_channel_vectors(16) && !steps.may_be_misaligned(image.data) &&
      (!even_pixels || same.has_even_pixels()) && std::min({same.stride_n, same.stride_h, same.stride_w}) > 0) {
    return same;
  }

  const Image copy = take_channels_last(image.N, image.C, image.H, image.W, image.element_bytes, steps);
  const int channel_tiles = simt::divide_up(copy.C, tile_channels);
  const double moved = 2.0 * image.pixels() * std::max(copy.C, tile_channels / 2) * image.element_bytes;
  steps.add(Costs::launch + costs_of(steps).memory(moved), [&] {
    simt::launch_dependent(image.element_bytes == 4 ? transpose_kernel<std::uint32_t> : transpose_kernel<std::uint16_t>,
                           simt::divide_up(image.pixels(), tile_pixels) * channel_tiles, threads, 0,
                           steps.context.stream, image, copy, PixelOrder(image), FastDivmod(channel_tiles));
  });
  return copy;
}

void add_up(const PartialSums& sums, const Image& to, const Task& task, Steps& steps) {
  // Either the loads or the stores are scattered if the orders differ, and with few parts the stores cost more.
  const bool taps_innermost = sums.parts <= 6 && to.H * to.W > 1 && to.stride_c > 1;
  const double moved = 4.0 * sums.part_pitch * (sums.parts + (to.stride_c > 1 ? 3 : 1));
  steps.add(Costs::launch + costs_of(steps).memory(moved), [&] {
    const int width = sums.tap_pitch % 4 == 0 && !taps_innermost ? 4 : 1;
    const int sharers = std::min(static_cast<int>(std::bit_ceil(simt::divide_up<unsigned>(sums.parts, 8))), 32);
    const dim3 block(threads / sharers, sharers);
    const Point shape = taps_innermost ? Point{to.C, to.H, to.W} : Point{to.H, to.W, sums.tap_pitch};
    Epilogue epilogue = task.epilogue;
    if (task.pass == Pass::backward_filter) epilogue.z = to.data;
    const bool stores_vectors = epilogue.changes_nothing() && to.has_channel_vectors(width * to.element_bytes);
    with_small_type(to.element_bytes == 4 ? CUDNN_DATA_FLOAT : task.type, [&]<class T>() {
      simt::launch_dependent(width == 4 ? add_up_kernel<T, 4> : add_up_kernel<T, 1>,
                             simt::divide_up<unsigned>(to.N * volume(shape) / width, block.x), block, 0,
                             steps.context.stream, sums, to, epilogue, PointDivmod(shape), taps_innermost,
                             stores_vectors);
    });
  });
}

}  // namespace tierdnn::tier2

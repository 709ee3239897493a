/// @file
/// The copies between tensors and matrices that surround the im2col rung's matrix product.
///
/// Every matrix here has a column for each cell of a chunk of images. A thread takes one column, so that a warp
/// touches adjacent entries, and a few channels, so that it works out its cell's coordinates only once.
#pragma once

#include "tier2_optimized_cuda/convolution/indexing.cuh"

namespace tierdnn::tier2 {

inline constexpr int channels_per_thread = 4;

/// Consecutive images, which go through the workspace together.
struct Chunk {
  int first_image, images;
};

template <class T>
struct RowMajor {
  __device__ T& operator()(std::int64_t row, int column) const { return data[row * pitch + column]; }

  T* data;
  int pitch;
};

/// The rows of the unrolled matrix follow the filter's own memory order, so that the filter is a matrix as it stands.
template <class T>
struct TapRows {
  TapRows(const ConvolutionProblem& p) : w(p.w), by_group(p.conv.Cg) {}

  __device__ std::int64_t of_channel(int c) const {
    const auto [group, c_in_group] = by_group.divide(c);
    return &w(group, c_in_group, Point{}) - w.data;  // A group has as many rows as one filter has weights.
  }
  __device__ std::int64_t of_tap(Point r) const { return &w(0, 0, r) - w.data; }

  ImageView<const T> w;
  FastDivmod by_group;
};

__device__ inline int column_of_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int first_channel_of_thread() { return blockIdx.y * channels_per_thread; }

// [unroll]
/// im2col: copies each output's window of x into that output's column.
template <class T>
__global__ void unroll_kernel(Indexing conv, Chunk chunk, TapRows<T> rows, ImageView<const T> x, RowMajor<T> matrix) {
  const int column = column_of_thread(), first_c = first_channel_of_thread();
  const auto [image, p] = conv.outputs.unflatten(column);
  if (image >= chunk.images) return;

  for (const Point r : each_point(conv.R)) {
    const Point h = conv.input_cell(p, r);
    T values[channels_per_thread];  // Loading them all before storing any keeps four loads in flight.
    for (int i = 0; i < channels_per_thread; ++i) {
      values[i] = first_c + i < conv.C && inside(h, conv.H) ? x(chunk.first_image + image, first_c + i, h) : T{};
    }
    for (int i = 0; i < channels_per_thread; ++i) {
      if (first_c + i < conv.C) matrix(rows.of_channel(first_c + i) + rows.of_tap(r), column) = values[i];
    }
  }
}
// [unroll]

/// col2im, the adjoint of unrolling: each input cell sums the entries that were copies of it.
template <class T>
__global__ void roll_up_kernel(Indexing conv, Chunk chunk, TapRows<T> rows, RowMajor<Accumulator<T>> matrix,
                               ImageView<T> dx, Blend blend) {
  const int first_c = first_channel_of_thread();
  const auto [image, h] = conv.inputs.unflatten(column_of_thread());
  if (image >= chunk.images) return;

  Accumulator<T> sums[channels_per_thread] = {};
  for (const Point r : each_point(conv.R)) {
    const Point p = conv.output_cell(h, r);
    if (!inside(p, conv.P)) continue;
    const int column = ((image * conv.P.d + p.d) * conv.P.h + p.h) * conv.P.w + p.w;
    for (int i = 0; i < channels_per_thread; ++i) {
      if (first_c + i < conv.C) sums[i] += matrix(rows.of_channel(first_c + i) + rows.of_tap(r), column);
    }
  }
  for (int i = 0; i < channels_per_thread; ++i) {
    if (first_c + i < conv.C) blend.store(dx(chunk.first_image + image, first_c + i, h), sums[i]);
  }
}

/// Copies dy into a matrix with a row for each channel.
template <class T>
__global__ void gather_outputs_kernel(Indexing conv, Chunk chunk, ImageView<const T> dy, RowMajor<T> matrix) {
  const int column = column_of_thread(), first_k = first_channel_of_thread();
  const auto [image, p] = conv.outputs.unflatten(column);
  if (image >= chunk.images) return;

  T values[channels_per_thread];
  for (int i = 0; i < channels_per_thread; ++i) {
    values[i] = first_k + i < conv.K ? dy(chunk.first_image + image, first_k + i, p) : T{};
  }
  for (int i = 0; i < channels_per_thread; ++i) {
    if (first_k + i < conv.K) matrix(first_k + i, column) = values[i];
  }
}

/// Stores a matrix with a row for each channel into y.
template <class T>
__global__ void scatter_outputs_kernel(Indexing conv, Chunk chunk, RowMajor<Accumulator<T>> matrix, ImageView<T> y,
                                       Blend blend) {
  const int column = column_of_thread(), first_k = first_channel_of_thread();
  const auto [image, p] = conv.outputs.unflatten(column);
  if (image >= chunk.images) return;

  Accumulator<T> sums[channels_per_thread];
  for (int i = 0; i < channels_per_thread; ++i) sums[i] = first_k + i < conv.K ? matrix(first_k + i, column) : 0;
  for (int i = 0; i < channels_per_thread; ++i) {
    if (first_k + i < conv.K) blend.store(y(chunk.first_image + image, first_k + i, p), sums[i]);
  }
}

/// Launches one of the column kernels over the chunk's images, each of `size` cells and `channels` channels.
template <class Kernel, class... Arguments>
void launch_columns(Kernel kernel, Point size, int channels, simt::Stream stream, const Indexing& conv, Chunk chunk,
                    const Arguments&... arguments) {
  constexpr int threads = 256;
  const auto blocks = static_cast<unsigned>(simt::divide_up(chunk.images * volume(size), threads));
  const dim3 grid(blocks, simt::divide_up(channels, channels_per_thread));
  simt::launch(kernel, grid, threads, 0, stream, conv, chunk, arguments...);
}

}  // namespace tierdnn::tier2

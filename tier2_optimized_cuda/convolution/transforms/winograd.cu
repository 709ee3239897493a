/// @file
/// Winograd's minimal filtering, F(4x4, 3x3) and F(4x4, 5x5).
///
/// @par Bottleneck
/// Without tensor cores, the register_tiles rung is limited by the number of multiplications itself.
/// @par Idea
/// Sliding 3 taps over 6 pixels is a product of polynomials, which their values at 6 points determine. So a 4 x 4 tile
/// of outputs costs 36 multiplications for each pair of channels, in place of 144. The sums over channels are then 36
/// GEMMs, and the transforms are paid once for each channel rather than for each pair. Five taps take 8
/// points, and 64 multiplications in place of 400.
/// @par Applies when
/// Float, a 3 x 3 or 5 x 5 filter with no stride or dilation, and one group. The workspace holds the transformed
/// tensors, which are up to 4 times as large, for as many images as its budget allows.
/// @par Numerics and ceiling
/// Deterministic, but the transforms cancel large terms, which costs about one decimal digit. A tile that a NaN, an
/// infinity or a huge value has spoilt is repaired. Layers with few channels are limited by moving the transformed
/// images.
#include "simt/blas.hpp"
#include "tier2_optimized_cuda/convolution/common/repair.cuh"
#include "tier2_optimized_cuda/convolution/transforms/toom_cook.cuh"
#include "tier2_optimized_cuda/tuning/gemm.hpp"

namespace tierdnn::tier2 {
namespace {

using toom_cook::transform_columns;

/// Along each axis of a tile. A filter of R taps then needs R + 3 points.
constexpr int outputs = 4;

/// A transformed tensor: for each pair of points, a plane of `splits` matrices with a row for each channel.
struct Matrices {
  constexpr std::int64_t matrix_size() const { return std::int64_t{rows} * columns; }
  constexpr std::int64_t plane_size() const { return matrix_size() * splits; }
  double bytes() const { return 4.0 * planes * plane_size(); }
  simt::Matrix batch() const { return {data, columns, matrix_size()}; }

  int planes, rows, columns, splits;
  float* data;
};

/// An image cut into tiles that start 4 pixels apart. A filter is an image with one tile.
struct Tiles {
  Image image;
  PointDivmod by_tiles;
  Point pad;
};

// [transform]
/// A thread transforms one tile of one channel. The tiles of a channel are shared out over the splits.
template <int Points, int Size>
__global__ void __launch_bounds__(256)
    winograd_transform_kernel(Tiles from, Matrices to, PointDivmod by_shape, int* saw_nan) {
  const int i = static_cast<int>(simt::global_thread_index());
  const auto [beyond, entry] = by_shape.unflatten(i);  // `entry` is (split, row, column).
  const auto [n, at] = from.by_tiles.unflatten(entry.d * to.columns + entry.w);
  simt::wait_for_previous_kernel();
  lower_flag(saw_nan);
  if (beyond > 0) return;

  float tile[Size][Size], half_done[Size][Points], done[Points][Points];
#pragma unroll
  for (int pixel = 0; pixel < Size * Size; ++pixel) {
    const int h = outputs * at.h - from.pad.h + pixel / Size, w = outputs * at.w - from.pad.w + pixel % Size;
    const bool exists = n < from.image.N && from.image.contains(h, w);
    tile[pixel / Size][pixel % Size] = exists ? from.image.at<float>(n, entry.h, h, w) : 0;
  }
  transform_columns(tile, half_done);
  transform_columns(half_done, done);
#pragma unroll
  for (int plane = 0; plane < Points * Points; ++plane)
    to.data[plane * to.plane_size() + i] = done[plane / Points][plane % Points];
}
// [transform]

// [spoilt]
/// Every result of a tile carries the rounding error of the largest term in any of them. One huge pixel makes that term
/// huge, and misses at least a whole row or column of results, which then stand out as far too small. By chance a whole
/// line almost never does. Only the first `rows` and `columns` are kept.
template <int Points, int Size>
__device__ __forceinline__ bool is_spoilt(const float (&sums)[Points][Points], const float (&tile)[Size][Size],
                                          int rows, int columns) {
  constexpr auto gains = toom_cook::largest_factors<Points, Size>();
  float largest_term = 0, in_row[Size] = {}, in_column[Size] = {};
#pragma unroll
  for (int i = 0; i < Points * Points; ++i) {
    largest_term = fmax(largest_term, fabs(sums[i / Points][i % Points]) * (gains[i / Points] * gains[i % Points]));
  }
#pragma unroll
  for (int i = 0; i < Size * Size; ++i) {
    in_row[i / Size] = fmax(in_row[i / Size], fabs(tile[i / Size][i % Size]));
    in_column[i % Size] = fmax(in_column[i % Size], fabs(tile[i / Size][i % Size]));
  }
  const float too_small = 0x1p-11F * largest_term;
  bool spoilt = isinf(largest_term);
#pragma unroll
  for (int i = 0; i < Size; ++i) {
    spoilt |= (i < rows && in_row[i] < too_small) || (i < columns && in_column[i] < too_small);
  }
  return spoilt;
}
// [spoilt]

constexpr int inverse_threads = 128;

/// Where a tile of results starts.
struct alignas(16) Corner {
  int n, channel, h, w;
};

/// If each lane stored its own tile, every store of the warp would write a small part of many sectors. So the tiles
/// pass through shared memory, and neighbouring lanes store neighbours: along a row of an image, or through whole
/// filters.
template <int Size>
__device__ __forceinline__ void store_together(const float (&tile)[Size][Size], Corner corner, const Image& image,
                                               const FusedEpilogue& epilogue) {
  constexpr int area = Size * Size, run = Size == outputs ? Size : area;
  __shared__ float tiles[inverse_threads][area | 1];
  __shared__ Corner corners[inverse_threads];
#pragma unroll
  for (int pixel = 0; pixel < area; ++pixel) tiles[threadIdx.x][pixel] = tile[pixel / Size][pixel % Size];
  corners[threadIdx.x] = corner;
  __syncwarp();
#pragma unroll 4
  for (unsigned i = threadIdx.x % 32; i < 32 * area; i += 32) {
    const unsigned owner = threadIdx.x / 32 * 32 + i / run % 32, pixel = i / run / 32 * run + i % run;
    const Corner at = corners[owner];
    const int h = at.h + pixel / Size, w = at.w + pixel % Size;
    if (at.n < image.N && image.contains(h, w))
      image.store<float>(at.n, at.channel, h, w, tiles[owner][pixel], epilogue);
  }
}

// [inverse]
/// Here the splits are partial sums of the same tiles.
template <int Points, int Size>
__global__ void __launch_bounds__(inverse_threads, Points == 6 ? 5 : 3)
    winograd_inverse_kernel(Matrices from, Tiles to, FastDivmod by_columns, FusedEpilogue epilogue,
                            bool has_row_vectors) {
  const int i = static_cast<int>(simt::global_thread_index());
  const auto [channel, column] = by_columns.divide(i);
  const auto [n, at] = to.by_tiles.unflatten(column);
  const bool exists = channel < from.rows && n < to.image.N;
  const Corner corner{exists ? n : to.image.N, channel, outputs * at.h, outputs * at.w};
  simt::wait_for_previous_kernel();

  float sums[Points][Points] = {}, half_done[Points][Size], tile[Size][Size];
#pragma unroll 1
  for (int split = 0; exists && split < from.splits; ++split) {
#pragma unroll
    for (int plane = 0; plane < Points * Points; ++plane) {
      sums[plane / Points][plane % Points] += from.data[plane * from.plane_size() + split * from.matrix_size() + i];
    }
  }
  transform_columns(sums, half_done);
  transform_columns(half_done, tile);
  const bool spoilt = is_spoilt(sums, tile, to.image.H - corner.h, to.image.W - corner.w);
#pragma unroll
  for (int pixel = 0; pixel < Size * Size; ++pixel) {
    float& sum = tile[pixel / Size][pixel % Size];
    if (spoilt) sum = NAN;
    if (has_row_vectors) epilogue.watch(sum);
  }

  if (Size == outputs && has_row_vectors) {
#pragma unroll
    for (int row = 0; row < Size; ++row) {
      if (!exists || corner.h + row >= to.image.H) break;
      float* const first = &to.image.at<float>(n, channel, corner.h + row, corner.w);
      *reinterpret_cast<float4*>(first) = {tile[row][0], tile[row][1], tile[row][2], tile[row][Size - 1]};
    }
  } else {
    store_together(tile, corner, to.image, epilogue);
  }
}
// [inverse]

template <int Points, int Size>
void transform(const Tiles& from, const Matrices& to, Schedule& schedule, int* saw_nan = nullptr) {
  schedule.add(tuning::copy(schedule.context.device, from.image.bytes() + to.bytes()), [&] {
    simt::launch_dependent(winograd_transform_kernel<Points, Size>, simt::divide_up<unsigned>(to.plane_size(), 256),
                           256, 0, schedule.context.stream, from, to, PointDivmod({to.splits, to.rows, to.columns}),
                           saw_nan);
  });
}

template <int Points, int Size>
void transform_back(const Matrices& from, const Tiles& to, const FusedEpilogue& epilogue, Schedule& schedule) {
  schedule.add(tuning::copy(schedule.context.device, from.bytes() + to.image.bytes()), [&] {
    Image by_rows = to.image;
    std::swap(by_rows.C, by_rows.W);
    std::swap(by_rows.stride_c, by_rows.stride_w);
    simt::launch_dependent(winograd_inverse_kernel<Points, Size>,
                           simt::divide_up<unsigned>(from.matrix_size(), inverse_threads), inverse_threads, 0,
                           schedule.context.stream, from, to, FastDivmod(from.columns), epilogue,
                           by_rows.has_channel_vectors(16) && epilogue.is_identity());
  });
}

void multiply(const simt::Gemm& product, Schedule& schedule) {
  const tuning::LibraryGemm size{1.0 * product.m,     1.0 * product.n, 1.0 * product.k,
                                 1.0 * product.batch, sizeof(float),   false};
  schedule.add(tuning::cublas(schedule.context.device, size),
               [&] { schedule.context.blas->gemm(schedule.context.stream, product); });
}

Matrices take(int planes, int rows, int columns, int splits, Schedule& schedule) {
  return {planes, rows, columns, splits, schedule.take<float>(std::int64_t{planes} * splits * rows * columns)};
}

/// How the batch goes through the workspace.
struct Chunks {
  /// The tiles cover `covered`. `filter_splits` transformed filters take their share of the budget first.
  Chunks(const ConvProblem& problem, const Image& covered, int planes, int filter_splits)
      : tiles{1, simt::divide_up(covered.H, outputs), simt::divide_up(covered.W, outputs)} {
    const double plane_budget = std::min(problem.workspace_budget() - (4 << 20), 0x1p31) / planes / sizeof(float);
    const double room = (plane_budget - 1.0 * filter_splits * problem.conv.K * round_up(problem.conv.C, 4)) /
                        (problem.conv.C + problem.conv.K);
    images = even_piece(problem.conv.N, static_cast<int>(std::max(room - 4 * filter_splits, 0.0) / volume(tiles)));
    columns = images * tiles.h * tiles.w;
  }

  Tiles of(const Image& image, int first, Point pad = {}) const {
    Image chunk = image;
    chunk.N = std::min(images, image.N - first);
    chunk.data = from_image(image.data, image, first);
    return {chunk, tiles, pad};
  }
  static void* from_image(const void* data, const Image& layout, int first) {
    return data ? const_cast<float*>(static_cast<const float*>(data)) + first * layout.stride_n : nullptr;
  }

  Point tiles;
  int images, columns;
};

/// Transformed, it has a row for each k and a column for each c.
Tiles filter_tiles(const ConvProblem& problem, bool flip) {
  return {problem.w.swapped().flipped_if(flip), Point{1, 1, 1}};
}

// [fprop]
/// dgrad is fprop over dy, with the filter turned round and the padding's complement.
template <int Taps>
void schedule_fprop(const ConvProblem& problem, Schedule& schedule) {
  constexpr int points = outputs + Taps - 1, planes = points * points;
  const bool fprop = problem.pass == Pass::fprop;
  const Image &source = problem.source(), &result = problem.result();
  const Point pad = fprop ? problem.conv.pad : Point{0, Taps - 1, Taps - 1} - problem.conv.pad;
  const Chunks chunks(problem, result, planes, 1);
  const int columns = round_up(chunks.columns, 4);  // cuBLAS wants aligned rows.
  const Matrices w = take(planes, problem.conv.K, round_up(problem.conv.C, 4), 1, schedule);
  const Matrices in = take(planes, source.C, columns, 1, schedule), out = take(planes, result.C, columns, 1, schedule);

  transform<points, Taps>(filter_tiles(problem, problem.conv.flip == fprop), w, schedule, problem.epilogue.saw_nan);
  for (int first = 0; first < problem.conv.N; first += chunks.images) {
    transform<points, points>(chunks.of(source, first, pad), in, schedule);
    multiply({result.C, columns, source.C, planes, fprop ? w.batch() : w.batch().transposed(), in.batch(), out.batch()},
             schedule);
    FusedEpilogue epilogue = problem.epilogue;
    epilogue.residual = Chunks::from_image(epilogue.residual, result, first);
    transform_back<points, outputs>(out, chunks.of(result, first), epilogue, schedule);
  }
}
// [fprop]

/// The GEMMs are small and their K long, so it is split enough to fill the GPU.
template <int Taps>
void schedule_wgrad(const ConvProblem& problem, Schedule& schedule) {
  constexpr int points = outputs + Taps - 1, planes = points * points;
  const int K = problem.conv.K, C = problem.conv.C, wanted_blocks = 8 * schedule.context.device.multiprocessors;
  const int most_splits = std::max(wanted_blocks / planes / simt::divide_up(K, 64) / simt::divide_up(C, 64), 1);
  const Chunks chunks(problem, problem.dy(), planes, most_splits);
  const int splits = std::clamp(chunks.columns / 128, 1, most_splits);
  const int gemm_k = round_up(simt::divide_up(chunks.columns, splits), 4);
  const Matrices x = take(planes, C, gemm_k, splits, schedule), dy = take(planes, K, gemm_k, splits, schedule);
  const Matrices dw = take(planes, K, round_up(C, 4), splits, schedule);

  for (int first = 0; first < problem.conv.N; first += chunks.images) {
    transform<points, points>(chunks.of(problem.x, first, problem.conv.pad), x, schedule, problem.epilogue.saw_nan);
    transform<points, outputs>(chunks.of(problem.dy(), first), dy, schedule);
    multiply({K, C, gemm_k, planes * splits, dy.batch(), x.batch().transposed(), dw.batch(), first > 0}, schedule);
  }
  const Tiles to = filter_tiles(problem, problem.conv.flip);
  FusedEpilogue epilogue = problem.epilogue;
  epilogue.residual = to.image.data;
  transform_back<points, Taps>(dw, to, epilogue, schedule);
}

Support applies(const ConvProblem& problem, const Context&) {
  const Convolution& conv = problem.conv;
  if (problem.type != CUDNN_DATA_FLOAT) return decline("it takes only float");
  if (conv.R != Point{1, 3, 3} && conv.R != Point{1, 5, 5}) return decline("the filter is not 3 x 3 or 5 x 5");
  if (conv.stride.h * conv.stride.w > 1 || conv.dilation.h * conv.dilation.w > 1)
    return decline("it takes no stride or dilation");
  if (std::max(volume(conv.H), volume(conv.P)) * std::max(conv.C, conv.K) > 1 << 28)
    return decline("an image has more than 2^28 elements");
  return conv.groups == 1 ? accept : decline("it takes only one group");
}

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  with_index<2>(problem.conv.R.h / 2 - 1, [&]<int Index>() {
    constexpr int taps = 3 + 2 * Index;
    (problem.pass == Pass::wgrad ? schedule_wgrad<taps> : schedule_fprop<taps>)(problem, schedule);
  });
}

constexpr Solver solver{applies, with_repair<schedule_pass, FlagLoweredBy::pass>};

}  // namespace

Rungs winograd_rungs() {
  return rungs_for_all_passes(
      solver, {"winograd", "tiles of 4 x 4: a quarter of the multiplications or fewer, between two transforms"},
      {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED,
       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED});
}

}  // namespace tierdnn::tier2

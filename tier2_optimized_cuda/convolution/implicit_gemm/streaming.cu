/// @file
/// The `streaming` rung: a small filter stays in shared memory, and the image goes straight to mma's registers.
///
/// @par Bottleneck
/// A layer with a small filter, such as a network's first or last, has so little to multiply that memory should be its
/// limit. But the tiled rungs pad its channels to whole vectors, and their blocks load, meet at a barrier, multiply and
/// store in turn. Most of the time, nothing is on its way.
/// @par Idea
/// Do without tiles. A block puts the whole filter in shared memory once, and after that its warps never wait for each
/// other. Each takes 32 windows at a time, and loads its fragments from global memory through the precomputed rung's
/// table of offsets. The L1 cache serves as the halo.
/// @par Applies when
/// As mma_sync, but with any groups, rank and layout, for sums of at most 1024 terms. dgrad must have stride 1.
/// It needs no workspace.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. Memory bandwidth limits short sums, and the L1 cache the longer ones, since
/// a lane loads at most 8 bytes at a time.
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/convolution/common/solver.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/offset_table.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"
#include "tier2_optimized_cuda/tuning/shapes.hpp"

namespace tierdnn::tier2 {
namespace {
namespace streaming {

using offset_table::Entry;

constexpr int threads = 256, most_terms = 1024;

/// How many blocks an SM has the registers for, if a warp has so many tiles of 8 results.
constexpr int blocks_per_sm(int result_tiles) { return result_tiles == 1 ? 4 : result_tiles == 4 ? 3 : 2; }

/// In one step a lane has 8 bytes of each of its rows.
template <class T>
constexpr int lane_terms = 8 / sizeof(T);

struct Params {
  Image source, filters, result;  ///< A filter's N counts the results of a group, and its C the channels.
  std::int64_t group_stride;
  Point stride, first_tap, tap_step;
  PointDivmod by_pixels, by_taps;
  FastDivmod by_channels, by_padded_terms;
  int terms, steps, windows, windows_in_block;
  bool has_vectors;  ///< Whether a lane's 8 bytes can be neighbouring channels.
  gemm::Output output;
};

/// Fills the table, and orders the weights by step, tile of results and lane. mma does not mind in which order it gets
/// the terms. So without vectors the four lanes of a row take turns, and each load of theirs is of neighbours.
template <class T, int Tiles>
__device__ __forceinline__ void prepare(const Params& p, Entry* table, uint2* weights) {
  constexpr int E = lane_terms<T>;
#pragma unroll 2
  for (int i = threadIdx.x; i < Tiles * p.steps * 4 * E; i += threads) {
    const auto [tile, k] = p.by_padded_terms.divide(i);
    const auto [slower, channel] = p.by_channels.divide(k);
    const auto [outer, r] = p.by_taps.unflatten(p.source.stride_c == 1 ? slower : k);
    const int c = p.source.stride_c == 1 ? channel : outer, step = k / (4 * E);
    const int place = p.has_vectors ? k % (4 * E) : k % 4 * E + k / 4 % E;
    const int first = (blockIdx.y * Tiles + tile) * 8;
    const T* const from = &p.filters.at<T>(first, c, r) + blockIdx.z * p.group_stride;
    T values[8];
#pragma unroll
    for (int j = 0; j < 8; ++j) values[j] = k < p.terms && first + j < p.filters.N ? from[j * p.filters.stride_n] : T{};
    T* const to = reinterpret_cast<T*>(weights + (step * Tiles + tile) * 32) + place;
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      if constexpr (sizeof(T) == 4) values[j] = __uint_as_float(simt::round_to_tf32(__float_as_uint(values[j])));
      to[j * 4 * E] = values[j];
    }
    if (tile > 0) continue;
    table[step * 4 * E + place] = {
        static_cast<int>(p.source.offset(0, c, r * p.tap_step)),
        k < p.terms ? offset_table::bits_of_tap(r, p.filters.size()) : offset_table::past_the_end};
  }
}

// [loop]
/// A lane has four rows, each a window with its `corner` and the bits of its `absent` taps.
template <bool Vectors, class T, int Count>
__device__ __forceinline__ void multiply(float (&acc)[2][Count], const T* const (&corner)[4],
                                         const unsigned (&absent)[4], const Entry* table, const uint2* weights,
                                         int steps) {
  constexpr int E = lane_terms<T>, Tiles = Count / 4;
#pragma unroll 2
  for (int step = 0; step < steps; ++step, table += 4 * E, weights += 32 * Tiles) {
    unsigned a[2][4];
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const auto load = [&]<class Loaded>(Entry entry, Loaded zero) {
        return (entry.bits & absent[row]) == 0 ? __ldg(reinterpret_cast<const Loaded*>(corner[row] + entry.offset))
                                               : zero;
      };
      uint2 words;
      if constexpr (Vectors) {
        words = load(table[0], uint2{});
      } else {
        using Bits = Vector<T, 1>::Words;
        std::array<Bits, E> terms;
#pragma unroll
        for (int j = 0; j < E; ++j) terms[j] = load(table[j], Bits{});
        words = Vector<Bits, E>::pack(terms).words;
      }
      a[row / 2][row % 2] = sizeof(T) == 4 ? simt::round_to_tf32(words.x) : words.x;
      a[row / 2][row % 2 + 2] = sizeof(T) == 4 ? simt::round_to_tf32(words.y) : words.y;
    }
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const uint2 b = weights[32 * tile];
      for (int i = 0; i < 2; ++i) simt::mma<T>(&acc[i][4 * tile], a[i], b.x, b.y);
    }
  }
}
// [loop]

/// The grid is runs of windows by slabs of results by groups. A run is unbroken, so its rows meet in the cache.
template <class T, int Tiles>
__global__ void __launch_bounds__(threads, blocks_per_sm(Tiles)) streaming_kernel(const __grid_constant__ Params p) {
  uint2* const weights = simt::dynamic_shared<uint2>();
  Entry* const table = reinterpret_cast<Entry*>(weights + p.steps * Tiles * 32);
  const int lane = threadIdx.x % 32, begin = blockIdx.x * p.windows_in_block;
  const int end = min(begin + p.windows_in_block, p.windows);
  gemm::Output output = p.output;
  output.N = (blockIdx.z + 1) * p.filters.N;
  simt::wait_for_previous_kernel();
  prepare<T, Tiles>(p, table, weights);
  __syncthreads();

  for (int window = begin + threadIdx.x; window - lane < end; window += threads) {
    // Each lane finds one window, and tells the four lanes whose row that is. Passing a whole address leaves each load
    // one addition.
    const auto [n, pixel] = p.by_pixels.unflatten(min(window, end - 1));
    const Point first = pixel * p.stride + p.first_tap;
    const auto my_corner = reinterpret_cast<std::uintptr_t>(&p.source.at<T>(n, blockIdx.z * p.filters.C, first));
    const unsigned my_absent = offset_table::bits_in_padding(first, p.tap_step, p.filters.size(), p.source.size());
    const std::int64_t my_result = window < end ? p.result.offset(n, 0, pixel) : -1;
    const auto of_row = [&](auto mine, int row) { return __shfl_sync(simt::all_lanes, mine, 8 * row + lane / 4); };
    const T* corner[4];
    unsigned absent[4];
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      corner[row] = reinterpret_cast<const T*>(of_row(my_corner, row));  // NOLINT(performance-no-int-to-ptr)
      absent[row] = of_row(my_absent, row);
    }

    float acc[2][4 * Tiles] = {};
    const Entry* const my_entries = table + lane % 4 * lane_terms<T>;
    if (p.has_vectors) {
      multiply<true>(acc, corner, absent, my_entries, weights + lane, p.steps);
    } else {
      multiply<false>(acc, corner, absent, my_entries, weights + lane, p.steps);
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      gemm::store_fragments<T>(acc[i], output, {of_row(my_result, 2 * i), of_row(my_result, 2 * i + 1)},
                               blockIdx.z * p.filters.N + blockIdx.y * 8 * Tiles);
    }
  }
}

struct Plan {
  /// Takes the widest tile of results that is of use, or a narrower one if the layer is too small to fill the GPU.
  Plan(const ConvProblem& problem, const tuning::Device& device)
      : steps(simt::divide_up(problem.gemm_k() * size_of(problem.type), 32)) {
    const Image& result = problem.result();
    const int rounds = simt::divide_up(result.pixels(), threads), sms = device.multiprocessors;
    const int groups = problem.conv.groups, results = result.C / groups;
    result_tiles = results <= 8 ? 1 : 4;
    if (results > 32 && 1.0 * rounds * groups * simt::divide_up(results, 64) > sms / 2.0) result_tiles = 8;
    const int slabs = simt::divide_up(results, 8 * result_tiles);
    shared_bytes = steps * (256 * result_tiles + 32 / size_of(problem.type) * int{sizeof(Entry)});
    resident = std::min(blocks_per_sm(result_tiles), tuning::blocks_that_fit(device, shared_bytes));
    const int blocks = resident * sms / slabs / groups;
    windows_in_block = round_up(simt::divide_up(result.pixels(), std::clamp(blocks, 1, rounds)), 32);
    grid = dim3(simt::divide_up(result.pixels(), windows_in_block), slabs, groups);
  }

  int steps, result_tiles, shared_bytes, resident, windows_in_block;
  dim3 grid;
};

/// Whether each group's channels are made of aligned vectors of so many `bytes`.
bool groups_have_vectors(const Image& image, int groups, int bytes) {
  return image.has_channel_vectors(bytes) && image.C / groups * image.element_bytes % bytes == 0;
}

bool has_column_vectors(const Image& image) {
  return image.plane() % 4 == 0 && image.has_pixel_vectors(4 * image.element_bytes);
}

Params params_of(const ConvProblem& problem, const Plan& plan) {
  const Indexing conv(problem.conv);
  const Image &source = problem.source(), &result = problem.result();
  const bool fprop = problem.pass == Pass::fprop;
  Image filters = problem.w;
  filters.N = conv.Kg;
  return {.source = source,
          .filters = fprop ? filters : filters.swapped(),
          .result = result,
          .group_stride = conv.Kg * filters.stride_n,
          .stride = conv.stride,
          .first_tap = fprop ? conv.first_tap : Point{} - conv.first_tap,
          .tap_step = fprop ? conv.tap_step : Point{} - conv.tap_step,
          .by_pixels = result.size(),
          .by_taps = conv.taps,
          .by_channels = source.C / conv.groups,
          .by_padded_terms = plan.steps * 32 / size_of(problem.type),
          .terms = problem.gemm_k(),
          .steps = plan.steps,
          .windows = result.pixels(),
          .windows_in_block = plan.windows_in_block,
          .has_vectors = groups_have_vectors(source, conv.groups, 8),
          .output = {result.data, 0, result.stride_c, groups_have_vectors(result, conv.groups, 16), result.is_float(),
                     problem.epilogue, has_column_vectors(result)}};
}

/// Groups go to different blocks. So where a group's channels fill only part of a sector, each block moves all of it.
double bytes_of_sectors(const Image& image, int groups) {
  constexpr double sector_bytes = 32;
  const int group_bytes = image.C / groups * image.element_bytes;
  return image.bytes() * (image.stride_c == 1 ? std::clamp(sector_bytes / group_bytes, 1.0, 1.0 * groups) : 1);
}

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  const Context& context = schedule.context;
  const Plan plan(problem, context.device);
  const Image &source = problem.source(), &result = problem.result();
  const int groups = problem.conv.groups;
  using Stores = tuning::StreamingBlock::Stores;
  const tuning::StreamingBlock work{
      .resident = plan.resident,
      .windows = plan.windows_in_block,
      .steps = plan.steps,
      .element_bytes = size_of(problem.type),
      .result_tiles = plan.result_tiles,
      .results = std::min(result.C / groups, 8 * plan.result_tiles),
      .has_vectors = groups_have_vectors(source, groups, 8),
      .window_bytes = 1.0 * source.stride_w * problem.conv.stride.w * source.element_bytes,
      .runs = source.stride_c == 1 ? 1 : 4.0 / std::min(problem.conv.R.w, 4),
      .stores = groups_have_vectors(result, groups, 16) ? Stores::rows
                : has_column_vectors(result)            ? Stores::columns
                                                        : Stores::scalars};
  const double bytes = bytes_of_sectors(source, groups) + bytes_of_sectors(result, groups) + problem.w.bytes() +
                       (result.stride_c == 1 ? 0 : tuning::scattered_results(result.bytes()));
  schedule.add(tuning::streaming(context.device, 1.0 * plan.grid.x * plan.grid.y * plan.grid.z, work, bytes), [&] {
    with_small_type(problem.type, [&]<class T>() {
      with_index<3>(plan.result_tiles / 4, [&]<int Index>() {
        simt::launch_dependent(streaming_kernel<T, std::max(4 * Index, 1)>, plan.grid, threads, plan.shared_bytes,
                               context.stream, params_of(problem, plan));
      });
    });
  });
}

Support applies(const ConvProblem& problem, const Context& context) {
  const Convolution& conv = problem.conv;
  const Support support =
      first_objection({gemm::may_use_mma_sync(conv.math, context), offset_table::has_bits_for(conv.R)});
  if (support.reason_to_decline) return support;
  if (conv.Cg == 1 && conv.groups > 1) return decline("each group has only one channel");
  if (problem.pass == Pass::dgrad && volume(conv.stride) > 1) return decline("dgrad has a stride");
  if (problem.gemm_k() > most_terms) return decline("a sum has more than 1024 terms");
  if (problem.source().offset(0, problem.source().C - 1, (conv.R - 1) * conv.dilation) >= 1 << 30) {
    return decline("a window spans more than 2^30 elements");
  }
  if (problem.result().C > simt::max_grid_height) return decline("too many channels for one grid");
  return Plan(problem, context.device).resident > 0 ? accept : decline("the filter does not fit in one block");
}

}  // namespace streaming
}  // namespace

Rungs streaming_rungs() {
  const Solver solver{streaming::applies, streaming::schedule_pass, true};
  const RungInfo info{"streaming", "a small filter stays on chip, and the image goes straight to tensor cores", 0,
                      true};
  return join({fprop_rungs(solver, info, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM), dgrad_rungs(solver, info)});
}

}  // namespace tierdnn::tier2

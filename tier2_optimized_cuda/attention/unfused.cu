/// @file
/// Attention, rung 1: two matmuls and a softmax, with the scores in memory. Builds on the tier 1 kernel.
///
/// @par Bottleneck
/// A tier 1 thread computes each score twice, and reads every key and value by itself.
/// @par Idea
/// The formula is a matmul, a softmax along rows, and another matmul. Give each a kernel, so that tiles in shared
/// memory serve the products and a warp serves each row.
/// @par Applies when
/// The forward pass, with a workspace of one float for every query and key.
/// @par Numerics and ceiling
/// All in float. The scores cross the memory bus several times, and their number is the square of the length.
#include "tier2_optimized_cuda/attention/planning.cuh"
#include "tier2_optimized_cuda/attention/tile/running_softmax.cuh"

namespace tierdnn::tier2::attention {
namespace {

constexpr int unfused_side = 16, unfused_warps = 4;

/// c = a b in each head. `group` heads share one of b.
struct HeadProduct {
  Tokens a, b, c;
  int rows, depth, H, group;
  const int* depths;  ///< If given, each sequence's own. What lies past it must not be read.
};

// [matmul]
__global__ void unfused_matmul_kernel(HeadProduct p) {
  __shared__ float a[unfused_side][unfused_side], b[unfused_side][unfused_side];
  const int across = simt::divide_up(p.c.width, unfused_side), down = simt::divide_up(p.rows, unfused_side);
  const int x = threadIdx.x, y = threadIdx.y, head = blockIdx.x / across / down, n = head / p.H, h = head % p.H;
  const int row = blockIdx.x / across % down * unfused_side + y, column = blockIdx.x % across * unfused_side + x;
  const int depth = p.depths ? min(p.depths[n], p.depth) : p.depth;
  float sum = 0;
  for (int first = 0; first < depth; first += unfused_side) {
    a[y][x] = row < p.rows && first + x < depth ? p.a.load(p.a.view.offset(n, h, row, first + x)) : 0;
    b[y][x] =
        column < p.c.width && first + y < depth ? p.b.load(p.b.view.offset(n, h / p.group, first + y, column)) : 0;
    __syncthreads();
    for (int i = 0; i < unfused_side; ++i) sum += a[y][i] * b[i][x];
    __syncthreads();
  }
  if (row < p.rows && column < p.c.width) p.c.store(p.c.view.offset(n, h, row, column), sum);
}
// [matmul]

// [softmax]
/// A warp turns a row of dot products into the weights of the values, in place.
__global__ void unfused_softmax_kernel(Inputs p, std::int64_t rows, float* scores, HeadView<float> lse) {
  const std::int64_t row = std::int64_t{blockIdx.x} * unfused_warps + warp_index();
  if (row >= rows) return;
  const int head = static_cast<int>(row / p.queries), b = head / p.H, h = head % p.H;
  const int i = static_cast<int>(row % p.queries);
  const TokenRange seen = p.mask_of(b).keys_of(i);
  float* s = scores + row * p.keys;

  float maximum = hidden, sum = 0;
  for (int j = lane_index(); j < p.keys; j += simt::warp_size) {
    const bool has_bias = p.bias.view && seen.contains(j);
    s[j] = seen.contains(j) ? s[j] * p.scale + (has_bias ? p.bias.load(p.bias.view.offset(b, h, i, j)) : 0) : hidden;
    maximum = fmaxf(maximum, s[j]);
  }
  const float shift = shift_for(warp_reduce(maximum, [](float x, float y) { return fmaxf(x, y); }));
  for (int j = lane_index(); j < p.keys; j += simt::warp_size) sum += exp(s[j] - shift);
  sum = warp_reduce(sum, [](float x, float y) { return x + y; });
  for (int j = lane_index(); j < p.keys; j += simt::warp_size) {
    const bool kept = !p.drops() || p.dropout().keeps(head, i, j);
    s[j] = kept && sum != 0 ? exp(s[j] - shift) / sum * p.kept_scale : 0;
  }
  if (lse && lane_index() == 0) lse(b, h, i) = shift + log(sum);
}
// [softmax]

double unfused_blocks(const Attention& p, int columns) {
  return 1.0 * p.B() * p.H() * simt::divide_up(p.queries(), unfused_side) * simt::divide_up(columns, unfused_side);
}

Support unfused_applies(const AttentionForward& p, const Context&) {
  if (p.q.type == CUDNN_DATA_DOUBLE) return decline("it does not take doubles");
  if (unfused_blocks(p, std::max({p.keys(), p.value_width(), 64})) > INT_MAX)
    return decline("there are too many tiles for one grid");
  return sum_is_short(std::max(p.keys(), p.width()));
}

// [schedule]
void schedule_unfused(const AttentionForward& p, Schedule& schedule) {
  const Shape shape{p.B(), p.H(), p.queries(), p.keys()};
  float* cells = schedule.take<float>(shape.elements());
  schedule.add(Schedule::no_estimate, [&] {
    simt::Stream stream = schedule.context.stream;
    const auto multiply = [&](const Tensor& a, const Tensor& b, const Tensor& c, const void* depths) {
      simt::launch(unfused_matmul_kernel, static_cast<unsigned>(unfused_blocks(p, c.shape[3])),
                   dim3(unfused_side, unfused_side), 0, stream,
                   HeadProduct{a, b, c, p.queries(), a.shape[3], p.H(), p.group(), static_cast<const int*>(depths)});
    };
    const Tensor scores{CUDNN_DATA_FLOAT, shape, {shape.elements(1), shape.elements(2), p.keys(), 1}, cells};
    const std::int64_t rows = shape.elements() / p.keys();
    multiply(p.q, p.k.with_axes_last(1U << 2), scores, nullptr);
    simt::launch(unfused_softmax_kernel, static_cast<unsigned>(simt::divide_up(rows, unfused_warps)),
                 unfused_warps * simt::warp_size, 0, stream, Inputs(p), rows, cells, HeadView<float>(p.lse));
    multiply(scores, p.v, p.y, p.key_lengths.data);
  });
}
// [schedule]

}  // namespace

Rungs unfused_rungs() {
  return {make_rung<AttentionForward>({"unfused", "two matmuls and a softmax, with the scores in the workspace"},
                                      unfused_applies, schedule_unfused)};
}

}  // namespace tierdnn::tier2::attention

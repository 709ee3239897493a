/// @file
/// Attention, rung 4: flash-decoding. Builds on `flash_mma`.
///
/// @par Bottleneck
/// When text is generated there is one query for each head. A block for each tile of queries then leaves most of the
/// GPU idle, and heads that share their keys each read them.
/// @par Idea
/// Share out the keys instead, among blocks and among each block's warps. Each gets a softmax over its own keys, and
/// these parts merge just as a running softmax takes in a tile. The queries of all heads that share keys fill the rows
/// of one tile.
/// @par Applies when
/// The forward pass without dropout. If several blocks share a row, their parts need a workspace.
/// @par Numerics and ceiling
/// Deterministic. Floats are not rounded to TF32. At best the keys and values are read once, at memory's full speed.
#include <bit>

#include "tier2_optimized_cuda/attention/planning.cuh"
#include "tier2_optimized_cuda/attention/tile/running_softmax.cuh"
#include "tier2_optimized_cuda/attention/tile/warp_fma.cuh"
#include "tier2_optimized_cuda/attention/tile/warp_mma.cuh"

namespace tierdnn::tier2::attention {
namespace {

constexpr int decoding_keys = 16, decoding_stages = 2, most_decoding_warps = 4, merging_threads = 128;

// [part]
/// Four columns of a row of y, from some of the keys, before the division.
struct SoftmaxPart {
  __device__ static SoftmaxPart merge(SoftmaxPart a, SoftmaxPart b) {
    const float maximum = fmaxf(a.maximum, b.maximum), shift = shift_for(maximum);
    const float of_a = simt::approximate_exp(a.maximum - shift), of_b = simt::approximate_exp(b.maximum - shift);
    SoftmaxPart both{maximum, a.sum * of_a + b.sum * of_b};
    for (int c = 0; c < 4; ++c) both.y[c] = a.y[c] * of_a + b.y[c] * of_b;
    return both;
  }

  float maximum = hidden, sum = 0, y[4] = {};
};
// [part]

__device__ SoftmaxPart part_of(float2 row, float4 y) { return {row.x, row.y, {y.x, y.y, y.z, y.w}}; }

/// How the work is shared out, and where the blocks leave their parts.
struct KeySplits {
  int row_tiles, count, H, queries;
  int quads;     ///< A row of y has so many groups of four columns.
  float2* rows;  ///< The maximum and the sum, for each row and split.
  float4* y;     ///< For each row, split and quad.
};

__device__ void store_merged(const Results& results, int b, int h, int query, int quad, const SoftmaxPart& all) {
  const float factor = 1 / all.sum;
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    if (4 * quad + c < results.y.width)
      results.y.store(results.y.view.offset(b, h, query, 4 * quad + c), all.sum == 0 ? 0 : all.y[c] * factor);
  }
  if (results.lse && quad == 0) results.lse(b, h, query) = shift_for(all.maximum) + log(all.sum);
}

template <class Warp, int Width>
__global__ void __launch_bounds__(most_decoding_warps* simt::warp_size)
    flash_decoding_kernel(Inputs p, Results results, KeySplits splits) {
  using Cell = typename Warp::Cell;
  const int warps = blockDim.x / simt::warp_size, key_heads = p.H / p.group, first_column = blockIdx.z * Width;
  const int head = blockIdx.x / splits.row_tiles, b = head / key_heads, key_head = head % key_heads;
  // Row r is query r / group of the group's head r % group.
  const int first_row = blockIdx.x % splits.row_tiles * 16, row_count = min(p.group * p.queries - first_row, 16);
  const auto query_of = [&](int r) { return (first_row + r) / p.group; };
  const auto head_of = [&](int r) { return key_head * p.group + (first_row + r) % p.group; };

  // Each warp has its own keys and values, so it waits for no other.
  const SharedRows<Cell> q{simt::dynamic_shared<Cell>(), round_up(p.width, 64)};
  const int stage_cells = decoding_keys * (q.pitch() + Width + q.vector);
  const auto stage_of = [&](int warp, int stage) { return q.row(16) + (warp * decoding_stages + stage) * stage_cells; };
  const auto k_of = [&](int stage) { return SharedRows<Cell>{stage_of(warp_index(), stage), q.columns}; };
  const auto v_of = [&](int stage) { return SharedRows<Cell>{k_of(stage).row(decoding_keys), Width}; };

  // [loop]
  simt::wait_for_previous_kernel();
  const math::SequenceMask mask = p.mask_of(b);
  const TokenRange all = mask.keys_of(query_of(0), query_of(row_count - 1) + 1);
  const int share = round_up(simt::divide_up(max(all.end - all.first, 0), splits.count), decoding_keys);
  const int first_key = all.first + static_cast<int>(blockIdx.y) * share, stride = warps * decoding_keys;
  const TokenRange keys{first_key, min(first_key + share, all.end)};
  const auto start_loading = [&](int key, int stage) {
    if (key < keys.end) {
      load_tokens<decoding_keys, simt::warp_size>(k_of(stage), p.k, {b, key_head, key}, keys);
      load_tokens<decoding_keys, simt::warp_size>(v_of(stage), p.v, {b, key_head, key, first_column}, keys);
    }
    simt::commit_copies();
  };

  const int own_key = first_key + warp_index() * decoding_keys;
  if (warp_index() == 0) {
    load_rows<16, simt::warp_size>(q, p.q, 0, {0, row_count},
                                   [&](int r) { return p.q.view.offset(b, head_of(r), query_of(r)); });
  }
#pragma unroll 1
  for (int stage = 0; stage < decoding_stages; ++stage) start_loading(own_key + stage * stride, stage);
  const ScoreRow rows[2] = {ScoreRow::of_query(p, mask, b, head_of(lane_row(0)), query_of(lane_row(0))),
                            ScoreRow::of_query(p, mask, b, head_of(lane_row(1)), query_of(lane_row(1)))};
  simt::wait_for_copies<decoding_stages - 1>();
  __syncthreads();  // For the queries.

  RunningSoftmax softmax;
  Fragment<Width> y;
  for (int key = own_key, stage = 0; key < keys.end; key += stride, stage = (stage + 1) % decoding_stages) {
    simt::wait_for_copies<decoding_stages - 1>();
    __syncwarp();
    Fragment<decoding_keys> s;
    Warp::add_dots(s, q, k_of(stage), p.width);
    dots_to_scores<Cell>(s, p, rows, key);
    softmax.absorb(s, y);
    Warp::add_weighted_rows(y, s, v_of(stage));
    __syncwarp();  // All lanes have done with this stage.
    start_loading(key + decoding_stages * stride, stage);
  }
  // [loop]

  // Each warp leaves its part where its keys were, with a row's maximum and sum in the spare bytes at its end.
  const auto part_from = [&](int warp) {
    return SharedRows<float>{reinterpret_cast<float*>(stage_of(warp, 0)), Width};
  };
  simt::wait_for_copies<0>();
  spill<Cell>(y, {1, 1}, part_from(warp_index()));
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    const float2 row{softmax.maximum[r], quad_sum(softmax.sum[r])};
    if (lane_index() % 4 == 0) *reinterpret_cast<float2*>(part_from(warp_index()).row(lane_row(r)) + Width) = row;
  }
  __syncthreads();

  for (int i = threadIdx.x; i < row_count * Width / 4; i += blockDim.x) {
    const int r = i / (Width / 4), column = i % (Width / 4) * 4, quad = (first_column + column) / 4;
    if (quad >= splits.quads) continue;
    SoftmaxPart part;
    for (int warp = 0; warp < warps; ++warp) {
      const float* row = part_from(warp).row(r);
      part = SoftmaxPart::merge(
          part, part_of(*reinterpret_cast<const float2*>(row + Width), *reinterpret_cast<const float4*>(row + column)));
    }
    if (splits.count == 1) {
      store_merged(results, b, head_of(r), query_of(r), quad, part);
      continue;
    }
    const std::int64_t place =
        ((std::int64_t{b} * p.H + head_of(r)) * p.queries + query_of(r)) * splits.count + blockIdx.y;
    splits.y[place * splits.quads + quad] = {part.y[0], part.y[1], part.y[2], part.y[3]};
    if (quad == 0) splits.rows[place] = {part.maximum, part.sum};
  }
}

// [merge]
/// A `team` of lanes takes four columns of one row. Each lane loads other parts, so that all wait for memory at once.
__global__ void flash_decoding_merge_kernel(Results results, KeySplits splits, int team) {
  const int row = blockIdx.x, head = row / splits.queries;
  const int member = threadIdx.x % team, quad = (blockIdx.y * merging_threads + threadIdx.x) / team;
  simt::wait_for_previous_kernel();
  SoftmaxPart part;
#pragma unroll 4
  for (int split = member; split < splits.count && quad < splits.quads; split += team) {
    const std::int64_t place = std::int64_t{row} * splits.count + split;
    part = SoftmaxPart::merge(part, part_of(splits.rows[place], splits.y[place * splits.quads + quad]));
  }
  part = warp_reduce(part, [](SoftmaxPart a, SoftmaxPart b) { return SoftmaxPart::merge(a, b); }, 1, team);
  if (member == 0 && quad < splits.quads)
    store_merged(results, head / splits.H, head % splits.H, row % splits.queries, quad, part);
}
// [merge]

int knob(const char* name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }

struct DecodingPlan {
  DecodingPlan(const Attention& p, const Context& context)
      : on_tensor_cores(size_of(p.q.type) == 2 && uses_mma(p, context)),
        row_tiles(simt::divide_up(p.group() * p.queries(), 16)),
        tiles(p.B() * p.k.shape[1] * row_tiles) {
    const auto bytes = on_tensor_cores ? SharedRows<Half>::bytes : SharedRows<float>::bytes;
    const std::size_t q_bytes = bytes(16, round_up(p.width(), 64)),
                      v_bytes = bytes(16, p.value_width() <= 64 ? 64 : 128);
    const auto bytes_for = [&](int count) { return q_bytes + count * decoding_stages * (q_bytes + v_bytes); };
    while (warps > 1 && fits_shared_memory(bytes_for(warps), context).reason_to_decline) warps /= 2;
    shared_bytes = bytes_for(warps);

    // [splits]
    // Two blocks for each multiprocessor, as long as every warp has keys. Sequences of unknown lengths are cut finer,
    // so that the GPU does not end up waiting for one long one.
    const int keys = longest_reach(p), sms = context.device.multiprocessors;
    const int wanted = (is_given(p.key_lengths) ? knob("RAGGED", 8) : knob("BLOCKS", 2)) * sms / tiles;
    const int keys_at_least = warps * decoding_keys * (is_given(p.key_lengths) && tiles > sms / 4 ? 4 : 1);
    splits = std::max({std::min(wanted, keys / keys_at_least), simt::divide_up(keys, longest_float_sum * 16)});
    // [splits]
  }

  bool on_tensor_cores;
  int row_tiles, tiles, warps = most_decoding_warps, splits;
  std::size_t shared_bytes;
};

Support decoding_applies(const AttentionForward& p, const Context& context) {
  if (p.dropout > 0) return decline("it does not take dropout");
  if (p.queries() > 64) return decline("it is for 64 queries at most");
  if (64.0 * p.B() * p.H() > INT_MAX) return decline("there are too many rows for one grid");
  const DecodingPlan plan(p, context);
  return first_objection({suits_tiles(p, !plan.on_tensor_cores), fits_shared_memory(plan.shared_bytes, context)});
}

void schedule_decoding(const AttentionForward& p, Schedule& schedule) {
  const Context& context = schedule.context;
  const DecodingPlan plan(p, context);
  const int rows = p.B() * p.H() * p.queries(), quads = simt::divide_up(p.value_width(), 4);
  const std::int64_t parts = plan.splits > 1 ? std::int64_t{rows} * plan.splits : 0;
  const KeySplits splits{plan.row_tiles,
                         plan.splits,
                         p.H(),
                         p.queries(),
                         quads,
                         schedule.take<float2>(parts),
                         schedule.take<float4>(parts * quads)};

  // As in the other rungs' costs, waiting for memory is left out. None reads less than this one.
  const double steps =
      1.0 * plan.tiles * simt::divide_up(longest_reach(p), decoding_keys) / context.device.multiprocessors;
  const double step = (plan.on_tensor_cores ? 0.04 : 0.5) * simt::divide_up(std::max(p.width(), p.value_width()), 64);
  schedule.add(4 + steps * step, [&] {
    const auto launch = [&]<class Warp>() {
      with_slice_width(p.value_width(), [&]<int Width>() {
        simt::launch_dependent(
            flash_decoding_kernel<Warp, Width>, dim3(plan.tiles, plan.splits, simt::divide_up(p.value_width(), Width)),
            plan.warps * simt::warp_size, plan.shared_bytes, context.stream, Inputs(p), Results(p), splits);
      });
    };
    if (!plan.on_tensor_cores) {
      launch.operator()<WarpFma>();
    } else if (p.q.type == CUDNN_DATA_HALF) {
      launch.operator()<WarpMma<Half>>();
    } else {
      launch.operator()<WarpMma<BFloat16>>();
    }
    if (plan.splits == 1) return;
    const auto team =
        static_cast<int>(std::bit_ceil(std::min<unsigned>(simt::divide_up(plan.splits, knob("EACH", 4)), 32)));
    simt::launch_dependent(flash_decoding_merge_kernel, dim3(rows, simt::divide_up(quads * team, merging_threads)),
                           merging_threads, 0, context.stream, Results(p), splits, team);
  });
}

}  // namespace

Rungs flash_decoding_rungs() {
  return {make_rung<AttentionForward>(
      {"flash_decoding", "blocks share out the keys of a few queries, and their softmaxes are merged", 0, true},
      decoding_applies, schedule_decoding)};
}

}  // namespace tierdnn::tier2::attention

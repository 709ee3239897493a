/// @file
/// Small recurrent networks with large batches, within single blocks. Builds on cluster.
///
/// @par Bottleneck
/// A cluster spends several SMs on eight sequences, to shorten their step. A large batch then takes wave after wave of
/// clusters, and each wave waits out every step's latency again.
/// @par Idea
/// Give a block all of R, in shared memory, and sixteen sequences. A warp multiplies by all the gates' rows of eight
/// units, so a lane's accumulators are whole cells. Only h passes between warps, and nothing between blocks. If W fits
/// too, then W x never goes to global memory.
/// @par Applies when
/// Half, bfloat16 or TF32; there is no projection; the hidden size is a multiple of 8, up to 128; and R fits in a
/// block's shared memory.
/// @par Numerics and ceiling
/// Deterministic. An SM has few warps to hide the chain of products and gates, so a step's latency is the limit.
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/common/dispatch.cuh"
#include "tier2_optimized_cuda/recurrent/aligned_matrices.cuh"
#include "tier2_optimized_cuda/recurrent/one_block/block_product.cuh"
#include "tier2_optimized_cuda/tuning/recurrent.hpp"

namespace tierdnn::tier2 {
namespace rnn_one_block {
namespace {

using namespace recurrent;

/// What the forward kernel may take on at a layer's two ends.
template <class T>
struct Ends {
  Series<const T> x;  ///< Null if W x waits in `gates`.
  BlockTiling W_tiling;
  Series<T> y;  ///< The caller's. Null if it is copied from h afterwards.
};

template <class T>
struct Params {
  RnnCell<T, FastFunctions> cell;
  Sequences batch;
  Directions<T> directions;
  std::array<Table<const T>, 2> R;
  BlockTiling tiling;
  Ends<T> ends;
};

/// What `mma` leaves in a lane: two adjacent units of two sequences that are eight apart.
__device__ Both<ThreadUnits> own_cells(int H, const Sequences& batch) {
  const int lane = threadIdx.x % simt::warp_size;
  const int n = blockIdx.x * block_sequences + lane / 4, j = warp_index() * warp_units + lane % 4 * 2;
  return {ThreadUnits(n, j, H, batch), ThreadUnits(n + 8, j, H, batch)};
}

constexpr int steps_ahead = 2;  ///< For prefetches, which keep memory busy while the block computes.

/// Four lanes share a sector, so each of them can ask for another gate.
template <int Count, class T>
__device__ void prefetch(Series<T> series, const ThreadUnits& own, int slot) {
  simt::prefetch(&ThreadEntries(series, own)(slot, threadIdx.x % 4 % Count));
}

// [forward]
template <class T, int GateCount>
__global__ void __launch_bounds__(most_threads, 1) rnn_one_block_kernel(const __grid_constant__ Params<T> p) {
  const auto cell = known_cell<GateCount>(p.cell);
  const LayerDirection<T> dir = p.directions[blockIdx.y];
  const Series<T> y = p.ends.y.from(0, blockIdx.y * cell.H);
  const BlockProduct<T, GateCount> R(p.tiling, p.R[blockIdx.y], cell.H);
  const Both<ThreadUnits> halves = own_cells(cell.H, p.batch);
  const int j = halves[0].j, first = blockIdx.x * block_sequences;

  const bool has_W = sizeof(T) == 2 && p.ends.x;
  const BlockProduct<T, GateCount> W(p.ends.W_tiling, dir.w.W, cell.H, p.tiling.shared_bytes());
  const auto fetch_x = [&](int s) {
    W.fetch(s, {&p.ends.x(dir.time(s), first, 0), p.batch.N - first, p.ends.x.width});
  };
  if (has_W) fetch_x(0);

  // Only a GRU needs its two biases apart, and registers are short.
  Both<Gates<float>> bW, bR;
  for (int u = 0; u < 2; ++u) {
    bW[u] = cell.bias(dir.w.bW, j + u), bR[u] = cell.bias(dir.w.bR, j + u);
    if (GateCount != 3) bW[u] = cell.add(bW[u], bR[u]), bR[u] = {};
  }
  Both<Both<CellState<float>>> states{};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const ThreadUnits& own = halves[half];
    if (!own.exist) continue;
    for (int u = 0; u < 2; ++u) states[half][u] = cell.state_before(dir, dir.time(0), own.n, j + u);
    R.put(0, half, j, {states[half][0].h, states[half][1].h});
  }

  for (int s = 0; s < dir.steps; ++s) {
    const int t = dir.time(s);
    const bool is_last = s + 1 == dir.steps;
    Both<Both<Gates<float>>> Wx{};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (has_W || !halves[half].exist) continue;
      Wx[half] = ThreadEntries(dir.gates, halves[half], GateCount).load(t);  // It travels during the product.
      if (s + steps_ahead < dir.steps) prefetch<GateCount>(dir.gates, halves[half], dir.time(s + steps_ahead));
    }

    simt::wait_for_copies<0>();
    __syncthreads();  // This step's x and h are there.
    if (has_W && !is_last) fetch_x(s + 1);
    if (has_W) Wx = W.multiply(s);
    const auto Rh = R.multiply(s);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const ThreadUnits& own = halves[half];
      if (!own.exist) continue;
      Both<CellStep<float>> step;
      for (int u = 0; u < 2; ++u) {
        step[u] = cell.forward(cell.add(Wx[half][u], bW[u]), cell.add(Rh[half][u], bR[u]), states[half][u]);
        if (t >= own.length) step[u] = {{}, states[half][u]};
      }
      const UnitPair<T> h(step[0].after.h, step[1].after.h);
      R.put(s + 1, half, j, h);
      for (int u = 0; u < 2; ++u) states[half][u] = {h[u], step[u].after.c};

      // Inference stores only what somebody will read.
      const bool records = dir.training || is_last;
      if (y) ThreadEntries(y, own)(t) = h;
      if (records || !y) ThreadEntries(dir.h, own)(dir.after(t)) = h;
      if (records && GateCount == 4) ThreadEntries(dir.c, own)(dir.after(t)) = {step[0].after.c, step[1].after.c};
      if (dir.training) ThreadEntries(dir.gates, own, recorded_gates(GateCount)).store(t, step[0].gates, step[1].gates);
    }
  }
}
// [forward]

/// The same going back, with R transposed. Here the warps exchange db.
template <class T, int GateCount>
__global__ void __launch_bounds__(most_threads, 1) rnn_one_block_backward_kernel(const __grid_constant__ Params<T> p) {
  constexpr bool lstm = GateCount == 4, gru = GateCount == 3;
  const auto cell = known_cell<GateCount>(p.cell);
  const LayerDirection<T> dir = p.directions[blockIdx.y];
  const BlockProduct<T, 1> R(p.tiling, p.R[blockIdx.y], cell.H);
  const Both<ThreadUnits> halves = own_cells(cell.H, p.batch);
  const int j = halves[0].j, last = dir.time(dir.steps - 1);

  Both<Both<CellState<float>>> gradients{};
  Both<UnitPair<float>> c{};  // After the step.
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const ThreadUnits& own = halves[half];
    if (!own.exist) continue;
    if (lstm) c[half] = ThreadEntries(dir.c, own)(dir.after(last));
    for (int u = 0; u < 2; ++u) gradients[half][u] = {dir.dh(own.n, j + u), dir.dc(own.n, j + u)};
  }

  for (int s = dir.steps - 1; s >= 0; --s) {
    const int t = dir.time(s);
    struct {
      Both<Gates<float>> gates;
      UnitPair<float> from_above, c_before;
      UnitPair<T> h_before;
    } records[2]{};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const ThreadUnits& own = halves[half];
      if (!own.exist) continue;
      records[half].gates = ThreadEntries(dir.gates, own, recorded_gates(GateCount)).load(t);
      records[half].from_above = ThreadEntries(dir.dy, own)(t);
      if (lstm) records[half].c_before = ThreadEntries(dir.c, own)(dir.before(t));
      if (gru) records[half].h_before = ThreadEntries(dir.h, own)(dir.before(t));
      if (s < steps_ahead) continue;
      const int later = dir.time(s - steps_ahead);
      prefetch<recorded_gates(GateCount)>(dir.gates, own, later);
      prefetch<1>(dir.dy, own, later);
      if (lstm) prefetch<1>(dir.c, own, dir.before(later));
      if (gru) prefetch<1>(dir.h, own, dir.before(later));
    }

    __syncthreads();  // The db of the step after this is there.
    const auto through_R = s < dir.steps - 1 ? R.multiply(s + 1) : Both<Both<Gates<float>>>{};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const ThreadUnits& own = halves[half];
      if (!own.exist) continue;
      const auto& now = records[half];
      Both<CellGradient<float>> d{};
      for (int u = 0; u < 2; ++u) {
        d[u].before = {gradients[half][u].h + through_R[half][u][0] + now.from_above[u], gradients[half][u].c};
        const CellRecord<float> record{now.gates[u], lstm ? now.c_before[u] : now.h_before[u], c[half][u]};
        if (t < own.length) d[u] = cell.backward(record, d[u].before);
        gradients[half][u] = d[u].before;
      }
      c[half] = now.c_before;
      for (int gate = 0; gate < GateCount; ++gate) R.put(s, half, gate * cell.H + j, {d[0].db[gate], d[1].db[gate]});
      ThreadEntries(dir.db, own, GateCount).store(t, d[0].db, d[1].db);
      if (gru) ThreadEntries(dir.da, own, GateCount).store(t, d[0].da, d[1].da);
      for (int u = 0; s == 0 && u < 2; ++u) dir.dh(own.n, j + u) = d[u].before.h, dir.dc(own.n, j + u) = d[u].before.c;
    }
  }
}

template <class T>
void launch(const RnnPass<T>& pass, Layer<T> layer, const BlockTiling& tiling, bool backward, Ends<T> ends = {}) {
  const AlignedMatrices<T> R(pass, layer, WeightMatrix::R, backward);
  const Params<T> params{
      RnnCell<T, FastFunctions>(pass.net), pass.batch, directions_of(layer), R.of_direction, tiling, ends};
  const auto kernel = with_gate_count(pass.net, [&]<int GateCount>() {
    return backward ? rnn_one_block_backward_kernel<T, GateCount> : rnn_one_block_kernel<T, GateCount>;
  });
  simt::launch(kernel, dim3(simt::divide_up(pass.batch.N, block_sequences), pass.net.directions),
               tiling.warps * simt::warp_size, tiling.shared_bytes() + ends.W_tiling.shared_bytes(),
               pass.context.stream, params);
}

/// Whether the blocks can keep W as well, which saves writing W x and reading it again.
template <class T>
bool keeps_W(Layer<T> layer, Table<T> x, const BlockTiling& tiling, const simt::DeviceProperties& device) {
  const auto is_in_pieces = [](const LayerDirection<T>& dir) { return dir.w.W && is_aligned(dir.w.W.data, 16); };
  return sizeof(T) == 2 && x.columns % per_piece<T> == 0 &&
         x.columns <= tuning::most_inputs_per_unit * tiling.warps * warp_units && is_aligned(x.data, 16) &&
         std::ranges::all_of(layer, is_in_pieces) &&
         tiling.shared_bytes() + tiling.with_depth(x.columns * sizeof(T)).shared_bytes() <=
             device.shared_bytes_per_block;
}

/// forward_layers(), less what the kernel can do itself.
template <class T>
void run(const RecurrentForward& p, const BlockTiling& tiling, const Context& context) {
  const bool writes_y = rows_are_a_series(p.batch) && is_aligned(p.y.data, sizeof(UnitPair<T>)) && p.y.data != p.x.data;
  RnnPass<T> pass(p, context);
  pass.start(p);
  for (int index = 0; index < p.net.layers; ++index) {
    const Layer<T> layer = pass.spaces.layer(index);
    const Table<T> x = enter_layer(pass, p, index);
    Ends<T> ends{};
    if (writes_y && index + 1 == p.net.layers) ends.y = {static_cast<T*>(p.y.data), p.batch.N, p.net.outputs()};
    if (keeps_W(layer, x, tiling, context.device)) {
      ends.x = {x.data, p.batch.N, x.columns};
      ends.W_tiling = tiling.with_depth(x.columns * sizeof(T));
    } else {
      multiply_inputs(pass, layer, x);
    }
    launch(pass, layer, tiling, false, ends);
  }
  enter_layer(pass, p, p.net.layers, writes_y);
}

template <class T>
void run(const RecurrentBackwardData& p, const BlockTiling& tiling, const Context& context) {
  backward_layers<T>(p, context, [&](const RnnPass<T>& pass, Layer<T> layer) { launch(pass, layer, tiling, true); });
}

template <class Problem>
Support applies(const Problem& p, const Context& context) {
  if (!simt::has_mma(context.device)) return decline("it needs a build for compute capability 8.0 or above");
  const Support support = first_objection({has_tensor_core_type(p.net), takes_all_steps_at_once(p)});
  if (support.reason_to_decline) return support;
  if (p.net.H % warp_units != 0) return decline("the hidden size is not a multiple of 8");
  const bool fits = tuning::block_tiling(tuning::RnnShape(p), context.device).has_value();
  return fits ? accept : decline("the recurrent weights do not fit in one block");
}

template <class Problem>
Rung rung() {
  const auto schedule = [](const Problem& p, Schedule& steps) {
    const auto best = *tuning::block_tiling(tuning::RnnShape(p), steps.context.device);
    steps.add(best.microseconds,
              [&] { with_small_type(p.net.type, [&]<class T>() { run<T>(p, best.tiling, steps.context); }); });
  };
  return with_recurrent_workspace<Problem>(make_rung<Problem>(
      {"one_block", "a block keeps all the recurrent weights, and takes sixteen sequences through all steps", 0, true},
      applies, schedule));
}

}  // namespace
}  // namespace rnn_one_block

Rungs rnn_one_block_rungs() {
  return {rnn_one_block::rung<RecurrentForward>(), rnn_one_block::rung<RecurrentBackwardData>()};
}

}  // namespace tierdnn::tier2

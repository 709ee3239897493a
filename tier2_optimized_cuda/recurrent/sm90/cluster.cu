/// @file
/// Small recurrent networks within one cluster. Builds on persistent.
///
/// @par Bottleneck
/// However little a persistent step computes, h must go to the L2 cache and come back, and R must come out of shared
/// memory.
/// @par Idea
/// Sequences are independent, and a small R fits in the registers of a few blocks. So give every eight sequences a
/// cluster with its own copy of R. Its blocks store their results straight into each other's shared memory, where an
/// mbarrier counts the bytes. No cluster waits for another.
/// @par Applies when
/// Half, bfloat16 or TF32, on compute capability 9.0; there is no projection; and R fits in the registers of up to
/// 16 blocks, which for an LSTM is 512 units in 16 bits or 256 in TF32.
/// @par Numerics and ceiling
/// Deterministic. A step is a chain of latencies: the product, a barrier, the gates, and one hop to the neighbours.
#include "simt/dependent_launch.cuh"
#include "simt/large_clusters.cuh"
#include "tier2_optimized_cuda/common/dispatch.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/recurrent/aligned_matrices.cuh"
#include "tier2_optimized_cuda/recurrent/cluster/exchange.cuh"
#include "tier2_optimized_cuda/recurrent/cluster/register_tile.cuh"
#include "tier2_optimized_cuda/recurrent/cluster/thread_cell.cuh"
#include "tier2_optimized_cuda/tuning/recurrent.hpp"

namespace tierdnn::tier2 {
namespace rnn_cluster {
namespace {

using namespace recurrent;
using namespace simt::hopper;

constexpr int most_cluster_threads = most_cluster_warps * simt::warp_size;
constexpr int pieces_per_chunk = simt::warp_size;  ///< Of all eight sequences.
constexpr int steps_ahead = 6;                     ///< For prefetches. DRAM is several steps away.

template <class T>
struct Params {
  RnnCell<T, FastFunctions> cell;
  Sequences batch;
  Directions<T> directions;
  std::array<Table<const T>, 2> R;
  ClusterTiling tiling;
};

// [shared]
/// What others write has two copies, for even and odd steps. Nobody gets two steps ahead, since each needs everybody's.
template <class T>
struct ForwardShared {
  uint4 h[2][most_k_slices * chunks_in_registers * pieces_per_chunk];
  uint4 sums[most_cluster_warps][simt::warp_size];
  T outbox[most_cluster_threads];
  Barrier landed[2];
};
// [shared]

struct BackwardShared {
  uint4 db[2][chunks_in_registers / 2 * pieces_per_chunk];
  /// For each piece of this block's cells, a term from every block. An odd pitch spreads the pieces over the banks.
  uint4 sums[2][2 * most_cluster_threads + most_cluster_threads / 4];
  Barrier landed[2];
};

/// The padding of the vectors must read as 0, and no block may send before every other is ready for it.
template <class Shared>
__device__ Shared& prepare_shared() {
  Shared& shared = shared_tiles<Shared>();
  constexpr int pieces = offsetof(Shared, sums) / sizeof(uint4);
  for (int i = threadIdx.x; i < pieces; i += blockDim.x) reinterpret_cast<uint4*>(&shared)[i] = {};
  if (threadIdx.x < 2) shared.landed[threadIdx.x].init(1);
  sync_cluster();
  simt::wait_for_previous_kernel();
  return shared;
}

// [forward]
template <class T, int GateCount>
__global__ void __launch_bounds__(most_cluster_threads, 1) rnn_cluster_kernel(const __grid_constant__ Params<T> p) {
  auto& shared = prepare_shared<ForwardShared<T>>();
  const auto cell = known_cell<GateCount>(p.cell);
  const ClusterTiling& tiling = p.tiling;
  const ThreadCell own(tiling, cell.H, p.batch);
  const LayerDirection<T> dir = p.directions[own.direction];
  CellEntries<float, recorded_gates(GateCount)> gates(dir.gates, own, dir.time(0), dir.reverse);
  CellEntries<T> h(dir.h, own, dir.before(dir.time(0)), dir.reverse);
  CellEntries<float, GateCount == 4> c(dir.c, own, dir.before(dir.time(0)), dir.reverse);

  // The block's rows of R are its units', gate after gate. This warp keeps one slice of one tile of them.
  const int tile = own.warp % tiling.tiles, first_chunk = own.warp / tiling.tiles * tiling.chunks;
  const bool multiplies = own.warp < tiling.product_warps;
  const Table<const T> M = p.R[own.direction];
  const auto row_of = [&](int row) {
    const int gate = (16 * tile + row) / tiling.units, j = own.rank * tiling.units + (16 * tile + row) % tiling.units;
    return gate < cell.gates && j < own.H ? gate * own.H + j : -1;
  };
  const int first_column = first_chunk * 4 * per_piece<T>;
  const auto column_of = [&](int k) { return first_column + k < M.columns ? first_column + k : -1; };
  const RegisterTile<T, chunks_in_registers> R(M, multiplies ? tiling.chunks : 0, row_of, column_of);

  // A warp gathers its 32 numbers into pieces, and each lane sends one piece to a few of the blocks.
  const ClusterExchange exchange{shared.landed, tiling.all_units() * own.sequences * int{sizeof(T)}};
  constexpr int pieces = simt::warp_size / per_piece<T>;
  const int sent = own.lane % pieces * per_piece<T>;
  const int sequence = own.warp % 2 * 4 + sent / 8, receivers = sequence < own.sequences ? tiling.blocks : 0;
  const int place = vector_index<T>(sequence, own.rank * tiling.units + own.warp / 2 * 8 + sent % 8);
  const auto send = [&](T value, int s) {
    shared.outbox[threadIdx.x] = for_tensor_cores(value);
    __syncwarp();
    const uint4 piece = *reinterpret_cast<const uint4*>(&shared.outbox[own.warp * simt::warp_size + sent]);
    for (int first = 0; first < most_cluster_blocks; first += per_piece<T>) {
      if (const int rank = first + own.lane / pieces; rank < receivers)
        exchange.send(s, rank, shared.h[s % 2][place / per_piece<T>], piece);
    }
  };

  const float* const own_sums = reinterpret_cast<const float*>(shared.sums) + sum_index(own.sequence, own.unit);
  const int to_last_slice = (tiling.k_slices - 1) * tiling.tiles * 16 * cluster_sequences;
  const Gates<float> bW = cell.bias(dir.w.bW, own.j), bR = cell.bias(dir.w.bR, own.j);
  CellState<float> state{};
  Gates<float> Wx{};
  if (own.exists) {
    Wx = gates.template load_gates<GateCount>();
    state = {widen(h.load()), c.load()};
  }
  if (own.in_gate_warp) send(narrow<T>(state.h), 0);

  for (int s = 0; s < dir.steps; ++s) {
    exchange.receive(s);
    if (multiplies)
      shared.sums[own.warp][own.lane] = R.times(&shared.h[s % 2][first_chunk * pieces_per_chunk], own.sequences);
    __syncthreads();
    if (!own.in_gate_warp) continue;

    Gates<float> b = bR;
    for (int gate = 0; gate < GateCount; ++gate) {
      const float* sum = own_sums + gate * tiling.units * cluster_sequences;
      const float first = sum[0], last = sum[to_last_slice];  // Loading one twice is quicker than a branch.
      b[gate] += tiling.k_slices == 1 ? first : first + last;
    }

    // The next step's W x sets out as soon as this one's registers are free.
    const Gates<float> a = cell.add(Wx, bW);
    if (own.exists && s + 1 < dir.steps) Wx = gates.template load_gates<GateCount>(1);

    CellStep<float> step = cell.forward(a, b, state);
    if (dir.time(s) >= own.length) step = {{}, state};
    const T next = narrow<T>(step.after.h);
    if (s + 1 < dir.steps) send(next, s + 1);  // First, since the other blocks are waiting.
    state = {widen(next), step.after.c};

    advance_all(h, c);
    if (own.exists) {
      h.store({state.h});
      c.store({state.c});
      if (dir.training) gates.store(step.gates);
      if (s + steps_ahead < dir.steps) gates.prefetch(steps_ahead);
    }
    gates.advance();
  }
}
// [forward]

// [backward]
/// The block has the same rows of R, so it can multiply its own db at once. That gives a term of every unit's dh, which
/// goes to that unit's block.
template <class T, int GateCount>
__global__ void __launch_bounds__(most_cluster_threads, 1)
    rnn_cluster_backward_kernel(const __grid_constant__ Params<T> p) {
  auto& shared = prepare_shared<BackwardShared>();
  const auto cell = known_cell<GateCount>(p.cell);
  const ClusterTiling& tiling = p.tiling;
  const ThreadCell own(tiling, cell.H, p.batch);
  const LayerDirection<T> dir = p.directions[own.direction];
  constexpr bool gru = GateCount == 3;
  const int last = dir.time(dir.steps - 1);
  CellEntries<float, recorded_gates(GateCount)> gates(dir.gates, own, last, !dir.reverse);
  CellEntries<float, GateCount == 4> c(dir.c, own, dir.before(last), !dir.reverse);
  CellEntries<T, gru> h(dir.h, own, dir.before(last), !dir.reverse);
  CellEntries<float> dy(dir.dy, own, last, !dir.reverse);
  CellEntries<T, GateCount> db(dir.db, own, last, !dir.reverse);
  CellEntries<T, gru ? GateCount : 0> da(dir.da, own, last, !dir.reverse);

  // A warp keeps two tiles of the transpose. A lane's sums of each belong to one block, and have their place there.
  struct Share {
    RegisterTile<T, chunks_in_registers / 2> R;
    int rank, place;
  };
  const int pitch = tiling.blocks | 1;
  const auto share_of = [&](int tile) {
    const int units = tiling.units, row = 16 * tile + own.lane / 4 * 2;
    const auto row_of = [&](int r) { return 16 * tile + r < own.H ? 16 * tile + r : -1; };
    const auto column_of = [&](int k) {
      const int gate = (k >= units) + (k >= 2 * units) + (k >= 3 * units), j = (own.rank - gate) * units + k;
      return k < cell.gates * units && j < own.H ? gate * padded(own.H) + j : -1;
    };
    return Share{{p.R[own.direction], tiling.chunks, row_of, column_of},
                 row / units,
                 sum_index(own.lane % 4 * 2, row % units) / 4 * pitch + own.rank};
  };
  const Share shares[] = {share_of(own.warp), share_of(own.warp + tiling.warps())};
  const ClusterExchange exchange{shared.landed, tiling.all_units() * round_up(own.sequences, 2) * int{sizeof(float)}};
  const int receivers = own.lane % 4 * 2 < own.sequences ? tiling.blocks : 0;

  const int own_sum = sum_index(own.sequence, own.unit);
  CellState<float> gradient{};
  CellRecord<float> record{};
  T h_before{};
  float from_above = 0;
  const auto load_step = [&] {
    record = {gates.load_gates(), c.load(), record.before};
    h_before = h.load();
    from_above = dy.load();
  };
  if (own.exists) {
    gradient = {dir.dh(own.n, own.j), dir.dc(own.n, own.j)};
    record.before = c.load(-1);
    load_step();
  }

  for (int back = 0;; ++back) {
    const int s = dir.steps - 1 - back, t = dir.time(s);
    if (own.exists) {
      CellGradient<float> d{{}, {}, {gradient.h + from_above, gradient.c}};
      if (gru) record.before = widen(h_before);
      if (t < own.length) d = cell.backward(record, d.before);
      gradient = d.before;

      T* vectors = reinterpret_cast<T*>(shared.db[back % 2]);
      for (int gate = 0; gate < GateCount; ++gate)
        vectors[vector_index<T>(own.sequence, gate * tiling.units + own.unit)] =
            for_tensor_cores(narrow<T>(d.db[gate]));
      db.store(d.db);
      da.store(d.da);
      advance_all(gates, c, h, dy, db, da);
      if (s > 0) load_step();
    }
    if (s == 0) break;
    __syncthreads();

#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (own.warp + i * tiling.warps() >= tiling.tiles) break;
      const uint4 sums = shares[i].R.times(shared.db[back % 2], own.sequences);
      if (shares[i].rank < receivers) exchange.send(back, shares[i].rank, shared.sums[back % 2][shares[i].place], sums);
    }

    if (own.exists && s > steps_ahead) {
      gates.prefetch(steps_ahead);
      dy.prefetch(steps_ahead);
      h.prefetch(steps_ahead);
      c.prefetch(steps_ahead);
    }

    exchange.receive(back);
    if (own.exists) {
      const float* terms = reinterpret_cast<const float*>(&shared.sums[back % 2][own_sum / 4 * pitch]) + own_sum % 4;
      for (int rank = 0; rank < most_cluster_blocks; ++rank) gradient.h += rank < tiling.blocks ? terms[4 * rank] : 0;
    }
  }
  if (own.exists) dir.dh(own.n, own.j) = gradient.h, dir.dc(own.n, own.j) = gradient.c;
}
// [backward]

template <class T>
void launch(const RnnPass<T>& pass, Layer<T> layer, const ClusterTiling& tiling, bool backward) {
  const AlignedMatrices<T> R(pass, layer, WeightMatrix::R, backward);
  const Params<T> params{RnnCell<T, FastFunctions>(pass.net), pass.batch, directions_of(layer), R.of_direction, tiling};
  const auto kernel = with_gate_count(pass.net, [&]<int GateCount>() {
    return backward ? rnn_cluster_backward_kernel<T, GateCount> : rnn_cluster_kernel<T, GateCount>;
  });
  if (tiling.blocks > portable_cluster_blocks) allow_large_clusters(kernel);
  launch_clusters(kernel, simt::divide_up(pass.batch.N, cluster_sequences) * pass.net.directions, tiling.blocks,
                  tiling.warps() * simt::warp_size, backward ? sizeof(BackwardShared) : sizeof(ForwardShared<T>),
                  pass.context.stream, params);
}

template <class T>
void run(const RecurrentForward& p, const ClusterTiling& tiling, const Context& context) {
  forward_layers<T>(p, context, [&](const RnnPass<T>& pass, Layer<T> layer) { launch(pass, layer, tiling, false); });
}

template <class T>
void run(const RecurrentBackwardData& p, const ClusterTiling& tiling, const Context& context) {
  backward_layers<T>(p, context, [&](const RnnPass<T>& pass, Layer<T> layer) { launch(pass, layer, tiling, true); });
}

template <class Problem>
Support applies(const Problem& p, const Context& context) {
  const Support support = first_objection(
      {has_tensor_core_type(p.net), gemm::may_use_wgmma(CUDNN_TENSOR_OP_MATH, context), takes_all_steps_at_once(p)});
  if (support.reason_to_decline) return support;
  const bool fits = tuning::cluster_tiling(tuning::RnnShape(p), context.device).has_value();
  return fits ? accept : decline("the recurrent weights do not fit in a cluster's registers");
}

template <class Problem>
Rung rung() {
  const auto schedule = [](const Problem& p, Schedule& steps) {
    const auto best = *tuning::cluster_tiling(tuning::RnnShape(p), steps.context.device);
    steps.add(best.microseconds,
              [&] { with_small_type(p.net.type, [&]<class T>() { run<T>(p, best.tiling, steps.context); }); });
    gemm::keep_wgmma_for_hopper(steps);
  };
  return with_recurrent_workspace<Problem>(make_rung<Problem>(
      {"cluster", "a cluster keeps the recurrent weights in registers, and its states to itself", 0, true}, applies,
      schedule));
}

}  // namespace
}  // namespace rnn_cluster

Rungs rnn_cluster_rungs() {
  return {rnn_cluster::rung<RecurrentForward>(), rnn_cluster::rung<RecurrentBackwardData>()};
}

}  // namespace tierdnn::tier2

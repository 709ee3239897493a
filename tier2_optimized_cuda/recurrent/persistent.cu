/// @file
/// Recurrent networks with all of a layer's steps in one kernel. Builds on fused_gates.
///
/// @par Bottleneck
/// Every step pays for a launch, and reads the same R again.
/// @par Idea
/// Spread R over the shared memory of all multiprocessors, and leave it there. A block owns some units of some
/// sequences, and keeps their states in registers. At each step it collects those sequences' whole h from the other
/// blocks, multiplies on the tensor cores, and posts its own part of the next h.
/// @par Applies when
/// The type is half or bfloat16, or float with TF32 allowed; there is no projection; the hidden size is a multiple of
/// 8 and the weights are aligned to 16 bytes; and R and the batch fit in one block for each multiprocessor.
/// @par Numerics and ceiling
/// Deterministic. A step cannot be shorter than a store's way to the L2 cache and a load's way there and back. Large
/// batches are limited by that cache's bandwidth, since many blocks read the same h.
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/recurrent/layers.cuh"
#include "tier2_optimized_cuda/recurrent/persistent/resident_matrix.cuh"

namespace tierdnn::tier2 {
namespace {

using namespace recurrent;
using recurrent::Pair, recurrent::Pass, recurrent::Tiling;  // Not the convolutions'.

/// The sigmoid in two special-function instructions. Their error, about 1e-7, is far below that of the products.
/// tanh stays as it is: 2 sigmoid(2x) - 1 would cancel, and lose a small x altogether.
struct FastFunctions : math::PreciseFunctions {
  __device__ static float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }
};

template <class T>
struct FastCell : math::Cell<T, FastFunctions> {
  using math::Cell<T, FastFunctions>::Cell;

  /// Calls `visit(cell, unit)` for a thread's two units. Within each branch the compiler knows the kind of cell, so
  /// it can interleave their arithmetic.
  template <class Visit>
  __device__ void for_both(const Visit& visit) const {
    const auto as = [&](cudnnRNNMode_t kind) {
      FastCell known = *this;
      known.kind = kind;
      for (int unit = 0; unit < 2; ++unit) visit(known, unit);
    };
    if (this->kind == CUDNN_LSTM) return as(CUDNN_LSTM);
    if (this->kind == CUDNN_GRU) return as(CUDNN_GRU);
    as(this->kind == CUDNN_RNN_TANH ? CUDNN_RNN_TANH : CUDNN_RNN_RELU);
  }
};

template <class T>
struct Job {
  FastCell<T> cell;
  Sequences batch;
  Directions<T> directions;
  Tiling tiling;
  int begin, end;  ///< The steps to take, counted in the order in which the pass takes them.
};

/// How many steps ahead a thread asks for its records. A load from DRAM would hold up the loads of h behind it.
constexpr int lookahead = 2;

template <class T>
__global__ void __launch_bounds__(most_threads, 1) forward_kernel(const Job<T> job) {
  const auto& cell = job.cell;
  const Sweep<T> sweep = job.directions.sweeps[blockIdx.z];
  const ResidentMatrix<T, 1, 2, 3, 4> R(job.tiling, sweep.w.R, cell.H, sweep.h);
  const OwnCells own(job.tiling, cell.H, job.batch);
  const Track inputs(sweep.gates, own, cell.gates), gates(sweep.gates, own, sweep.gates.width / cell.H);
  const Track h(sweep.h, own);
  const Track c(sweep.c, own);

  Both<math::Gates<float>> bW, bR;
  Both<math::State<float>> state;
  for (int u = 0; u < 2; ++u) {
    bW[u] = cell.bias(sweep.w.bW, own.j + u);
    bR[u] = cell.bias(sweep.w.bR, own.j + u);
    state[u] = cell.state_before(sweep, sweep.time(job.begin), own.n, own.j + u);
  }

  // [forward]
  for (int s = job.begin; s < job.end; ++s) {
    const int t = sweep.time(s);
    Both<math::Gates<float>> Wx{};
    if (own.exist) Wx = inputs.load(t);  // These travel while the block waits for h.

    R.multiply(sweep.before(t), s > 0);

    if (own.exist) {
      const auto Rh = R.template products_for<4>(own);
      Both<math::Step<float>> step{{{{}, state[0]}, {{}, state[1]}}};
      if (t < own.length) {
        cell.for_both([&](const auto& known, int u) {
          step[u] = known.forward(cell.add(Wx[u], bW[u]), cell.add(Rh[u], bR[u]), state[u]);
        });
      }
      const Pair<T> next(step[0].after.h, step[1].after.h);
      post(h(sweep.after(t)), next);  // First, since the other blocks are waiting.

      for (int u = 0; u < 2; ++u) state[u] = {next[u], step[u].after.c};
      if (c) c(sweep.after(t)) = {state[0].c, state[1].c};
      if (sweep.training) gates.store(t, step[0].gates, step[1].gates);
    }
    __syncthreads();  // Nobody still reads the sums that the next step overwrites.

    if (own.exist && s + lookahead < sweep.steps) {
      inputs.prefetch(sweep.time(s + lookahead));
      h.prefetch(sweep.after(sweep.time(s + lookahead)));
    }
  }
  // [forward]
}

/// The same going back, with R transposed. Here the blocks exchange db.
template <class T>
__global__ void __launch_bounds__(most_threads, 1) backward_kernel(const Job<T> job) {
  const auto& cell = job.cell;
  const Sweep<T> sweep = job.directions.sweeps[blockIdx.z];
  const ResidentMatrix<T, 1, 2> R(job.tiling, sweep.w.R, cell.H, sweep.db);
  const OwnCells own(job.tiling, cell.H, job.batch);
  const Track gates(sweep.gates, own, sweep.gates.width / cell.H), c(sweep.c, own), dy(sweep.dy, own);
  const Track h(sweep.h, own, cell.kind == CUDNN_GRU ? 1 : 0);
  const Track db(sweep.db, own, cell.gates), da(sweep.da, own, cell.kind == CUDNN_GRU ? cell.gates : 0);

  Both<math::State<float>> gradient{};
  for (int u = 0; own.exist && u < 2; ++u) gradient[u] = {sweep.dh(own.n, own.j + u), sweep.dc(own.n, own.j + u)};

  for (int back = job.begin; back < job.end; ++back) {
    const int s = sweep.steps - 1 - back, t = sweep.time(s);
    Both<math::Gates<float>> values{};
    Pair<float> c_before{}, c_after{}, from_above{};
    Pair<T> h_before{};
    if (own.exist) {
      values = gates.load(t);
      from_above = dy(t);
      if (c) c_before = c(sweep.before(t)), c_after = c(sweep.after(t));
      if (h) h_before = h(sweep.before(t));
    }

    if (back > 0) R.multiply(sweep.time(s + 1), true);

    if (own.exist) {
      const auto through_R = back > 0 ? R.template products_for<1>(own) : Both<math::Gates<float>>{};
      Both<math::StepGradient<float>> d{};
      for (int u = 0; u < 2; ++u) d[u].before = {gradient[u].h + through_R[u][0] + from_above[u], gradient[u].c};
      if (t < own.length) {
        cell.for_both([&](const auto& known, int u) {
          d[u] = known.backward({values[u], c ? c_before[u] : h_before[u], c_after[u]}, d[u].before);
        });
      }
      db.for_each(t, [&](int gate, Pair<T>& slot) { post(slot, {d[0].db[gate], d[1].db[gate]}); });

      da.store(t, d[0].da, d[1].da);
      gradient = {d[0].before, d[1].before};
    }
    __syncthreads();  // Nobody still reads the sums that the next step overwrites.

    if (own.exist && s >= lookahead) {
      const int ahead = sweep.time(s - lookahead);
      gates.prefetch(ahead), dy.prefetch(ahead), db.prefetch(ahead);
      c.prefetch(sweep.before(ahead)), h.prefetch(sweep.before(ahead));
    }
  }

  for (int u = 0; own.exist && u < 2; ++u) {
    sweep.dh(own.n, own.j + u) = gradient[u].h;
    sweep.dc(own.n, own.j + u) = gradient[u].c;
  }
}

std::optional<Tiling> tiling_for(const Recurrent& net, int N, bool backward, const simt::DeviceProperties& device) {
  // The emulator poses as a small GPU, so that small tests reach the large tilings.
  const int most_blocks = device.is_gpu ? device.multiprocessors : 8;
  return choose_tiling(net, N, backward, most_blocks, device.shared_bytes_per_block);
}

template <class T>
void clear(const Pass<T>& pass, Series<T> mailboxes) {
  pass.for_each(pass.all_steps(mailboxes.width) * sizeof(T) / sizeof(uint4), blank_kernel<uint4>,
                reinterpret_cast<uint4*>(mailboxes.data));
}

template <class T>
void launch(const Pass<T>& pass, void (*kernel)(Job<T>), const Directions<T>& directions, bool backward) {
  const Tiling tiling = *tiling_for(pass.net, pass.batch.N, backward, pass.context.device);
  // Emulated blocks run one after another and cannot wait, so there each step is a launch of its own.
  const int steps_per_launch = pass.context.device.is_gpu ? pass.batch.steps : 1;
  for (int d = 0; d < pass.net.directions; d += tiling.directions) {
    for (int begin = 0; begin < pass.batch.steps; begin += steps_per_launch) {
      const Job<T> job{
          FastCell<T>(pass.net),   pass.batch, {{directions.sweeps[d], directions.sweeps[1]}}, tiling, begin,
          begin + steps_per_launch};
      simt::launch_cooperative(kernel, grid_for(tiling, pass.net.H, pass.batch.N), tiling.warps() * simt::warp_size,
                               tiling.shared_bytes(), pass.context.stream, job);
    }
  }
}

template <class T>
void forward(const Pass<T>& pass, Layer<T> layer) {
  for (const Sweep<T>& sweep : layer) clear(pass, sweep.h_after());
  launch(pass, forward_kernel<T>, directions_of(layer), false);
}

template <class T>
void backward(const Pass<T>& pass, Layer<T> layer) {
  const Directions<T> directions = with_transposed_R(pass, layer);
  for (const Sweep<T>& sweep : layer) clear(pass, sweep.db);
  launch(pass, backward_kernel<T>, directions, true);
}

template <class Problem>
Support applies(const Problem& p, const Context& context) {
  const Recurrent& net = p.net;
  if (!simt::has_mma(context.device)) return decline("it needs a build for compute capability 8.0 or above");
  if (net.type == CUDNN_DATA_DOUBLE || (net.type == CUDNN_DATA_FLOAT && net.math == CUDNN_FMA_MATH)) {
    return decline("it needs a 16-bit type, or float with TF32 allowed");
  }
  if (net.projects()) return decline("it has no projection");
  if (net.H % 8 != 0) return decline("the hidden size is not a multiple of 8");
  if (!is_aligned(p.w.data, 16)) return decline("the weights are not aligned to 16 bytes");
  if ((p.batch.steps + 1.0) * p.batch.N * 4 * net.H > 0x1p31) return decline("its offsets have 31 bits");
  if (!tiling_for(net, p.batch.N, std::is_same_v<Problem, RecurrentBackwardData>, context.device)) {
    return decline("the recurrent weights and the batch's states do not fit on the chip");
  }
  return accept;
}

template <class Problem>
double cost(const Problem& p, const Context& context) {
  const Tiling tiling = *tiling_for(p.net, p.batch.N, std::is_same_v<Problem, RecurrentBackwardData>, context.device);
  return microseconds_per_step(tiling, p.batch.N) * p.batch.steps * p.net.sweeps();
}

void run(const RecurrentForward& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() {
    if constexpr (!std::is_same_v<T, double>) forward_layers<T>(p, context, forward<T>);
  });
}

void run(const RecurrentBackwardData& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() {
    if constexpr (!std::is_same_v<T, double>) backward_layers<T>(p, context, backward<T>);
  });
}

template <class Problem>
Rung rung() {
  const auto schedule = [](const Problem& p, Schedule& steps) {
    steps.add(cost(p, steps.context), [&] { run(p, steps.context); });
  };
  return with_recurrent_workspace<Problem>(
      make_rung<Problem>({.name = "persistent",
                          .idea = "one kernel for all steps, with the recurrent weights on the chip",
                          .tensor_cores = true},
                         applies, schedule));
}

}  // namespace

Rungs persistent_rungs() { return {rung<RecurrentForward>(), rung<RecurrentBackwardData>()}; }

}  // namespace tierdnn::tier2

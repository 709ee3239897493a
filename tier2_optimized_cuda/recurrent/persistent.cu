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
#include "tier2_optimized_cuda/recurrent/layers.cuh"
#include "tier2_optimized_cuda/recurrent/persistent/resident_matrix.cuh"

namespace tierdnn::tier2 {
namespace {

using namespace recurrent;

/// Two special-function instructions each. Their error, about 1e-7, is far below that of the products.
struct FastFunctions {
  __device__ static float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }
  __device__ static float hyperbolic_tangent(float x) { return 2 * sigmoid(2 * x) - 1; }
};

template <class T>
struct Job {
  math::Cell<T, FastFunctions> cell;
  Sequences batch;
  Directions<T> directions;
  Tiling tiling;
  int begin, end;  ///< The steps to take, counted in the order in which the pass takes them.
};

/// A thread's cells: one unit of up to four sequences.
class OwnCells {
 public:
  __device__ OwnCells(const Tiling& tiling, int H, const Sequences& batch)
      : unit(threadIdx.x % tiling.units),
        j(blockIdx.x * tiling.units + unit),
        first_(blockIdx.y * tiling.sequences + threadIdx.x / tiling.units),
        stride_(threads / tiling.units),
        end_(j < H ? min(static_cast<int>(blockIdx.y + 1) * tiling.sequences, batch.N) : 0) {
    for_each([&](int i, int n) { lengths[i] = batch.lengths ? batch.lengths[n] : batch.steps; });
  }

  /// Calls `visit(i, n)` for the i-th cell, which belongs to sequence n.
  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
#pragma unroll
    for (int i = 0; i < cells_per_thread; ++i) {
      if (first_ + i * stride_ >= end_) break;
      visit(i, first_ + i * stride_);
    }
  }

  const int unit, j;  ///< Counted within the block, and within the layer.
  int lengths[cells_per_thread] = {};

 private:
  int first_, stride_, end_;
};

// [forward]
template <class T>
__global__ void __launch_bounds__(threads, 1) forward_kernel(const Job<T> job) {
  const auto& cell = job.cell;
  const Sweep<T> sweep = job.directions.sweeps[blockIdx.z];
  const ResidentMatrix<T> R(job.tiling, sweep.w.R, cell.H);
  const OwnCells own(job.tiling, cell.H, job.batch);
  const int j = own.j, first_sequence = blockIdx.y * job.tiling.sequences;

  const math::Gates<float> bW = cell.bias(sweep.w.bW, min(j, cell.H - 1)),
                           bR = cell.bias(sweep.w.bR, min(j, cell.H - 1));
  math::State<float> state[cells_per_thread] = {};
  own.for_each([&](int i, int n) { state[i] = cell.state_before(sweep, sweep.time(job.begin), n, j); });

  for (int s = job.begin; s < job.end; ++s) {
    const int t = sweep.time(s);
    math::Gates<float> Wx[cells_per_thread] = {};  // These loads travel while the block waits for h.
    own.for_each([&](int i, int n) { Wx[i] = input_products(cell, sweep, t, n, j); });

    R.template multiply<1, 2, 3, 4, 6, 8>(sweep.h.steps(sweep.before(t)), s > 0);

    own.for_each([&](int i, int n) {
      const math::Gates<float> Rh = R.template products<4>(n - first_sequence, own.unit);
      math::Step<float> step{{}, state[i]};
      if (t < own.lengths[i]) step = cell.forward(cell.add(Wx[i], bW), cell.add(Rh, bR), state[i]);
      const T h = narrow<T>(step.after.h);
      post(sweep.h(sweep.after(t), n, j), h);
      state[i] = {widen(h), step.after.c};
      if (sweep.c) sweep.c(sweep.after(t), n, j) = step.after.c;
      if (sweep.training) cell.scatter(sweep.gates, t, n, j, step.gates);
    });
    __syncthreads();  // Nobody still reads the products that the next step overwrites.
  }
}
// [forward]

/// The same going back, with R transposed. Here the blocks exchange db.
template <class T>
__global__ void __launch_bounds__(threads, 1) backward_kernel(const Job<T> job) {
  const auto& cell = job.cell;
  const Sweep<T> sweep = job.directions.sweeps[blockIdx.z];
  const ResidentMatrix<T> R(job.tiling, sweep.w.R, cell.H);
  const OwnCells own(job.tiling, cell.H, job.batch);
  const int j = own.j, first_sequence = blockIdx.y * job.tiling.sequences;

  math::State<float> gradient[cells_per_thread] = {};
  own.for_each([&](int i, int n) { gradient[i] = {sweep.dh(n, j), sweep.dc(n, j)}; });

  for (int back = job.begin; back < job.end; ++back) {
    const int s = sweep.steps - 1 - back, t = sweep.time(s);
    math::Record<float> record[cells_per_thread] = {};
    float dy[cells_per_thread] = {};
    own.for_each([&](int i, int n) {
      record[i] = cell.record(sweep, t, n, j);
      dy[i] = sweep.dy(t, n, j);
    });

    if (back > 0) R.template multiply<1, 2, 4>(sweep.db.steps(sweep.time(s + 1)), true);

    own.for_each([&](int i, int n) {
      const float through_R = back > 0 ? R.template products<1>(n - first_sequence, own.unit)[0] : 0;
      math::StepGradient<float> d{{}, {}, {gradient[i].h + through_R + dy[i], gradient[i].c}};
      if (t < own.lengths[i]) d = cell.backward(record[i], d.before);
      for (int g = 0; g < 4; ++g) {
        if (g < cell.gates) post(sweep.db(t, n, g * cell.H + j), narrow<T>(d.db[g]));
      }
      if (cell.kind == CUDNN_GRU) cell.scatter(sweep.da, t, n, j, d.da);
      gradient[i] = d.before;
    });
    __syncthreads();  // Nobody still reads the products that the next step overwrites.
  }

  own.for_each([&](int i, int n) {
    sweep.dh(n, j) = gradient[i].h;
    sweep.dc(n, j) = gradient[i].c;
  });
}

std::optional<Tiling> tiling_for(const Recurrent& net, int N, bool backward, const simt::Facts& device) {
  // The emulator poses as a small GPU, so that small tests reach the large tilings.
  const int most_blocks = device.is_gpu ? device.multiprocessors : 8;
  return choose_tiling(net, N, backward, most_blocks, device.shared_bytes_per_block);
}

template <class T>
void blank(const Pass<T>& pass, Series<T> mailboxes) {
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
      const Job<T> job{math::Cell<T, FastFunctions>(pass.net),
                       pass.batch,
                       {{directions.sweeps[d], directions.sweeps[1]}},
                       tiling,
                       begin,
                       begin + steps_per_launch};
      simt::launch_together(kernel, grid_for(tiling, pass.net.H, pass.batch.N), threads, tiling.shared_bytes(),
                            pass.context.stream, job);
    }
  }
}

template <class T>
void forward(const Pass<T>& pass, Layer<T> layer) {
  for (const Sweep<T>& sweep : layer) blank(pass, sweep.h_after());
  launch(pass, forward_kernel<T>, directions_of(layer), false);
}

template <class T>
void backward(const Pass<T>& pass, Layer<T> layer) {
  const Directions<T> directions = with_transposed_R(pass, layer);
  for (const Sweep<T>& sweep : layer) blank(pass, sweep.db);
  launch(pass, backward_kernel<T>, directions, true);
}

template <class Problem>
Verdict applies(const Problem& p, const Context& context) {
  const Recurrent& net = p.net;
  if (context.device.compute_capability < 80) return decline("it needs compute capability 8.0");
  if (net.type == CUDNN_DATA_DOUBLE || (net.type == CUDNN_DATA_FLOAT && net.math == CUDNN_FMA_MATH)) {
    return decline("it needs a 16-bit type, or float with TF32 allowed");
  }
  if (net.projects()) return decline("it has no projection");
  if (net.H % 8 != 0) return decline("the hidden size is not a multiple of 8");
  if (reinterpret_cast<std::uintptr_t>(p.w.data) % 16 != 0) return decline("the weights are not aligned to 16 bytes");
  if (!tiling_for(net, p.batch.N, std::is_same_v<Problem, RecurrentBackwardData>, context.device)) {
    return decline("the recurrent weights and the batch's states do not fit on the chip");
  }
  return accept;
}

void run(const RecurrentForward& p, const Context& context) {
  with_type(p.net.type, [&]<class T> {
    if constexpr (!std::is_same_v<T, double>) forward_layers<T>(p, context, forward<T>);
  });
}

void run(const RecurrentBackwardData& p, const Context& context) {
  with_type(p.net.type, [&]<class T> {
    if constexpr (!std::is_same_v<T, double>) backward_layers<T>(p, context, backward<T>);
  });
}

template <class Problem>
Rung<Problem> rung() {
  return with_recurrent_workspace<Problem>(
      {.about = {.name = "persistent",
                 .idea = "one kernel for all steps, with the recurrent weights on the chip",
                 .tensor_cores = true},
       .applies = applies<Problem>,
       .run = run});
}

}  // namespace

Rungs persistent_rungs() { return {rung<RecurrentForward>(), rung<RecurrentBackwardData>()}; }

}  // namespace tierdnn::tier2

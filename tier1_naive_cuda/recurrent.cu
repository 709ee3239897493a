/// @file
/// Recurrent networks with one thread per unit of each sequence. A step needs all of the step before, and the end of
/// a kernel is the only barrier across blocks that plain CUDA has. So every step is a launch, or several.
#include "device_math/activation.cuh"
#include "device_math/recurrent_copies.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

using math::RecurrentPass;
using math::sigmoid;

/// One entry of M v.
template <class T>
__device__ Accumulator<T> row_times(Table<const T> M, int row, const T* v) {
  LongSum sum = 0;
  for (int column = 0; column < M.columns; ++column) sum += widen(M(row, column)) * widen(v[column]);
  return sum;
}

/// One entry of M' v.
template <class T>
__device__ Accumulator<T> column_times(Table<const T> M, int column, const T* v) {
  LongSum sum = 0;
  for (int row = 0; row < M.rows; ++row) sum += widen(M(row, column)) * widen(v[row]);
  return sum;
}

/// An LSTM clamps its c wherever it reads it.
template <class Real>
__device__ Real clip(const Clip& range, Real c) {
  if (isnan(c) && range.propagate_nan) return c;
  return fmin(fmax(c, static_cast<Real>(range.low)), static_cast<Real>(range.high));
}

template <class Real>
__device__ Real clip_slope(const Clip& range, Real c) {
  return clip(range, c) == c ? 1 : 0;
}

// [cell]
/// Step t of unit j of sequence n.
template <class T>
__global__ void rnn_step_kernel(std::int64_t count, Recurrent net, Sequences batch, LayerDirection<T> dir, int t) {
  using Real = Accumulator<T>;
  for (std::int64_t unit = blockIdx.x * blockDim.x + threadIdx.x; unit < count; unit += gridDim.x * blockDim.x) {
    const int n = unit / net.H, j = unit % net.H;
    const T *x = &dir.x(t, n, 0), *h_before = &dir.h(dir.before(t), n, 0);

    // a = W x + bW and b = R h + bR, for each of the unit's gates.
    Real a[4]{}, b[4]{};
    for (int gate = 0; gate < net.gates(); ++gate) {
      const int row = gate * net.H + j;
      a[gate] = (dir.w.W ? row_times(dir.w.W, row, x) : widen(x[j])) + (dir.w.bW ? widen(dir.w.bW(row, 0)) : 0);
      b[gate] = row_times(dir.w.R, row, h_before) + (dir.w.bR ? widen(dir.w.bR(row, 0)) : 0);
    }

    // The cell. A projected h belongs to no unit.
    Real h = dir.m ? 0 : widen(h_before[j]), c = dir.c ? dir.c(dir.before(t), n, j) : 0;
    std::array<Real, 4> gates{};
    if (!batch.live(t, n)) {
      // Outside its sequence the state stands still.
    } else if (net.cell == CUDNN_LSTM) {
      const Real i = sigmoid(a[0] + b[0]), f = sigmoid(a[1] + b[1]), g = tanh(a[2] + b[2]), o = sigmoid(a[3] + b[3]);
      c = f * clip(net.clip, c) + i * g;
      h = o * tanh(clip(net.clip, c));
      gates = {i, f, g, o};
    } else if (net.cell == CUDNN_GRU) {
      const Real r = sigmoid(a[0] + b[0]), z = sigmoid(a[1] + b[1]), candidate = tanh(a[2] + r * b[2]);
      h = (1 - z) * candidate + z * h;
      gates = {r, z, candidate, b[2]};
    } else {
      const Real sum = a[0] + b[0];
      h = net.cell == CUDNN_RNN_TANH ? tanh(sum) : sum < 0 ? 0 : sum;
      gates = {h};
    }

    // The new state, and the gates for the backward pass.
    (dir.m ? dir.m(t, n, j) : dir.h(dir.after(t), n, j)) = narrow<T>(h);
    if (dir.c) dir.c(dir.after(t), n, j) = c;
    if (!dir.training) continue;
    for (int gate = 0; gate < dir.gates.width / net.H; ++gate) dir.gates(t, n, gate * net.H + j) = gates[gate];
  }
}
// [cell]

template <class T>
__global__ void rnn_project_kernel(std::int64_t count, Sequences batch, LayerDirection<T> dir, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / dir.h.width, j = i % dir.h.width;
    const T projected = narrow<T>(row_times(dir.w.projection, j, &dir.m(t, n, 0)));
    dir.h(dir.after(t), n, j) = batch.live(t, n) ? projected : dir.h(dir.before(t), n, j);
  }
}

// [forward]
template <class T>
void forward(const RecurrentForward& p, const Context& context) {
  RecurrentPass<T> pass(p, context);
  const std::int64_t units = pass.per_step(p.net.H), states = pass.per_step(p.net.P);
  simt::Stream stream = context.stream;
  pass.start(p);
  for (int layer = 0; layer < p.net.layers; ++layer) {
    pass.read_x(p, layer);
    pass.read_first_states(p, layer);
    for (const LayerDirection<T>& dir : pass.spaces.layer(layer)) {
      for (int s = 0; s < dir.steps; ++s) {
        const int t = dir.time(s);
        rnn_step_kernel<T><<<blocks_for(units), block_threads, 0, stream>>>(units, p.net, pass.batch, dir, t);
        if (dir.m) {
          rnn_project_kernel<T><<<blocks_for(states), block_threads, 0, stream>>>(states, pass.batch, dir, t);
        }
      }
    }
    pass.write_last_states(p, layer);
  }
  pass.write_y(p);
}
// [forward]

/// With a projection, a step back begins here: what has gathered for h becomes the gradient for its result.
template <class T>
__global__ void rnn_project_back_kernel(std::int64_t count, Sequences batch, LayerDirection<T> dir, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / dir.h.width, j = i % dir.h.width;
    dir.dp(t, n, j) = narrow<T>(batch.live(t, n) ? dir.dh(n, j) + dir.dy(t, n, j) : 0);
    if (batch.live(t, n)) dir.dh(n, j) = 0;
  }
}

// [cell_backward]
/// From the gradients for the state after step t to da, db, and those for the state before, less what comes through b.
template <class T>
__global__ void rnn_step_back_kernel(std::int64_t count, Recurrent net, Sequences batch, LayerDirection<T> dir, int t) {
  using Real = Accumulator<T>;
  for (std::int64_t unit = blockIdx.x * blockDim.x + threadIdx.x; unit < count; unit += gridDim.x * blockDim.x) {
    const int n = unit / net.H, j = unit % net.H;
    const auto recorded = [&](int gate) { return dir.gates(t, n, gate * net.H + j); };
    Real dh = dir.m ? column_times(dir.w.projection, j, &dir.dp(t, n, 0)) : dir.dh(n, j) + dir.dy(t, n, j);
    Real dc = dir.dc(n, j);

    // A sigmoid's slope is y (1 - y), and tanh's is 1 - y^2.
    std::array<Real, 4> da{}, db{};
    if (!batch.live(t, n)) {
      // Outside its sequence the gradients pass through.
    } else if (net.cell == CUDNN_LSTM) {
      const Real i = recorded(0), f = recorded(1), g = recorded(2), o = recorded(3);
      const Real c_before = dir.c(dir.before(t), n, j), c = dir.c(dir.after(t), n, j), tanh_c = tanh(clip(net.clip, c));
      dc += dh * o * (1 - tanh_c * tanh_c) * clip_slope(net.clip, c);
      da = {dc * g * i * (1 - i), dc * clip(net.clip, c_before) * f * (1 - f), dc * i * (1 - g * g),
            dh * tanh_c * o * (1 - o)};
      dc = dc * f * clip_slope(net.clip, c_before);
      dh = 0;
    } else if (net.cell == CUDNN_GRU) {
      const Real r = recorded(0), z = recorded(1), candidate = recorded(2), b = recorded(3);
      const Real dn = dh * (1 - z) * (1 - candidate * candidate), dr = dn * b * r * (1 - r);
      const Real dz = dh * (widen(dir.h(dir.before(t), n, j)) - candidate) * z * (1 - z);
      da = {dr, dz, dn};
      db = {dr, dz, dn * r};
      dh *= z;
    } else {
      const Real h = recorded(0);
      da = {net.cell == CUDNN_RNN_TANH ? dh * (1 - h * h) : h > 0 ? dh : 0};
      dh = 0;
    }

    // Only a GRU's db differs from its da. The other cells keep both in one array.
    for (int gate = 0; gate < net.gates(); ++gate) {
      dir.da(t, n, gate * net.H + j) = narrow<T>(da[gate]);
      if (net.cell == CUDNN_GRU) dir.db(t, n, gate * net.H + j) = narrow<T>(db[gate]);
    }
    dir.dc(n, j) = dc;
    if (!dir.m) dir.dh(n, j) = dh;
  }
}
// [cell_backward]

template <class T>
__global__ void rnn_state_gradient_kernel(std::int64_t count, LayerDirection<T> dir, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / dir.h.width, j = i % dir.h.width;
    dir.dh(n, j) += column_times(dir.w.R, j, &dir.db(t, n, 0));
  }
}

/// The second direction adds to what the first has written.
template <class T>
__global__ void rnn_input_gradient_kernel(std::int64_t count, LayerDirection<T> dir, Series<Accumulator<T>> dx) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const auto [t, n, j] = math::series_index(i, dx.N, dx.width);
    Accumulator<T> sum = dir.reverse ? dx(t, n, j) : 0;
    if (dir.w.W) {
      sum += column_times(dir.w.W, j, &dir.da(t, n, 0));
    } else {
      for (int row = j; row < dir.da.width; row += dx.width) sum += widen(dir.da(t, n, row));
    }
    dx(t, n, j) = sum;
  }
}

template <class T>
void backward(const RecurrentBackwardData& p, const Context& context) {
  RecurrentPass<T> pass(p, context);
  const std::int64_t units = pass.per_step(p.net.H), states = pass.per_step(p.net.P);
  simt::Stream stream = context.stream;
  pass.start(p);
  for (int layer = p.net.layers - 1; layer >= 0; --layer) {
    pass.read_state_gradients(p, layer);
    for (const LayerDirection<T>& dir : pass.spaces.layer(layer)) {
      for (int s = dir.steps - 1; s >= 0; --s) {
        const int t = dir.time(s);
        if (dir.m) {
          rnn_project_back_kernel<T><<<blocks_for(states), block_threads, 0, stream>>>(states, pass.batch, dir, t);
        }
        rnn_step_back_kernel<T><<<blocks_for(units), block_threads, 0, stream>>>(units, p.net, pass.batch, dir, t);
        rnn_state_gradient_kernel<T><<<blocks_for(states), block_threads, 0, stream>>>(states, dir, t);
      }
    }
    pass.write_state_gradients(p, layer);

    // Only now, since dx takes the place of the dy that both directions have read.
    const auto dx = pass.spaces.flow(layer);
    const std::int64_t inputs = pass.all_steps(dx.width);
    for (const LayerDirection<T>& dir : pass.spaces.layer(layer)) {
      rnn_input_gradient_kernel<T><<<blocks_for(inputs), block_threads, 0, stream>>>(inputs, dir, dx);
    }
    pass.write_dx(p, layer);
  }
}

/// One thread per weight sums over every step of every sequence.
template <class T>
__global__ void rnn_weight_gradient_kernel(std::int64_t count, Table<T> gradient, int steps, Series<T> d,
                                           Series<T> input, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int row = i / gradient.columns, j = i % gradient.columns;
    LongSum sum = 0;
    for (int t = 0; t < steps; ++t) {
      for (int n = 0; n < d.N; ++n) sum += widen(d(t, n, row)) * (input ? widen(input(t, n, j)) : 1);
    }
    blend.store(gradient(row, j), sum);
  }
}

template <class T>
void backward_weights(const RecurrentBackwardWeights& p, const RecurrentPass<T>& pass) {
  pass.for_each_parameter(WeightSpace<T>(p.net, p.w.data), [&](Table<T> gradient, Series<T> d, Series<T> input) {
    const std::int64_t weights = gradient.elements();
    rnn_weight_gradient_kernel<T><<<blocks_for(weights), block_threads, 0, pass.context.stream>>>(
        weights, gradient, p.batch.steps, d, input, p.blend);
  });
}

void run(const RecurrentForward& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { forward<T>(p, context); });
}

void run(const RecurrentBackwardData& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { backward<T>(p, context); });
}

void run(const RecurrentBackwardWeights& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { backward_weights<T>(p, {p, context}); });
}

}  // namespace

Rungs recurrent_rungs() {
  return {with_recurrent_workspace<RecurrentForward>(naive<RecurrentForward>(run)),
          with_recurrent_workspace<RecurrentBackwardData>(naive<RecurrentBackwardData>(run)),
          with_recurrent_workspace<RecurrentBackwardWeights>(naive<RecurrentBackwardWeights>(run))};
}

}  // namespace tierdnn::tier1

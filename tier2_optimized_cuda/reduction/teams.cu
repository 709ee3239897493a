/// @file
/// Reductions and the bias gradient, as operations for the team kernel. Its file makes the argument.
#include "api/contract/problems/convolution.hpp"
#include "device_math/reduction.cuh"
#include "tier2_optimized_cuda/common/staged.cuh"
#include "tier2_optimized_cuda/reduction/reduce.hpp"

namespace tierdnn::tier2 {
namespace {

/// What the three operations share.
struct Reducer {
  static constexpr int inputs = 1, summed_inputs = 1, outputs = 0, term_rank = max_rank / 2;
  using Summary = int;

  Reduction reduction;
  AnyOutput c;
};

// [sum]
struct Sum : Reducer {
  static constexpr int term_rank = 2;
  using State = float;

  __device__ float start(Group) const { return 0; }
  __device__ float merge(float a, float b) const { return a + b; }

  __device__ void add(float& sum, const auto& in, Place) const {
    for (const float x : in[0]) sum += x;
  }

  __device__ Summary finish(float total, Group group, bool) const {
    c.store(group.offset, math::finish(reduction, total));
    return {};
  }
};
// [sum]

/// Norms and products too, at the price of a few tests for each vector. They are folded in double, since squares and
/// partial products can leave a float's range although the result does not.
struct Fold : Reducer {
  using State = double;
  using Summary = double;

  __device__ double start(Group) const {
    return reduction.op == CUDNN_REDUCE_TENSOR_MUL || reduction.op == CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS ? 1 : 0;
  }
  __device__ double merge(double a, double b) const { return math::merge(reduction.op, a, b); }

  __device__ void add(double& total, const auto& in, Place) const {
    total = with_constant<CUDNN_REDUCE_TENSOR_NORM1, CUDNN_REDUCE_TENSOR_NORM2>(reduction.op, [&](auto op) {
      double result = total;
      for (const double x : in[0]) result = math::merge(op, result, math::to_term(op, x));
      return result;
    });
  }

  __device__ Summary finish(double total, Group group, bool) const {
    c.store(group.offset, static_cast<float>(math::finish(reduction, total)));
    return {};
  }
};

// [select]
/// Finds the largest *score*, which is a term, its size or its negative. Terms arrive in no useful order, so a tie
/// goes to the lower index explicitly.
struct Select : Reducer {
  struct State {
    float score;
    int index;
  };
  using Summary = State;

  /// Loses to every term.
  __device__ State start(Group) const { return {reduction.propagate_nan ? -INFINITY : NAN, INT32_MAX}; }

  /// The first test also passes if either is NaN, and the second then settles it.
  __device__ bool beats(float challenger, float holder) const {
    return !(challenger <= holder) && !isnan(reduction.propagate_nan ? holder : challenger);
  }

  __device__ State merge(State a, State b) const {
    return (b.index < a.index ? !beats(a.score, b.score) : beats(b.score, a.score)) ? b : a;
  }

  __device__ void add(State& best, const auto& in, Place place) const {
    const auto score = [&](int i) {
      return reduction.op == CUDNN_REDUCE_TENSOR_AMAX ? fabs(in[0][i]) : sign * in[0][i];
    };
    State first_best{score(0), place.number};
    for (int i = 1; i < static_cast<int>(in[0].size()); ++i) {
      if (beats(score(i), first_best.score)) first_best = {score(i), place.number + i * index_step};
    }
    best = merge(best, first_best);
  }
  // [select]

  __device__ Summary finish(State best, Group group, bool) const {
    c.store(group.offset, isnan(best.score) && !reduction.propagate_nan ? if_none : sign * best.score);
    if (indices) indices[group.number] = best.index;
    return best;
  }

  float sign;  ///< -1 for a minimum.
  float if_none;
  std::int32_t* indices;
  int index_step = 0;  ///< From one lane of a vector to the next.
};

struct Jobs {
  static auto with_job(const ReduceTensor& p, const auto& body, float if_none = NAN) {
    unsigned axes = 0;
    for (int axis = 0; axis < p.a.shape.rank; ++axis) axes |= unsigned{p.c.shape[axis] == 1} << axis;
    const Reducer reducer{p.reduction, {p.c.type, p.c.data, p.blend}};

    if (p.reduction.selects()) {
      const float sign = p.reduction.op == CUDNN_REDUCE_TENSOR_MIN ? -1 : 1;
      TeamJob job(Select{reducer, sign, if_none, static_cast<std::int32_t*>(p.indices.data)}, {p.a}, axes, {}, p.c);
      if (p.indices.data) {
        job.work.tensors[TeamWork::numbers] = numbering(p.a.shape, axes);
        job.op.index_step = merged_axes(job.work.tensors, axes)[0].strides[TeamWork::numbers];
      }
      return body(job);
    }
    const TeamJob sum(Sum{reducer}, {p.a}, axes, {}, p.c);
    const bool adds = p.reduction.op == CUDNN_REDUCE_TENSOR_ADD || p.reduction.op == CUDNN_REDUCE_TENSOR_AVG;
    if (adds && !sum.applies().reason_to_decline) return body(sum);
    return body(TeamJob(Fold{reducer}, {p.a}, axes, {}, p.c));
  }

  static auto with_job(const ConvolutionBackwardBias& p, const auto& body) {
    const Reduction sum{CUDNN_REDUCE_TENSOR_ADD, false, p.planes.C, p.planes.N * p.planes.S};
    return with_job(ReduceTensor{sum, p.dy, p.db, {}, p.blend}, body);
  }
};

}  // namespace

void reduce(const ReduceTensor& p, float if_none, const Context& context) {
  const auto run = [&](const auto& job) {
    const auto cost = [&](Strategy strategy) {
      const TeamPlan plan(job.work, strategy, context.device);
      return plan.support.reason_to_decline ? INFINITY : plan.microseconds;
    };
    const Strategy best = cost(Strategy::split) < cost(Strategy::team) ? Strategy::split : Strategy::team;
    const StagedPlan staged(job.work, context.device);
    if (!staged.support.reason_to_decline && staged.microseconds < cost(best)) return run_staged(job, context);
    job.run(best, context);
  };
  Jobs::with_job(p, run, if_none);
}

Rungs general_reduction_rungs() {
  return {staged_rung<ReduceTensor, Jobs>(), team_rung<ReduceTensor, Jobs, Strategy::team>(),
          team_rung<ReduceTensor, Jobs, Strategy::split>(), team_rung<ConvolutionBackwardBias, Jobs, Strategy::team>(),
          team_rung<ConvolutionBackwardBias, Jobs, Strategy::split>()};
}

}  // namespace tierdnn::tier2

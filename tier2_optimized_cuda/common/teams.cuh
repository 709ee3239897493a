/// @file
/// The one kernel of every operation that sums up groups of elements, and may then rewrite them.
///
/// @par Bottleneck
/// Tier 1 gives a group to one thread. Few long groups leave the GPU idle, and along a row each lane of a warp reads
/// its own distant sector.
/// @par Idea
/// A team of threads takes the terms in turn, laid out so that a warp reads neighbouring vectors. Each thread folds
/// its terms into a small state. States merge by shuffles within a warp, through shared memory within a block, and
/// through scratch memory across blocks. team_plan.hpp names the strategies.
/// @par Applies when
/// The terms lie along few enough merged axes, and no thread has so many that its sum drifts. Where a stride or a
/// pointer rules vectors out, they hold one element.
/// @par Numerics and ceiling
/// The order of merging depends on the problem and the device alone, so results repeat. Terms that are neither kept
/// on chip nor still in the L2 cache cross the bus twice.
///
/// An operation `Op` supplies:
/// - the numbers of its `inputs`, of the `summed_inputs` among them that `add` reads, and of its `outputs`;
/// - `term_rank`, the most axes that its terms may lie along;
/// - `State start(Group)`, `add(state, values, Place)` and `State merge(a, b)`, where a has had terms if b has;
/// - `Summary finish(state, Group, records)`, where `records` is true in just one of the calls for a group;
/// - with outputs, `apply(summary, inputs)`, which gives them for one element.
#pragma once

#include <numeric>

#include "simt/dependent_launch.cuh"
#include "simt/scratch.hpp"
#include "tier2_optimized_cuda/common/indexer.cuh"
#include "tier2_optimized_cuda/common/team_plan.hpp"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2 {

struct Group {
  int offset;  ///< In `TeamWork::per_group`.
  int number;  ///< In `TeamWork::numbers`.
};

/// Where the values given to `add` lie.
struct Place {
  int seen;    ///< How many calls the state has had, counting this one.
  int number;  ///< The first value's, in `TeamWork::numbers`.
};

/// For results that are stored once for many terms, so that their type can wait until run time.
struct AnyOutput {
  __device__ void store(int offset, float result) const {
    switch (type) {
      case CUDNN_DATA_HALF: blend.store(static_cast<Half*>(data)[offset], result); break;
      case CUDNN_DATA_BFLOAT16: blend.store(static_cast<BFloat16*>(data)[offset], result); break;
      default: blend.store(static_cast<float*>(data)[offset], result);
    }
  }

  cudnnDataType_t type;
  void* data;
  Blend blend;
};

enum class Phase {
  whole,    ///< Fold the terms, merge, finish and apply.
  partial,  ///< Fold a slice's terms, merge, and leave the state in scratch memory.
  resume,   ///< Merge the slices' states, finish and apply.
  apply     ///< Only finish and apply, for an operation that has its summary from elsewhere.
};

template <class Op>
struct TeamLaunch : TeamShape {
  Indexer<> group;
  Indexer<Op::term_rank> term;
  std::array<void*, max_tensors> data;  ///< Null for an absent tensor.
  std::array<VectorBlend, 2> blends;
  typename Op::State* partials;
  Phase phase;
};

// [shuffle]
/// Merges the states of the lanes whose numbers differ in the bits from `first` up to `end`, into the lowest of them.
template <class Op, class State>
__device__ State merge_in_warp(const Op& op, State state, int first, int end) {
  for (int distance = first; distance < end; distance *= 2) {
    int words[sizeof(State) / sizeof(int)];
    memcpy(words, &state, sizeof words);
    for (int& word : words) word = __shfl_xor_sync(simt::all_lanes, word, distance);
    State other;
    memcpy(static_cast<void*>(&other), words, sizeof words);
    state = op.merge(state, other);
  }
  return state;
}
// [shuffle]

/// One thread's share of the work. It serves one group, or in columns one for each lane of its vectors.
template <class Op, class T, int Width, bool Columns>
class TeamMember {
 public:
  static constexpr int lanes = Columns ? Width : 1, run = Width / lanes;
  /// The steps whose loads are in flight together.
  static constexpr int depth =
      std::max((Width == 1 || resident_threads(lanes, Op::outputs) < 1024 ? 8 : 4) / Op::inputs, 1);
  using State = typename Op::State;
  using Summary = typename Op::Summary;
  static_assert(sizeof(Summary) % std::gcd(sizeof(State), 16) == 0,
                "states follow summaries in shared memory, and may be copied as vectors");
  using Loaded = std::array<Vector<T, Width>, Op::inputs>;

  __device__ TeamMember(const Op& op, const TeamLaunch<Op>& launch)
      : op_(op),
        launch_(launch),
        member_(launch.columns ? threadIdx.y : threadIdx.x),
        seat_((launch.columns ? threadIdx.x : threadIdx.y) * lanes),
        thread_(threadIdx.y * blockDim.x + threadIdx.x),
        threads_(blockDim.x * blockDim.y),
        block_groups_(launch.teams * lanes),
        first_group_(blockIdx.x * block_groups_),
        terms_(first_group_ + seat_ < launch.groups ? launch.terms : 0),
        first_term_((blockIdx.y * launch.team + member_) * run),
        term_stride_(launch.slices * launch.team * run),
        origin_(launch.group(min(first_group_ + seat_, launch.groups - lanes))),
        kept_(simt::dynamic_shared<Vector<T, Width>>()),
        summaries_(reinterpret_cast<Summary*>(kept_ + launch.kept * Op::summed_inputs * threads_)),
        warp_states_(reinterpret_cast<State*>(summaries_ + block_groups_)) {}

  /// Leaves a state in shared memory for each group and warp, and returns how many a group has.
  __device__ int fold() const {
    // [fold]
    State states[lanes];
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) states[lane] = op_.start(group_at(seat_ + lane));

    for (int first = 0; first < launch_.steps; first += depth) {
      Loaded loaded[depth];
#pragma unroll
      for (int i = 0; i < depth; ++i) loaded[i] = load<Op::summed_inputs>(first + i, 0);
#pragma unroll
      for (int i = 0; i < depth; ++i) {
        if (!has(first + i)) break;
        if (Op::outputs > 0 && first + i < launch_.kept) {
          for (int k = 0; k < Op::summed_inputs; ++k) kept(first + i, k) = loaded[i][k];
        }
        add(states, loaded[i], {first + i + 1, launch_.term(term(first + i))[TeamWork::numbers]});
      }
    }
    // [fold]

    const int spacing = launch_.columns ? launch_.teams : 1;
    const int in_warp = min(launch_.team, simt::warp_size >> log2_of(spacing));
    const int warps = launch_.team >> log2_of(in_warp);
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      const State merged = merge_in_warp(op_, states[lane], spacing, spacing * in_warp);
      if ((member_ & (in_warp - 1)) == 0) warp_states_[(seat_ + lane) * warps + (member_ >> log2_of(in_warp))] = merged;
    }
    return warps;
  }

  // [conclude]
  /// Merges `count` states for each of the block's groups, with up to a warp of helpers for a group.
  __device__ void conclude(const State* states, int count) const {
    const int helpers = min(min(1 << log2_of(max(count, 1)), threads_ >> log2_of(block_groups_)), simt::warp_size);
    const int seat = thread_ >> log2_of(helpers), helper = thread_ & (helpers - 1);
    const bool exists = seat < min(block_groups_, launch_.groups - first_group_);
    State state{};
    if (exists && count > 0) {
      state = states[seat * count + helper];
      constexpr int batch = 8;
      for (int first = helper + helpers; first < count; first += batch * helpers) {
        State loaded[batch];
#pragma unroll
        for (int i = 0; i < batch; ++i) loaded[i] = states[seat * count + min(first + i * helpers, count - 1)];
#pragma unroll
        for (int i = 0; i < batch; ++i) {
          const State merged = op_.merge(state, loaded[i]);
          state = first + i * helpers < count ? merged : state;
        }
      }
    }
    state = merge_in_warp(op_, state, 1, helpers);
    if (!exists || helper != 0) return;

    if (launch_.phase == Phase::partial) {
      launch_.partials[(first_group_ + seat) * launch_.slices + blockIdx.y] = state;
    } else {
      summaries_[seat] = op_.finish(state, group_at(seat), blockIdx.y == 0);
    }
  }
  // [conclude]

  // [apply]
  /// Goes backwards, since the terms that were read last are the likeliest to be in the L2 cache.
  __device__ void apply() const {
    if (terms_ == 0) return;
    Summary summaries[lanes];
    for (int lane = 0; lane < lanes; ++lane) summaries[lane] = summaries_[seat_ + lane];

    for (int first = (launch_.steps - 1) / depth * depth; first >= 0; first -= depth) {
      Loaded loaded[depth];
#pragma unroll
      for (int i = 0; i < depth; ++i) loaded[i] = load<Op::inputs>(first + i, launch_.kept);
#pragma unroll
      for (int i = 0; i < depth; ++i) {
        if (has(first + i)) store(summaries, loaded[i], offsets(first + i));
      }
    }
  }
  // [apply]

  __device__ const State* warp_states() const { return warp_states_; }
  __device__ const State* slice_states() const { return launch_.partials + first_group_ * launch_.slices; }

 private:
  __device__ static int log2_of(int number) { return 31 - __clz(number); }

  __device__ Group group_at(int seat) const {
    const Offsets at = launch_.group(min(first_group_ + seat, launch_.groups - 1));
    return {at[TeamWork::per_group], at[TeamWork::numbers]};
  }

  __device__ unsigned term(int step) const { return first_term_ + step * term_stride_; }
  __device__ bool has(int step) const { return term(step) < terms_; }

  __device__ Offsets offsets(int step) const {
    Offsets at = launch_.term(term(step));
    for (int k = 0; k < max_tensors; ++k) at[k] += origin_[k];
    return at;
  }

  // [kept]
  /// No other thread touches this place, so keeping needs no barrier.
  __device__ Vector<T, Width>& kept(int step, int input) const {
    return kept_[(step * Op::summed_inputs + input) * threads_ + thread_];
  }
  // [kept]

  template <int Inputs>
  __device__ Loaded load(int step, int kept_steps) const {
    Loaded loaded{};
    if (!has(step)) return loaded;
    if (step < kept_steps) {
      for (int k = 0; k < Op::summed_inputs; ++k) loaded[k] = kept(step, k);
      if (Inputs == Op::summed_inputs) return loaded;
    }
    const Offsets at = offsets(step);
    for (int k = 0; k < Inputs; ++k) {
      if (k < Op::summed_inputs && step < kept_steps) continue;
      if (k == 0 || launch_.data[k]) loaded[k] = Vector<T, Width>::load(static_cast<const T*>(launch_.data[k]) + at[k]);
    }
    return loaded;
  }

  __device__ void add(State (&states)[lanes], const Loaded& loaded, Place place) const {
    std::array<Floats<run>, Op::inputs> runs[lanes];
    for (int k = 0; k < Op::inputs; ++k) {
      const Floats<Width> values = loaded[k].unpack();
      for (int i = 0; i < Width; ++i) runs[i % lanes][k][i / lanes] = values[i];
    }
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) op_.add(states[lane], runs[lane], place);
  }

  __device__ void store(const Summary (&summaries)[lanes], const Loaded& loaded, const Offsets& at) const {
    Floats<Op::inputs> elements[Width];
    for (int k = 0; k < Op::inputs; ++k) {
      const Floats<Width> values = loaded[k].unpack();
      for (int i = 0; i < Width; ++i) elements[i][k] = values[i];
    }
    Floats<Width> results[Op::outputs];
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      const Floats<Op::outputs> result = op_.apply(summaries[i % lanes], elements[i]);
      for (int k = 0; k < Op::outputs; ++k) results[k][i] = result[k];
    }
    for (int k = 0; k < Op::outputs; ++k) {
      auto* output = static_cast<T*>(launch_.data[Op::inputs + k]);
      if (k == 0 || output) launch_.blends[k].store(output + at[Op::inputs + k], results[k]);
    }
  }

  const Op& op_;
  const TeamLaunch<Op>& launch_;
  int member_, seat_;  // Within its team; and its first group within the block's.
  int thread_, threads_, block_groups_, first_group_;
  unsigned terms_;  // 0 for a team past the last group.
  unsigned first_term_, term_stride_;
  Offsets origin_;
  Vector<T, Width>* kept_;
  Summary* summaries_;
  State* warp_states_;
};

// [kernel]
template <class Op, class T, int Width, bool Columns>
__global__ void __launch_bounds__(resident_threads(Columns ? Width : 1, Op::outputs), 1)
    team_kernel(const __grid_constant__ Op op, const __grid_constant__ TeamLaunch<Op> launch) {
  const TeamMember<Op, T, Width, Columns> me(op, launch);
  simt::wait_for_previous_kernel();

  int states = launch.phase == Phase::resume ? launch.slices : 0;
  if (launch.phase == Phase::whole || launch.phase == Phase::partial) {
    states = me.fold();
    __syncthreads();  // Every warp's states are in shared memory.
  }
  me.conclude(launch.phase == Phase::resume ? me.slice_states() : me.warp_states(), states);

  if constexpr (Op::outputs > 0) {
    if (launch.phase == Phase::partial || launch.data[Op::inputs] == nullptr) return;
    __syncthreads();  // So are the summaries.
    me.apply();
  }
}
// [kernel]

/// An operation and its tensors, ready to run by any strategy.
template <class Op>
struct TeamJob {
  /// `tensors` are the inputs and then the outputs. Those without data count as absent, but for the first.
  TeamJob(const Op& op, std::initializer_list<Tensor> tensors, unsigned term_axes, Blend blend,
          const Tensor& per_group = {})
      : op(op),
        work{{},
             term_axes,
             Op::inputs,
             Op::summed_inputs,
             Op::outputs,
             sizeof(typename Op::State),
             sizeof(typename Op::Summary)},
        blends{blend, blend} {
    std::ranges::transform(tensors, work.tensors.begin(), [&](const Tensor& tensor) {
      return tensor.data || &tensor == tensors.begin() ? tensor : Tensor{};
    });
    work.tensors[TeamWork::per_group] = per_group.broadcast_to(work.tensors[0].shape);
  }

  Support applies() const {
    for (int k = 0; k <= TeamWork::per_group; ++k) {
      if (const Support support = small_types_and_offsets({work.tensors[k]}); support.reason_to_decline) return support;
    }
    const bool few_axes = merged_axes(work.tensors, work.term_axes).size() <= Op::term_rank;
    return few_axes ? accept : decline("the strides leave a group too many axes");
  }

  Support applies(Strategy strategy, const simt::DeviceProperties& device) const {
    const Support support = applies();
    return support.reason_to_decline ? support : TeamPlan(work, strategy, device).support;
  }

  void run(Strategy strategy, const Context& context) const {
    const TeamPlan plan(work, strategy, context.device);
    const simt::Scratch partials(context.stream, plan.scratch_bytes);
    TeamLaunch<Op> launch{plan,   Indexer<>(plan.group_axes),         Indexer<Op::term_rank>(plan.term_axes), {},
                          blends, partials.data<typename Op::State>()};
    std::ranges::transform(work.tensors, launch.data.begin(), &Tensor::data);

    const auto start = [&](Phase phase, int slices) {
      launch.phase = phase;
      with_small_type(work.tensors[0].type, [&]<class T>() {
        const auto kernel = plan.width == 1 ? team_kernel<Op, T, 1, false>
                            : plan.columns  ? team_kernel<Op, T, full_width<T>, true>
                                            : team_kernel<Op, T, full_width<T>, false>;
        const dim3 block = plan.columns ? dim3(plan.teams, plan.team) : dim3(plan.team, plan.teams);
        simt::launch_dependent(kernel, dim3(plan.tiles, slices), block, plan.shared_bytes, context.stream, op, launch);
      });
    };
    if (!work.sums_up()) {
      start(Phase::apply, plan.slices);
    } else if (plan.slices == 1) {
      start(Phase::whole, 1);
    } else {
      start(Phase::partial, plan.slices);
      start(Phase::resume, work.tensors[Op::inputs].data && Op::outputs > 0 ? plan.slices : 1);
    }
  }

  Op op;
  TeamWork work;
  std::array<VectorBlend, 2> blends;  ///< One for each output.
};

/// Makes a rung of `Jobs::with_job(problem, body)`, which calls `body` with the problem's TeamJob.
template <class Problem, class Jobs, Strategy strategy>
Rung team_rung() {
  return make_rung<Problem>(
      about(strategy),
      [](const Problem& p, const Context& context) {
        return Jobs::with_job(p, [&](const auto& job) { return job.applies(strategy, context.device); });
      },
      [](const Problem& p, Schedule& schedule) {
        Jobs::with_job(p, [&](const auto& job) {
          schedule.add(TeamPlan(job.work, strategy, schedule.context.device).microseconds,
                       [&] { job.run(strategy, schedule.context); });
        });
      });
}

/// For an operation with outputs.
template <class Problem, class Jobs>
Rungs team_ladder() {
  return {team_rung<Problem, Jobs, Strategy::on_chip>(), team_rung<Problem, Jobs, Strategy::team>(),
          team_rung<Problem, Jobs, Strategy::split>()};
}

}  // namespace tierdnn::tier2

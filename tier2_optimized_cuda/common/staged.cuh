/// @file
/// A thread for each short group, on a copy in shared memory. It runs the operations that teams.cuh describes, if
/// their `add` takes runs of any length and does not ask how many it has `seen`.
///
/// @par Bottleneck
/// A team's thread spends hundreds of instructions on finding its place and merging, which a row of ten terms never
/// repays. And a row that is no whole number of vectors is loaded element by element.
/// @par Idea
/// Part the moving from the computing. A block copies 128 groups to shared memory in vectors, heedless of where one
/// ends. Each thread then walks one group there, as tier 1 would, and the block copies the results out in vectors.
/// @par Applies when
/// A group is at most 1 KiB along one axis, the groups are packed rows or aligned columns, and a rewritten group
/// is not blended, which would round it twice.
/// @par Numerics and ceiling
/// Terms are taken in order. Each byte crosses the bus once.
#pragma once

#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/common/staged_plan.hpp"
#include "tier2_optimized_cuda/common/teams.cuh"

namespace tierdnn::tier2 {

struct StagedLaunch : StagedShape {
  Indexer<> group;
  FastDivmod by_terms;
  std::array<void*, max_tensors> data;
};

/// One block's groups. Each input has a copy in shared memory, and the results take the place of the first.
template <class T>
class StagedTile {
 public:
  static constexpr int width = full_width<T>;

  /// A thread moves the same `along` of every line that it takes, so it finds that place in the first line once.
  __device__ explicit StagedTile(const StagedLaunch& launch) : launch_(launch), pitch_(launch.terms + launch.padding) {
    const int first_group = blockIdx.x * staged_groups, along = threadIdx.x * width % staged_groups;
    const int groups = min(launch.groups - first_group, staged_groups);
    if (launch.columns) {
      origin_ = launch.group(first_group + min(along, groups - width));
      end_ = along < groups ? staged_groups * launch.terms : 0;
    } else {
      for (int& offset : origin_) offset = first_group * launch.terms + along;
      end_ = groups * launch.terms;
    }
  }

  __device__ void start_loading(int input) const {
    move(
        input, input, [](T* staged, const T* global) { simt::copy_async_16(staged, global); },
        [](T& staged, const T& global) { staged = global; });
  }

  __device__ void store(int output) const {
    move(
        0, output, [](const T* staged, T* global) { Vector<T, width>::load(staged).store(global); },
        [](const T& staged, T& global) { global = staged; });
  }

  /// Terms `t` up to `t + Run` of the running thread's group, from each input.
  template <int Inputs, int Run, int Width>
  __device__ auto read(int t) const {
    std::array<Floats<Run>, Inputs> runs;
    for (int k = 0; k < Inputs; ++k) {
      for (int i = 0; i < Run; i += Width) {
        const Floats<Width> values = Vector<T, Width>::load(term(k, t + i)).unpack();
        for (int e = 0; e < Width; ++e) runs[k][i + e] = values[e];
      }
    }
    return runs;
  }

  template <int Width, std::size_t Run>
  __device__ void write(int t, const std::array<float, Run>& results) const {
    if constexpr (Width == Run) {
      Vector<T, Width>::pack(results).store(term(0, t));
    } else {
      for (int i = 0; i < static_cast<int>(Run); ++i) *term(0, t + i) = narrow<T>(results[i]);
    }
  }

 private:
  __device__ T* term(int input, int t) const {
    return copy_of(input) + (launch_.columns ? t * staged_groups + threadIdx.x : threadIdx.x * pitch_ + t);
  }

  __device__ T* copy_of(int input) const {
    return reinterpret_cast<T*>(simt::dynamic_shared<uint4>()) + input * staged_groups * pitch_;
  }

  /// Pairs this thread's share of a copy with its places in a tensor. Only the tensor's very end can be a part vector.
  __device__ void move(int input, int tensor, const auto& move_vector, const auto& move_element) const {
    for (int i = threadIdx.x * width; i < end_; i += staged_groups * width) {
      T* staged = copy_of(input) + i + launch_.by_terms.divide(i).quotient * launch_.padding;
      T* global =
          static_cast<T*>(launch_.data[tensor]) + (origin_[tensor] + i / staged_groups * launch_.line_strides[tensor]);
      if (i + width <= end_) [[likely]] {
        move_vector(staged, global);
      } else {
#pragma unroll 1
        for (int e = 0; e < end_ - i; ++e) move_element(staged[e], global[e]);
      }
    }
  }

  const StagedLaunch& launch_;
  int pitch_;  // From one row to the next in shared memory.
  int end_;    // Of the elements that the block moves, counted line by line.
  Offsets origin_;
};

// [group]
/// Walks the running thread's group, `Width` terms to a load. A run's loads are in flight together.
template <int Width, class Op, class T>
__device__ void run_group(const Op& op, const StagedLaunch& launch, const StagedTile<T>& tile, Group group) {
  const auto for_each_run = [&](const auto& use) {
    constexpr int run = Width > 1 ? Width : 4;
    int t = 0;
#pragma unroll 2
    for (; t + run <= launch.terms; t += run) use(t, tile.template read<Op::inputs, run, Width>(t));
#pragma unroll 1
    for (; Width == 1 && t < launch.terms; ++t) use(t, tile.template read<Op::inputs, 1, 1>(t));
  };

  typename Op::State state = op.start(group);
  for_each_run([&](int t, const auto& runs) { op.add(state, runs, {.number = t * launch.number_step}); });
  [[maybe_unused]] const auto summary = op.finish(state, group, true);

  if constexpr (Op::outputs > 0) {
    const auto apply = [&](auto... in) { return op.apply(summary, {in...})[0]; };
    for_each_run([&](int t, const auto& runs) {
      tile.template write<Width>(t, std::apply([&](const auto&... run) { return each_element(apply, run...); }, runs));
    });
  }
}
// [group]

// [kernel]
template <class Op, class T, int Width>
__global__ void __launch_bounds__(staged_groups)
    staged_kernel(const __grid_constant__ Op op, const __grid_constant__ StagedLaunch launch) {
  static_assert(Op::outputs <= 1);
  const StagedTile<T> tile(launch);
  const int group = blockIdx.x * staged_groups + threadIdx.x;
  simt::wait_for_previous_kernel();

#pragma unroll
  for (int k = 0; k < Op::inputs; ++k) tile.start_loading(k);
  simt::commit_copies();
  const Offsets at = launch.group(min(group, launch.groups - 1));
  simt::wait_for_copies<0>();
  __syncthreads();  // The tile has arrived.

  if (group < launch.groups) run_group<Width>(op, launch, tile, {at[TeamWork::per_group], at[TeamWork::numbers]});

  if constexpr (Op::outputs > 0) {
    __syncthreads();  // Every group is rewritten.
    tile.store(Op::inputs);
  }
}
// [kernel]

template <class Op>
Support staging_applies(const TeamJob<Op>& job, const simt::DeviceProperties& device) {
  if (const Support support = job.applies(); support.reason_to_decline) return support;
  return job.blends[0].is_plain ? StagedPlan(job.work, device).support : decline("alpha is not 1, or beta is not 0");
}

template <class Op>
void run_staged(const TeamJob<Op>& job, const Context& context) {
  const StagedPlan plan(job.work, context.device);
  StagedLaunch launch{plan, Indexer<>(plan.group_axes), plan.terms};
  std::ranges::transform(job.work.tensors, launch.data.begin(), &Tensor::data);
  with_small_type(job.work.tensors[0].type, [&]<class T>() {
    simt::launch_dependent(plan.whole_vectors ? staged_kernel<Op, T, full_width<T>> : staged_kernel<Op, T, 1>,
                           plan.tiles, staged_groups, plan.shared_bytes, context.stream, job.op, launch);
  });
}

/// `Jobs` is as for team_rung().
template <class Problem, class Jobs>
Rung staged_rung() {
  return make_rung<Problem>(
      {"staged", "a block copies short groups to shared memory, and a thread takes each"},
      [](const Problem& p, const Context& context) {
        return Jobs::with_job(p, [&](const auto& job) { return staging_applies(job, context.device); });
      },
      [](const Problem& p, Schedule& schedule) {
        Jobs::with_job(p, [&](const auto& job) {
          schedule.add(StagedPlan(job.work, schedule.context.device).microseconds,
                       [&] { run_staged(job, schedule.context); });
        });
      });
}

}  // namespace tierdnn::tier2

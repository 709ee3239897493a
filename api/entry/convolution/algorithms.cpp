#include "api/entry/convolution/algorithms.hpp"

#include <algorithm>
#include <new>

#include "api/runtime/execute.hpp"
#include "api/runtime/staging.hpp"

namespace tierdnn {
namespace {

std::size_t largest_workspace(const std::vector<Candidate>& candidates) {
  return std::ranges::max(candidates, {}, &Candidate::workspace_bytes).workspace_bytes;
}

}  // namespace

std::vector<Candidate> rank_by_preference(Handle& handle, const AnyProblem& problem, int count,
                                          std::size_t workspace_limit) {
  std::vector<Candidate> candidates;
  for (int algorithm = 0; algorithm < count; ++algorithm) {
    const std::shared_ptr<const Plan> plan = plan_for_query(handle, problem, algorithm, workspace_limit);
    const bool serves = handle.tier() < 2 || plan->rung->info.algorithm == algorithm;
    candidates.push_back(serves ? Candidate{algorithm, plan->rung, reported_workspace(*plan), plan->cost}
                                : Candidate{algorithm, nullptr});
  }
  const auto failures = std::ranges::stable_partition(candidates, [](const Candidate& c) { return c.rung != nullptr; });
  std::ranges::stable_sort(candidates.begin(), failures.begin(), {}, [](const Candidate& candidate) {
    return std::pair(candidate.rung->info.on_request, candidate.cost);
  });
  return candidates;
}

std::vector<Candidate> rank_by_time(Handle& handle, AnyProblem problem, int count, Workspace workspace) {
  require_support(!handle.dry_run, "a dry run cannot time the algorithms");
  handle.forbid_capture("timing the algorithms");
  check_memory(problem);
  workspace = aligned_part(workspace);
  std::vector<Candidate> candidates = rank_by_preference(handle, problem, count, workspace.bytes);
  const auto successes_end = std::ranges::find(candidates, nullptr, &Candidate::rung);

  Staging staging(handle, problem, {workspace.data, largest_workspace(candidates)});
  for (auto candidate = candidates.begin(); candidate != successes_end; ++candidate) {
    const auto run = [&] {
      run_rung(handle, *candidate->rung, problem, {staging.workspace(), candidate->workspace_bytes});
    };
    const bool timed_already = candidate != candidates.begin() && candidate[-1].rung == candidate->rung;
    candidate->milliseconds = timed_already
                                  ? candidate[-1].milliseconds
                                  : static_cast<float>(1e3 * handle.device().typical_seconds_for(handle.stream, run));
  }
  staging.write_back();
  // Programs take the first, so a rung that is only for those who ask for it stays behind, however fast.
  std::ranges::stable_sort(candidates.begin(), successes_end, {}, [](const Candidate& candidate) {
    return std::pair(candidate.rung->info.on_request, candidate.milliseconds);
  });
  return candidates;
}

std::vector<Candidate> rank_by_time_on_new_memory(Handle& handle, const AnyProblem& problem, int count) {
  handle.forbid_capture("timing the algorithms");
  simt::Device& device = handle.device();
  std::vector<simt::Allocation> memory;
  Bindings bindings = problem.bindings();
  for (std::size_t i = 0; i < bindings.pointers.size(); ++i) {
    const std::size_t bytes = problem.operands()[i].tensor->span_bytes();
    bindings.pointers[i] = memory.emplace_back(allocate(device, bytes)).get();
    device.fill(handle.stream, bindings.pointers[i], 0x3C, bytes);  // An ordinary number in every type.
  }
  const AnyProblem bound = problem.bound_to(bindings);
  Workspace workspace;
  try {
    const std::size_t bytes = largest_workspace(rank_by_preference(handle, bound, count, unlimited));
    workspace = {memory.emplace_back(allocate(device, bytes)).get(), bytes};
  } catch (const std::bad_alloc&) {
    workspace = {};  // The algorithms that need none can still be timed.
  }
  return rank_by_time(handle, bound, count, workspace);
}

}  // namespace tierdnn

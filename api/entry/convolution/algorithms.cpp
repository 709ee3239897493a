#include "api/entry/convolution/algorithms.hpp"

#include <algorithm>
#include <new>

#include "api/runtime/staging.hpp"

namespace tierdnn {
namespace {

/// Programs slice one workspace at multiples of the size that we report.
std::size_t round_up(std::size_t bytes) {
  return (bytes + simt::allocation_alignment - 1) / simt::allocation_alignment * simt::allocation_alignment;
}

/// Programs count on algorithm 0 needing no workspace, whichever rung stands in for it, unless one is forced.
Choice choose_for_query(Handle& handle, const Call& call, std::size_t workspace_limit) {
  const bool promised_none = call.algorithm == 0 && handle.forced_rung().empty();
  return choose(handle, call, promised_none ? 0 : workspace_limit);
}

std::size_t largest_workspace(const std::vector<Candidate>& candidates) {
  return std::ranges::max(candidates, {}, &Candidate::workspace_bytes).workspace_bytes;
}

}  // namespace

std::size_t workspace_for(Handle& handle, const Call& call) {
  return round_up(choose_for_query(handle, call, unlimited).workspace_bytes);
}

std::vector<Candidate> rank_by_preference(Handle& handle, Call call, int count, std::size_t workspace_limit) {
  std::vector<Candidate> candidates;
  for (int algorithm = 0; algorithm < count; ++algorithm) {
    call.algorithm = algorithm;
    const Choice choice = choose_for_query(handle, call, workspace_limit);
    const bool serves = handle.tier() < 2 || choice.rung->info.algorithm == algorithm;
    candidates.push_back(serves ? Candidate{algorithm, choice.rung, round_up(choice.workspace_bytes)}
                                : Candidate{algorithm, nullptr});
  }
  const auto failures = std::ranges::stable_partition(candidates, [](const Candidate& c) { return c.rung != nullptr; });
  std::ranges::stable_sort(candidates.begin(), failures.begin(), {}, [&](const Candidate& candidate) {
    return std::pair(candidate.rung->info.on_request, estimated_cost(*candidate.rung, call, handle.context()));
  });
  return candidates;
}

std::vector<Candidate> rank_by_time(Handle& handle, const Call& call, int count) {
  handle.forbid_capture("timing the algorithms");
  const Workspace workspace = check_memory(call);
  std::vector<Candidate> candidates = rank_by_preference(handle, call, count, workspace.bytes);
  const auto successes_end = std::ranges::find(candidates, nullptr, &Candidate::rung);

  Staging staging(handle, call.operands, {workspace.data, largest_workspace(candidates)});
  const Context context = handle.context(staging.workspace());
  for (auto candidate = candidates.begin(); candidate != successes_end; ++candidate) {
    const auto run = [&] { handle.run(*candidate->rung, call, {context.workspace, candidate->workspace_bytes}); };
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

std::vector<Candidate> rank_by_time_on_new_memory(Handle& handle, Call call, int count) {
  handle.forbid_capture("timing the algorithms");
  simt::Device& device = handle.device();
  std::vector<simt::Allocation> memory;
  for (const Operand& operand : call.operands) {
    const std::size_t bytes = operand.tensor->span_bytes();
    operand.tensor->data = memory.emplace_back(allocate(device, bytes)).get();
    device.fill(handle.stream, operand.tensor->data, 0x3C, bytes);  // An ordinary number in every type.
  }
  try {
    const std::size_t bytes = largest_workspace(rank_by_preference(handle, call, count, unlimited));
    call.workspace = {memory.emplace_back(allocate(device, bytes)).get(), bytes};
  } catch (const std::bad_alloc&) {
    call.workspace = {};  // The algorithms that need none can still be timed.
  }
  return rank_by_time(handle, call, count);
}

}  // namespace tierdnn

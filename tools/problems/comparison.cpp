#include "tools/problems/comparison.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "tools/problems/values.hpp"

namespace tierdnn::tools {
namespace {

/// Below this, the step from one half to the next shrinks no further. The other types' results never come so low.
constexpr double smallest_normal_half = 0x1p-14;

}  // namespace

std::vector<tierdnnRung_t> rungs_of(const Handle& handle, const std::string& operation) {
  std::vector<tierdnnRung_t> found = handle.rungs();
  std::erase_if(found, [&](const tierdnnRung_t& rung) { return rung.tier == 0 || rung.operation != operation; });
  std::reverse(std::ranges::find(found, 2, &tierdnnRung_t::tier), found.end());
  return found;
}

Comparison::Comparison(std::string problem, const Handle& handle, bool timed,
                       const std::function<void(const Trial&)>& before_running, int reference_tier)
    : problem_(std::move(problem)), handle_(handle), timed_(timed), reference_tier_(reference_tier) {
  select(reference_tier, nullptr);
  const Trial trial(problem_, handle_);
  operation_ = trial.work().operation;
  has_algorithms_ = trial.work().has_find;
  flops_ = trial.work().flops;
  bytes_ = trial.bytes();
  if (before_running) before_running(trial);
  expected_ = trial.run();
  reference_ = judge(trial, expected_);
}

std::vector<tierdnnRung_t> Comparison::rungs() const {
  std::vector<tierdnnRung_t> found = rungs_of(handle_, operation_);
  std::erase_if(found, [&](const tierdnnRung_t& rung) { return rung.tier == reference_tier_; });
  return found;
}

Outcome Comparison::run(const tierdnnRung_t& rung) const {
  select(rung.tier, rung.name);
  const Trial trial(problem_, handle_);
  const Results results = trial.run();
  if (handle_.last_rung() == rung.name) return judge(trial, results);

  const char* reason = nullptr;
  check(tierdnnGetDeclineReason(handle_, rung.name, &reason));
  if (reason == nullptr) throw std::logic_error(fmt::format("{} neither ran nor declined", rung.name));
  return {.declined = reason};
}

Outcome Comparison::run(const Library& other) const {
  select(1, nullptr);  // For GPU memory and the GPU's clock.
  try {
    const Trial trial(problem_, handle_, other);
    return judge(trial, trial.run());
  } catch (const Error& refusal) {
    return {.declined = cudnnGetErrorString(refusal.status())};
  }
}

Comparison::Choices Comparison::choices() const {
  select(2, nullptr);
  const auto rung_for = [&](const std::string& problem) {
    Trial(problem, handle_).run();
    return handle_.last_rung();
  };
  const Line line(problem_);
  const bool may_find = has_algorithms_ && !line.has("algo") && !line.has("find");
  return {rung_for(problem_), may_find ? rung_for(problem_.substr(0, problem_.find('|')) + " find=1") : ""};
}

Outcome Comparison::judge(const Trial& trial, const Results& results) const {
  Outcome outcome;
  for (const auto& [name, expected] : expected_) {
    const Values& got = results.at(name);
    const bool is_half = trial.buffer(name).arrangement().type == CUDNN_DATA_HALF;
    const auto [error, i] = difference(got, expected, is_half ? smallest_normal_half : 0);
    if (error <= outcome.error) continue;
    outcome.error = error;
    if (error > trial.tolerance())
      outcome.fault =
          fmt::format("{}[{}] is {:.7g}, but {:.7g} on tier {}", name, i, got[i], expected[i], reference_tier_);
  }
  if (timed_) {
    outcome.seconds = std::numeric_limits<double>::infinity();
    for (const auto& way : trial.work().ways) outcome.seconds = std::min(outcome.seconds, handle_.time(way));
  }
  return outcome;
}

void Comparison::select(int tier, const char* rung) const {
  check(tierdnnSetTier(handle_, tier));
  check(tierdnnSetRung(handle_, rung));
}

}  // namespace tierdnn::tools

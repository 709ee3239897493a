/// @file
/// The two halves of sanitize.sh. They leave the results to the cross-tier test, since reading them back would take
/// most of a sanitizer's time.
#include <algorithm>
#include <cstdio>
#include <iostream>
#include <optional>

#include <fmt/format.h>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

/// Whether the rung took the problem. A trial that is given is used again if it can be, which saves making its tensors.
bool runs(const tierdnnRung_t& rung, const std::string& problem, const Handle& handle, std::optional<Trial>& trial) {
  handle.set_tier(rung.tier);
  handle.set_rung(rung.name);
  if (trial && trial->work().plan) {
    trial->plan_again();
  } else {
    trial.emplace(problem, handle);  // Its workspace may depend on the rung.
  }
  trial->work().ways.front()();
  handle.synchronize();
  return handle.last_rung() == rung.name;
}

}  // namespace

/// Prints "problem | rung", with "| spared" where the emulator leaves that pair out. A rung that declines hands its
/// problem to another, so finding the pairs under a sanitizer would repeat much of its work.
TEST_CASE("list") {
  const Handle handle(2);
  for (const std::string& line : problem_table()) {
    const std::string problem = line.substr(0, line.find(" |"));
    std::optional<Trial> trial(std::in_place, problem, handle);
    const std::string operation = trial->work().operation;
    int pairs = 0;
    for (const tierdnnRung_t& rung : handle.rungs()) {
      if (rung.tier == 0 || rung.operation != operation || !runs(rung, problem, handle, trial)) continue;
      fmt::print("{} | {}{}\n", problem, rung.name, is_spared(line, rung) ? " | spared" : "");
      ++pairs;
    }
    CHECK_MESSAGE(pairs > 0, problem);
  }
}

/// Runs the pairs on standard input.
TEST_CASE("run") {
  const Handle handle(2);
  const std::vector<tierdnnRung_t> rungs = handle.rungs();
  for (std::string pair; std::getline(std::cin, pair);) {
    INFO(pair);
    const std::string problem = pair.substr(0, pair.find(" |"));
    const auto rung = std::ranges::find_if(rungs, [&](const tierdnnRung_t& candidate) {
      return (pair + " |").starts_with(fmt::format("{} | {} |", problem, candidate.name));
    });
    REQUIRE(rung != rungs.end());
    std::optional<Trial> trial;
    CHECK(runs(*rung, problem, handle, trial));
    fmt::print("{}\n", pair);
    std::fflush(stdout);  // So that a sanitizer's report stands just above its pair.
  }
}

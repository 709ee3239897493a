/// @file
/// Random variations of the tables' problems, valid or not, on every rung with TIERDNN_VERIFY as the judge.
/// Each line seeds its own variations, so a new line changes no other's. RANDOM_ROUNDS asks for more of them.
#include <random>
#include <set>
#include <sstream>

#include <fmt/ranges.h>
#include <tierdnn/rungs.h>

#include "tests/captured.hpp"
#include "tests/support.hpp"
#include "tools/common/bad_input.hpp"

using namespace tierdnn::tests;

namespace {

struct Limits {
  int size;
  double flops, bytes;
};

/// The emulator is slow. On a GPU only tier 0 is, and a size may cross a 128-wide tile.
const Limits& limits() {
  static const Limits chosen = Handle().uses_gpu() ? Limits{160, 2e7, 2e6} : Limits{40, 4e5, 1e5};
  return chosen;
}

class Variation {
 public:
  Variation(const std::string& problem, int round) : line_(problem), options_(line_.options()) {
    const std::string text = problem + std::to_string(round);
    std::seed_seq seed(text.begin(), text.end());
    random_.seed(seed);

    vary_sizes();
    if (one_in(2)) options_["layout"] = any_of({"nchw", "nhwc", "nhwc", "chwn", "gaps", "shifted"});
    if (one_in(3)) options_["type"] = any_of({"float", "double", "half", "bf16"});
    if (one_in(5)) options_["beta"] = any_of({"1", "-0.5"});
    if (one_in(5)) options_["alpha"] = any_of({"0", "2", "-0.75"});
  }

  std::string text() const {
    std::string text = line_.operation();
    for (const auto& [key, value] : options_) text += fmt::format(" {}={}", key, value);
    return text;
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  const char* any_of(std::initializer_list<const char*> words) { return words.begin()[random_() % words.size()]; }

  /// Equal sizes mostly stay equal, so that the tensors still fit together. Now and then one is hostile.
  void vary_sizes() {
    std::map<int, int> replacements{{0, 0}, {1, 1}};
    for (const char* key :
         {"x",        "a",      "b",      "from",   "m",     "n",     "k",      "r",  "pad",    "pad_end", "stride",
          "dilation", "groups", "hidden", "inputs", "batch", "steps", "layers", "to", "window", "q",       "keys"}) {
      if (!line_.has(key) || options_[key].find_first_not_of("0123456789,") != std::string::npos) continue;
      Dims sizes = line_.integers(key);
      for (int& size : sizes) {
        const int most = std::min(size + size / 2 + 1, limits().size);
        const int fresh = size <= most && one_in(2) ? size : 1 + static_cast<int>(random_() % most);
        size = replacements.try_emplace(size, fresh).first->second;
        if (one_in(25)) size = std::stoi(any_of({"0", "-1", "1", "2", "3", "-2147483648"}));
      }
      options_[key] = fmt::to_string(fmt::join(sizes, ","));
    }
  }

  Line line_;
  std::mt19937 random_;
  std::map<std::string, std::string> options_;
};

/// The operation, or nothing if the problem is refused as it should be.
std::optional<Work> try_on_tier_0(const std::string& problem) {
  static const Handle handle(0);
  try {
    const Trial trial(problem, handle);
    if (trial.work().flops > limits().flops || trial.bytes() > limits().bytes) return std::nullopt;
    trial.run();
    return trial.work();
  } catch (const BadInput&) {
    return std::nullopt;
  } catch (const Error& error) {
    if (error.status() == CUDNN_STATUS_BAD_PARAM || error.status() == CUDNN_STATUS_NOT_SUPPORTED) return std::nullopt;
    throw;
  }
}

/// Whether TIERDNN_VERIFY has nothing to say, but for the infinities and NaNs that a hostile problem may well give.
bool passes(const std::string& problem, const Handle& handle, std::string& report) {
  report = errors_printed_by([&] { CHECK_NOTHROW(Trial(problem, handle).run()); });
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    if (!line.ends_with("from finite inputs")) return false;
  }
  return true;
}

}  // namespace

TEST_SUITE("random") {
  TEST_CASE("the judge fails a rung that is wrong") {
    const Variable verify("TIERDNN_VERIFY", "1");
    const OnTier handle(1);
    const tierdnnRung_t rung{"add", "idle", 1};
    check(tierdnnRegisterRung(
        handle, &rung, nullptr, [](const tierdnnCall_t*, void*) -> const char* { return nullptr; }, nullptr));
    std::string report;
    CHECK_FALSE(passes("add x=2 a=2 beta=1", handle, report));
  }

  TEST_CASE("random problems are refused, or agree with tier 0 on every rung") {
    const char* wanted_rounds = std::getenv("RANDOM_ROUNDS");
    const Variable verify("TIERDNN_VERIFY", "1");
    const Handle handle;
    std::set<std::pair<std::string, int>> operations_and_tiers;
    for (int round = 0; round < (wanted_rounds ? std::stoi(wanted_rounds) : 1); ++round) {
      for (const std::string& original : problem_table()) {
        const std::string problem = Variation(original, round).text();
        INFO("replay with: TIERDNN_VERIFY=1 tierdnn compare \"", problem, "\"");
        const std::optional<Work> work = try_on_tier_0(problem);
        if (!work) continue;
        for (const tierdnnRung_t& rung : handle.rungs()) {
          if (rung.tier == 0 || rung.operation != work->operation) continue;
          handle.set_tier(rung.tier);
          handle.set_rung(rung.name);
          std::string report;
          const bool passed = passes(problem, handle, report);
          CHECK_MESSAGE(passed, report);
          if (has_run(handle, rung)) operations_and_tiers.emplace(rung.operation, rung.tier);
        }
      }
    }
    for (const tierdnnRung_t& rung : handle.rungs()) {
      INFO("no variation ran ", std::string(rung.operation), " on tier ", rung.tier);
      CHECK((rung.tier == 0 || operations_and_tiers.contains({rung.operation, rung.tier})));
    }
  }
}

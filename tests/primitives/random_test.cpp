/// @file
/// Random variations of the tables' problems, valid or not, on every rung with TIERDNN_VERIFY as the judge.
/// Each line seeds its own variations, so a new line changes no other's. RANDOM_ROUNDS asks for more of them.
#include <random>
#include <set>
#include <sstream>

#include <fmt/ranges.h>

#include "tests/captured.hpp"
#include "tests/support.hpp"
#include "tools/common/bad_input.hpp"

using namespace tierdnn::tests;

namespace {

class Variation {
 public:
  Variation(const std::string& problem, int round) : line_(problem) {
    const std::string text = problem + std::to_string(round);
    std::seed_seq seed(text.begin(), text.end());
    random_.seed(seed);
    std::istringstream words(problem.substr(0, problem.find('|')));
    words >> operation_;
    for (std::string word; words >> word;) options_[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);

    vary_sizes();
    if (one_in(2)) options_["layout"] = any_of({"nchw", "nhwc", "nhwc", "chwn", "gaps", "shifted"});
    if (one_in(3)) options_["type"] = any_of({"float", "double", "half", "bf16"});
    if (one_in(5)) options_["beta"] = any_of({"1", "-0.5"});
    if (one_in(5)) options_["alpha"] = any_of({"0", "2", "-0.75"});
  }

  std::string text() const {
    std::string text = operation_;
    for (const auto& [key, value] : options_) text += fmt::format(" {}={}", key, value);
    return text;
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  const char* any_of(std::initializer_list<const char*> words) { return words.begin()[random_() % words.size()]; }

  /// Equal sizes mostly stay equal, so that the tensors still fit together. Now and then one is hostile.
  void vary_sizes() {
    std::map<int, int> replacements{{0, 0}, {1, 1}};
    for (const char* key : {"x", "a", "b", "from", "k", "r", "pad", "stride", "dilation", "groups", "hidden", "inputs",
                            "batch", "steps", "layers", "to", "window"}) {
      if (!line_.has(key) || options_[key].find_first_not_of("0123456789,") != std::string::npos) continue;
      Dims sizes = line_.integers(key);
      for (int& size : sizes) {
        const int most = std::min(size + size / 2 + 1, 40);
        const int fresh = size <= most && one_in(2) ? size : 1 + static_cast<int>(random_() % most);
        size = replacements.try_emplace(size, fresh).first->second;
        if (one_in(25)) size = std::stoi(any_of({"0", "-1", "1", "2", "3", "-2147483648"}));
      }
      options_[key] = fmt::to_string(fmt::join(sizes, ","));
    }
  }

  Line line_;
  std::mt19937 random_;
  std::string operation_;
  std::map<std::string, std::string> options_;
};

/// The operation, or nothing if the problem is refused as it should be.
std::optional<Work> try_on_tier_0(const std::string& problem) {
  static const Handle handle(0);
  try {
    const Trial trial(problem, handle);
    if (trial.work().flops > 4e5 || trial.bytes() > 1e5) return std::nullopt;  // Too slow for the emulator.
    trial.run();
    return trial.work();
  } catch (const BadInput&) {
    return std::nullopt;
  } catch (const Error& error) {
    if (error.status() == CUDNN_STATUS_BAD_PARAM || error.status() == CUDNN_STATUS_NOT_SUPPORTED) return std::nullopt;
    throw;
  }
}

}  // namespace

TEST_SUITE("random") {
  TEST_CASE("random problems are refused, or agree with tier 0 on every rung") {
    const char* wanted_rounds = std::getenv("RANDOM_ROUNDS");
    const Variable verify("TIERDNN_VERIFY", "1");
    const Handle handle;
    std::set<std::string> operations;
    for (int round = 0; round < (wanted_rounds ? std::stoi(wanted_rounds) : 1); ++round) {
      for (const std::string& original : problem_table()) {
        const std::string problem = Variation(original, round).text();
        INFO("replay with: TIERDNN_VERIFY=1 tierdnn compare \"", problem, "\"");
        const std::optional<Work> work = try_on_tier_0(problem);
        if (!work) continue;
        operations.insert(work->operation);
        for (const tierdnnRung_t& rung : handle.rungs()) {
          if (rung.tier == 0 || rung.operation != work->operation) continue;
          handle.set_tier(rung.tier);
          handle.set_rung(rung.name);
          const std::string report = errors_printed_by([&] { CHECK_NOTHROW(Trial(problem, handle).run()); });
          CHECK_MESSAGE(report.find("on tier 0") == std::string::npos, report);
        }
      }
    }
    for (const tierdnnRung_t& rung : handle.rungs())
      CHECK_MESSAGE(operations.contains(rung.operation), std::string(rung.operation));
  }
}

#include "tests/support.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "tools/problems/values.hpp"

namespace tierdnn::tests {
namespace {

void check_values(const Values& got, const Values& expected, double tolerance) {
  REQUIRE(got.size() == expected.size());
  const auto matches = [&](double value, double wanted) {
    if (std::isfinite(wanted)) return std::abs(value - wanted) <= tolerance * std::abs(wanted);
    return value == wanted || (std::isnan(value) && std::isnan(wanted));
  };
  const std::size_t i = std::ranges::mismatch(got, expected, matches).in1 - got.begin();
  if (i < got.size()) FAIL_CHECK(fmt::format("element {} is {}, expected {}", i, got[i], expected[i]));
}

bool is_small_float(cudnnDataType_t type) {
  return type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16;
}

void check_failure(const std::function<void()>& call, const std::string& words, cudnnStatus_t expected) {
  try {
    call();
    FAIL_CHECK("accepted, but expected: ", words);
  } catch (const Error& failure) {
    const std::string message = failure.what();
    INFO("the error is '", message, "', expected: ", words);
    CHECK(failure.status() == expected);
    CHECK(message.find(words) != std::string::npos);
  }
}

}  // namespace

Variable::Variable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

Variable::~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

std::vector<std::string> expand(const std::string& pattern) {
  const std::size_t open = pattern.find('{'), close = pattern.find('}');
  if (open == std::string::npos) return {pattern};
  std::vector<std::string> lines;
  std::istringstream choices(pattern.substr(open + 1, close - open - 1) + '|');
  for (std::string choice; std::getline(choices, choice, '|');) {
    for (const std::string& rest : expand(pattern.substr(close + 1)))
      lines.push_back(pattern.substr(0, open).append(choice).append(rest));
  }
  return lines;
}

void check_example(const std::string& pattern, const Results& given, const Results& expected, double tolerance) {
  static const Handle handle;
  const auto is_finite = [](const auto& tensor) {
    return std::ranges::all_of(tensor.second, [](double v) { return std::isfinite(v); });
  };
  for (const std::string& problem : expand(pattern)) {
    const Trial usual(problem, handle);
    std::set<int> tiers_that_ran;
    for (const tierdnnRung_t& rung : handle.rungs()) {
      if (rung.operation != usual.work().operation) continue;
      if (rung.name == std::string("fft") && !std::ranges::all_of(given, is_finite)) continue;  // It spreads them.
      INFO(problem, " on ", std::string(rung.name));
      check(tierdnnSetTier(handle, rung.tier));
      check(tierdnnSetRung(handle, rung.name));
      Trial trial(problem, handle);
      for (const auto& [name, values] : given) trial.buffer(name).write(values);
      const Results results = trial.run();
      if (!has_run(handle, rung)) continue;
      tiers_that_ran.insert(rung.tier);
      for (const auto& [name, values] : expected) {
        if (is_exact(rung)) check_values(results.at(name), values, tolerance);
        if (!is_exact(rung)) CHECK(difference(results.at(name), values).error <= trial.tolerance());
      }
    }
    INFO(problem);
    CHECK((tiers_that_ran.contains(0) && tiers_that_ran.contains(1)));
    const bool is_tier_2s = is_small_float(usual.type) && is_small_float(type_in(usual.line, "out", usual.type));
    CHECK_MESSAGE((tiers_that_ran.contains(2) || !is_tier_2s), "no rung of tier 2 ran");
  }
}

bool has_run(const Handle& handle, const tierdnnRung_t& rung) {
  const char* reason = nullptr;
  check(tierdnnGetDeclineReason(handle, rung.name, &reason));
  const bool ran = handle.last_rung() == rung.name;
  CHECK_MESSAGE((ran || reason != nullptr), "it neither ran nor declined: ", std::string(rung.name));
  return ran;
}

void check_gradients(const std::string& forward, const std::string& backward, const std::vector<std::string>& inputs,
                     const std::string& output) {
  INFO(backward);
  const OnTier handle(0);
  Trial forward_pass(forward + " type=double", handle), backward_pass(backward + " type=double", handle);
  const Values dy = backward_pass.buffer('d' + output).read();
  const Results gradients = backward_pass.run();

  for (const std::string& input : inputs) {
    Buffer& buffer = forward_pass.buffer(input);
    const Values x = buffer.read();
    const auto loss_after_moving = [&](std::size_t i, double step) {
      Values moved = x;
      moved[i] += step;
      buffer.write(moved);
      return dot(dy, forward_pass.run().at(output));
    };
    for (std::size_t i = 0; i < x.size(); ++i) {
      constexpr double step = 1e-6;
      const double slope = (loss_after_moving(i, step) - loss_after_moving(i, -step)) / (2 * step);
      INFO("d", input, "[", i, "]");
      CHECK(gradients.at('d' + input)[i] == doctest::Approx(slope).epsilon(1e-6));
    }
    buffer.write(x);
  }
}

void check_tier_pairs(const std::string& backward) {
  const OnTier handle(0);
  const Results expected = Trial(backward, handle).run();
  for (const int forward_tier : {0, 1, 2}) {
    for (const int backward_tier : {0, 1, 2}) {
      INFO(backward, " on tier ", backward_tier, " after tier ", forward_tier);
      check(tierdnnSetTier(handle, forward_tier));
      const Trial trial(fmt::format("{} forward_tier={}", backward, forward_tier), handle);
      check(tierdnnSetTier(handle, backward_tier));
      for (const auto& [name, values] : trial.run())
        CHECK(difference(values, expected.at(name)).error <= trial.tolerance());
    }
  }
}

double dot(const Values& a, const Values& b) {
  REQUIRE(a.size() == b.size());
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void check_refused(cudnnStatus_t status, const std::string& words, cudnnStatus_t expected) {
  check_failure([&] { check(status); }, words, expected);
}

void check_refused(const std::string& pattern, const std::string& words, cudnnStatus_t expected) {
  const Handle handle;
  for (const std::string& problem : expand(pattern)) {
    INFO(problem);
    check_failure([&] { Trial(problem, handle).run(); }, words, expected);
  }
}

bool is_spared(const std::string& problem, const tierdnnRung_t& rung) {
  const auto has = [line = problem + ' '](const std::string& word) {
    return line.find(word + ' ') != std::string::npos;
  };
  if (has(std::string(" -") + rung.name)) return true;
  return has("| only") && !has(std::string(" ") + rung.name) && !has(std::string(" +") + rung.name);
}

std::vector<std::string> problem_table() {
  std::vector<std::string> lines;
  const std::filesystem::directory_iterator folder("problems");
  for (const std::filesystem::path& file : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    std::ifstream table(file);
    std::string for_every_line;
    for (std::string line; std::getline(table, line);) {
      if (line.starts_with('|')) for_every_line = ' ' + line;
      if (line.empty() || line.starts_with('#') || line.starts_with('|')) continue;
      for (const std::string& problem : expand(line)) lines.push_back(problem + for_every_line);
    }
  }
  REQUIRE(!lines.empty());
  return lines;
}

}  // namespace tierdnn::tests

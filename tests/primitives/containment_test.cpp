/// @file
/// A NaN, an infinity or one huge value reaches only the results that depend on it.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "tests/support.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

namespace {

struct Poison {
  std::string tensor;
  double place;  ///< From 0 for the first element to 1 for the last.
  double value;
  bool fills_its_plane = false;
};

Results run_with(const Poison& poison, const std::string& problem, const Handle& handle) {
  Trial trial(problem, handle);
  Values values = trial.buffer(poison.tensor).read();
  const Dims& dims = trial.buffer(poison.tensor).arrangement().dims;
  const long count = poison.fills_its_plane ? std::ssize(values) / dims[0] / dims[1] : 1;
  std::fill_n(values.begin() + std::lround(poison.place * (std::ssize(values) - 1)) / count * count, count,
              poison.value);
  trial.buffer(poison.tensor).write(values);
  return trial.run();
}

/// Infinity times padding may give either answer. Only a convolution's other factor can meet the padding.
bool may_meet_padding(const std::string& problem, const Poison& poison) {
  if (problem.starts_with("conv_backward_data")) return poison.tensor == "w";  // In effect, dy is always padded.
  const char* factor = problem.starts_with("conv_backward_filter") ? "dy" : "w";
  return poison.tensor == factor && problem.find("pad=") != std::string::npos;
}

/// Tier 0 tells which results depend on the poison. All others must be as they are without it. Returns whether it ran.
bool check_contained(const std::string& problem, const char* rung, const Poison& poison) {
  static const OnTier reference(0), fast(2);
  fast.set_rung(rung);
  INFO(fmt::format("{} on {}, with {} at {} of {}", problem, rung, poison.value, poison.place, poison.tensor));
  const Results got = run_with(poison, problem, fast);
  if (fast.last_rung() != rung) return false;

  const Trial trial(problem, reference);
  const Results clean = trial.run(), expected = run_with(poison, problem, reference);
  // Tier 0 leaves the padding out, so a poison that meets nothing else shows its reach only with its whole plane.
  const bool padded = may_meet_padding(problem, poison);
  const Results reached = padded ? run_with({poison.tensor, poison.place, NaN, true}, problem, reference) : expected;
  for (const auto& [name, values] : got) {
    const Values &without = clean.at(name), &with = expected.at(name);
    const Dims& dims = trial.buffer(name).arrangement().dims;
    const std::size_t plane = padded ? values.size() / dims[0] / dims[1] : 1;
    Values others = values;
    for (std::size_t first = 0; first < values.size(); first += plane) {
      if (std::equal(&without[first], &without[first] + plane, &reached.at(name)[first])) continue;
      for (std::size_t i = first; i < first + plane; ++i) {
        others[i] = without[i];
        if (!std::isfinite(with[i]) && difference({values[i]}, {with[i]}).error > 0) others[i] = NaN;
      }
    }
    const auto [error, i] = difference(others, without);
    INFO(fmt::format("{}[{}] is {}, but {} on tier 0", name, i, values[i], with[i]));
    CHECK(error <= trial.tolerance());
  }
  return true;
}

bool has_tensor(const Trial& trial, const std::string& name) try {
  trial.buffer(name);
  return true;
} catch (const std::exception&) {
  return false;
}

std::vector<std::string> factors_of(const std::string& problem) {
  if (problem.starts_with("conv_backward_data")) return {"dy", "w"};
  return {"x", problem.starts_with("conv_backward_filter") ? "dy" : "w"};
}

void check_convolutions(const char* rung, const std::string& pattern) {
  const bool everything = Handle().uses_gpu();
  int turn = 0;
  for (const std::string& problem : expand(pattern)) {
    const double huge = problem.find("half") == std::string::npos ? 1e8 : inf;
    for (const std::string& tensor : factors_of(problem)) {
      for (const double place : {0.0, 0.37, 0.5, 0.93, 1.0}) {
        for (const double value : {NaN, -inf, huge}) {
          if (!everything && ++turn % 4 != 0) continue;
          CHECK_MESSAGE(check_contained(problem, rung, {tensor, place, value}), rung, " declined ", problem);
        }
      }
    }
  }
}

}  // namespace

TEST_SUITE("containment") {
  TEST_CASE("the rungs that multiply by zeros, or mix cells") {
    const std::string passes = "conv_{forward|backward_data|backward_filter} ";
    check_convolutions("winograd", passes + "x=1,3,9,10 k=2 r=3,3 {|pad=1,1 beta=2 flip=1 layout=nhwc}");
    check_convolutions("winograd", passes + "x=1,2,9,10 k=2 r=5,5 pad=1,1");
    check_convolutions("winograd", "conv_fused x=1,3,8,8 k=2 r=3,3 pad=1,1 residual=1 in_place={0|1}");
    check_convolutions("merged_groups",
                       passes + "x=1,12,5,4 k=6 groups=3 r=2,2 {type=half layout=nhwc|math=default beta=1}");
    check_convolutions("narrow_groups",
                       passes + "x=1,16,5,4 k=16 groups=4 r=3,3 {type=half layout=nhwc|math=default stride=2,2}");
    check_convolutions("few_channels",
                       "conv_{forward|fused|backward_filter} x=1,3,9,9 k=4 r=3,3 stride=2,2 {|type=half}");
    check_convolutions("few_results",
                       "conv_backward_data x=1,2,9,9 k=3 r=3,3 stride=2,2 {beta=1|type=bf16 layout=nhwc}");
    check_convolutions("direct_mma", passes + "x=1,1,9,70 k=2 r=3,3 math=default");
    check_convolutions("direct_mma", "conv_backward_filter x=3,1,69,7 k=1 r=3,3 type=half");
    check_convolutions("streaming", "conv_{forward|backward_data} x=1,{3|4},6,7 k=4 r=3,3 type=half layout=nhwc");
    check_convolutions("depthwise", passes + "x=1,8,7,7 k=8 groups=8 r=3,3 stride={1,1|2,2}");
    check_convolutions("diagonal", "conv_backward_filter x=1,8,7,19 k=8 groups={8|2} r=3,3 type=half layout=nhwc");
    check_convolutions("depthwise_tiles", passes + "x=1,8,{7,7|9,4} k=8 groups=8 r=3,3 type=half layout=nhwc");
  }

  TEST_CASE("a NaN in dy that meets only padding stays in its own filter") {
    CHECK(check_contained("conv_backward_filter x=2,3,2,2 k=2 r=1,1 pad=3,3", "register_tiles", {"dy", 0.45, NaN}));
    CHECK(
        check_contained("conv_backward_filter x=1,67,4,5 k=67 groups=67 r=2,4 pad=2,3 stride=1,3 dilation=1,2 beta=1 "
                        "type=bf16 layout=nhwc",
                        "depthwise", {"dy", 1, NaN}));
  }

  TEST_CASE("a weight reaches only the cells of dx that its tap does not step over") {
    check_example("conv_backward_data x=1,1,1,4 k=1 r=1,2 stride=1,2 {|type=double}", {{"dy", {1, 2}}, {"w", {inf, 3}}},
                  {{"dx", {inf, 3, inf, 6}}});
  }

  TEST_CASE("every rung that may be chosen, on lines of the tables") {
    const Handle handle;
    std::map<std::string, int> times_run;
    for (const std::string& line : problem_table()) {
      const std::string problem = line.substr(0, line.find(" |"));
      const auto has = [&](const char* word) { return problem.find(word) != std::string::npos; };
      if (has("slack=0") || has("int8") || has("data=") || has("strides=")) continue;
      if (has("causal=")) continue;  // A tile on the mask's edge multiplies what it hides by 0.
      const Trial trial(problem, handle);
      const std::string operation = trial.work().operation;
      const bool backward = operation.find("backward") != std::string::npos;
      for (const tierdnnRung_t& rung : handle.rungs()) {
        if (rung.tier < 2 || rung.operation != operation || rung.name == std::string("fft")) continue;
        int& times = times_run[operation + rung.name];
        if (times >= (handle.uses_gpu() ? 12 : 1) || (!handle.uses_gpu() && is_spared(line, rung))) continue;
        const std::string tensor = backward ? "dy" : operation == "matmul" ? "a" : "x";
        if (has_tensor(trial, tensor))
          times += check_contained(problem, rung.name, {tensor, times % 2 == 0 ? 0.45 : 1, NaN});
      }
    }
    CHECK(std::ranges::count_if(times_run, [](const auto& entry) { return entry.second > 0; }) > 60);
  }
}

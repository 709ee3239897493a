/// @file
/// Running attention with chosen inputs on every rung, and holding each row of its results against double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "tests/support.hpp"

namespace tierdnn::tests {

/// One tensor's values, by their place.
struct HeadValues {
  /// Sets each element to `value(its old value, b, token, column)`, in all heads.
  template <class Value>
  void change(const Value& value) {
    for (int i = 0; i < std::ssize(values); ++i)
      values[i] = value(values[i], i / dims[3] / dims[2] / dims[1], i / dims[3] % dims[2], i % dims[3]);
  }
  void fill(double value) { std::ranges::fill(values, value); }
  /// In the first head.
  double at(int b, int token, int column = 0) const {
    return values[(b * dims[1] * dims[2] + token) * dims[3] + column];
  }
  bool row_is(int b, int token, double value) const {
    for (int c = 0; c < dims[3]; ++c) {
      if (at(b, token, c) != value) return false;
    }
    return true;
  }

  Dims dims;
  Values values;
};

using HeadTensors = std::map<std::string, HeadValues>;

/// One problem with inputs of the test's choosing.
class AttentionCase {
 public:
  /// `line` has no type, and `{}` for the width. Options after a semicolon are the backward pass's alone.
  AttentionCase(const std::string& line, const std::string& type, int width,
                const std::function<void(HeadTensors&)>& alter)
      : untyped_("attention " + fmt::format(fmt::runtime(line.substr(0, line.find(';'))), width)),
        problem_(untyped_ + " type=" + type),
        backward_(" backward=1" + (line.find(';') == std::string::npos ? "" : line.substr(line.find(';') + 1))) {
    const OnTier reference(0);
    Trial typed(problem_ + backward_, reference);
    std::vector<std::string> names{"q", "k", "v", "dy"};
    if (typed.line.has("bias")) names.emplace_back("bias");
    for (const std::string& name : names) inputs_[name] = read(typed, name);
    alter(inputs_);
    for (auto& [name, tensor] : inputs_) {
      typed.buffer(name).write(tensor.values);
      tensor = read(typed, name);  // Rounded to the type.
    }
    saved_ = run(problem_, reference, {});
    exact_ = run(untyped_ + " type=double", reference, {});
    exact_.merge(run(untyped_ + " type=double" + backward_, reference, exact_));
  }

  /// Calls `judge(results, the rung's tolerance)` for each rung that accepts the pass. Tier 2 must have one.
  void on_every_rung(bool backward, const std::function<void(const HeadTensors&, double)>& judge) const {
    static const Handle handle;
    int highest_tier = 0;
    for (const tierdnnRung_t& rung : handle.rungs()) {
      if (rung.operation != std::string(backward ? "attention_backward" : "attention_forward")) continue;
      INFO(problem_, backward ? backward_ : "", " on ", std::string(rung.name));
      handle.set_tier(rung.tier);
      handle.set_rung(rung.name);
      double tolerance = 0;
      const HeadTensors results =
          run(problem_ + (backward ? backward_ : ""), handle, backward ? saved_ : HeadTensors{}, &tolerance);
      if (!has_run(handle, rung)) continue;
      highest_tier = rung.tier;
      judge(results, tolerance);
    }
    CHECK(highest_tier == 2);
  }

  // [rows]
  /// Each row's error is measured against its own length, or against half a typical row's if it is shorter than that.
  void check_rows(const HeadTensors& results, double tolerance) const {
    for (const auto& [name, got] : results) {
      const Values& expected = exact_.at(name).values;
      const std::size_t width = got.dims[3], rows = expected.size() / width;
      const auto seen = static_cast<double>(std::ranges::count_if(expected, [](double value) { return value != 0; }));
      const double typical = std::sqrt(dot(expected, expected) / std::max(seen, 1.0) * static_cast<double>(width));
      const double least = name == "lse" ? 1 : typical / 2;
      for (std::size_t row = 0; row < rows; ++row) {
        double off = 0, length = 0;
        for (std::size_t i = row * width; i < (row + 1) * width; ++i) {
          if (got.values[i] != expected[i]) off = std::hypot(off, got.values[i] - expected[i]);
          length = std::hypot(length, expected[i]);
        }
        // No 16-bit rounding enters the log-sum-exp.
        const double allowed = name == "lse" && !problem_.ends_with("default") ? 1e-5 : tolerance;
        if (std::isfinite(off) && off <= allowed * std::max(length, least)) continue;
        FAIL_CHECK(fmt::format("row {} of {} is off by {}, and its length is {}", row, name, off, length));
        break;
      }
    }
  }
  // [rows]

 private:
  static HeadValues read(const Trial& trial, const std::string& name) {
    return {trial.buffer(name).arrangement().dims, trial.buffer(name).read()};
  }

  /// A backward pass is given the forward pass's results as `saved`.
  HeadTensors run(const std::string& line, const Handle& handle, const HeadTensors& saved,
                  double* tolerance = nullptr) const {
    Trial trial(line, handle);
    for (const auto& [name, tensor] : inputs_) {
      if (name != "dy" || !saved.empty()) trial.buffer(name).write(tensor.values);
    }
    for (const auto& [name, tensor] : saved) trial.buffer(name).write(tensor.values);
    if (tolerance) *tolerance = trial.tolerance();
    HeadTensors results;
    for (auto& [name, values] : trial.run()) results[name] = {trial.buffer(name).arrangement().dims, std::move(values)};
    return results;
  }

  std::string untyped_, problem_, backward_;
  HeadTensors inputs_, saved_, exact_;
};

enum class Passes { forward, both };

/// Runs the line in several types and widths, and holds every rung's rows against double.
/// `also` sees each rung's results: y and lse, or the gradients.
inline void check_attention(const std::string& line, Passes passes, const std::function<void(HeadTensors&)>& alter,
                            const std::function<void(const HeadTensors&)>& also = nullptr) {
  std::vector<std::pair<std::string, int>> variants{{"half", 64}, {"bf16", 128}, {"float", 8}};
  if (Handle().uses_gpu() || std::getenv("TIERDNN_FULL")) {
    variants.insert(variants.end(),
                    {{"half", 128}, {"bf16", 64}, {"float math=default", 64}, {"float math=default", 128}});
  }
  for (const auto& [type, width] : variants) {
    const AttentionCase problem(line, type, width, alter);
    for (const bool backward : {false, true}) {
      if (backward && passes == Passes::forward) continue;
      problem.on_every_rung(backward, [&](const HeadTensors& results, double tolerance) {
        problem.check_rows(results, tolerance);
        if (also) also(results);
      });
    }
  }
}

}  // namespace tierdnn::tests

#include "api/runtime/verify/verify.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <fmt/format.h>

#include "api/runtime/errors.hpp"
#include "api/runtime/summary.hpp"
#include "api/runtime/trace.hpp"
#include "api/runtime/verify/rounding.hpp"
#include "api/runtime/verify/snapshot.hpp"

namespace tierdnn {
namespace {

using Values = std::vector<double>;

bool is_finite(double value) { return std::isfinite(value); }
bool is_nan(double value) { return std::isnan(value); }
bool is_infinite(double value) { return std::isinf(value); }
using Kind = bool (*)(double);

/// Of the finite values.
double root_mean_square(const Values& values) {
  long double squares = 0;
  for (const long double value : values) squares += std::isfinite(value) ? value * value : 0;
  return static_cast<double>(std::sqrt(squares / static_cast<long double>(values.size())));
}

/// Such as "y[0,3,1,1]".
std::string element_name(const Tensor& tensor, std::int64_t i) {
  Shape index = tensor.without_vectors().shape;
  for (int axis = index.rank - 1; axis >= 0; --axis) {
    const int size = index[axis];
    index.dims[axis] = static_cast<int>(i % size);
    i /= size;
  }
  return fmt::format("{}[{}]", tensor.name, to_string(index, ","));
}

/// One call, from the operands as they were before it and after it.
class Verification {
 public:
  Verification(const AnyProblem& problem, int tier, Snapshot before, Snapshot after)
      : rounding_(rounding_of(problem, tier)),
        logarithms_(problem.numerics().logarithms),
        before_(std::move(before)),
        after_(std::move(after)) {
    for (const Operand& operand : problem.operands()) {
      if (operand.tensor->data != nullptr && operand.tensor != rounding_.opaque) operands_.push_back(operand);
    }
  }

  /// Describes the first output that is further from tier 0's than rounding explains, or is empty.
  std::string difference() const {
    const Snapshot reference = before_.after_tier_0();
    for (const Operand& operand : operands_) {
      if (!operand.written) continue;
      if (std::string found = difference_in(operand, reference.read(*operand.tensor)); !found.empty()) return found;
    }
    return "";
  }

  /// Names the first output of a `kind`, infinite or NaN, that the call has made from finite tensors, or is empty.
  std::string first_new(Kind kind) const {
    if (first_of(kind, after_).empty()) return "";

    // An output that was not finite before may have been uninitialised, or may have been added to. Tier 0 can tell.
    std::optional<Snapshot> cleared;
    for (const Operand& operand : operands_) {
      Values values = before_.read(*operand.tensor);
      if (std::ranges::all_of(values, is_finite)) continue;
      if (!operand.written) return "";
      std::ranges::replace_if(values, std::not_fn(is_finite), 0);
      (cleared ? *cleared : cleared.emplace(before_)).write(*operand.tensor, values);
    }
    return cleared ? first_of(kind, cleared->after_tier_0()) : first_of(kind, after_);
  }

 private:
  // [judge]
  std::string difference_in(const Operand& output, const Values& expected) const {
    const Tensor& tensor = *output.tensor;
    const Values got = after_.read(tensor);

    // The size of each element's terms. The results suggest it, unless the terms cancel.
    Values terms(expected.size());
    include(terms, expected);
    const auto allowance = [&](std::size_t i) -> double {
      if (is_integer(tensor.type)) return output.described ? 1 : 0;  // Indices and masks are exact.
      return rounding_.arithmetic * terms[i] + rounding_.underflow +
             std::max(relative_step(tensor.type) * std::abs(expected[i]), smallest_step(tensor.type));
    };
    const auto differs = [&](std::size_t i) {
      if (!is_finite(got[i]) || !is_finite(expected[i]))
        return got[i] != expected[i] && !(is_nan(got[i]) && is_nan(expected[i]));
      return std::abs(got[i] - expected[i]) > allowance(i);
    };

    // Before blaming the rung, ask how far the results move when the inputs do. That shows the terms' true size.
    for (std::size_t i = 0, seed = 0; i < got.size(); ++i) {
      while (differs(i) && seed < 4) include(terms, sensitivity(tensor, expected, ++seed));
      if (differs(i)) {
        return fmt::format("{} is {:.9g}, but {:.9g} on tier 0, and rounding explains {:.2g}", element_name(tensor, i),
                           got[i], expected[i], allowance(i));
      }
    }
    return "";
  }
  // [judge]

  /// Raises each size to that of its value plus that of a typical value.
  static void include(Values& sizes, const Values& values) {
    const double typical = root_mean_square(values);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (is_finite(values[i])) sizes[i] = std::max(sizes[i], std::abs(values[i]) + typical);
    }
  }

  /// How an output changes when every operand moves at random, for each unit of their relative change.
  Values sensitivity(const Tensor& output, const Values& expected, std::size_t seed) const {
    constexpr double nudge = 0x1p-7;  // The least that bfloat16 notices.
    std::mt19937 random(seed);
    Snapshot moved = before_;
    for (const Operand& operand : operands_) {
      if (is_integer(operand.tensor->type)) continue;
      Values values = before_.read(*operand.tensor);
      for (double& value : values) value *= random() % 2 == 0 ? 1 + nudge : 1 - nudge;
      moved.write(*operand.tensor, values);
    }
    Values changes = moved.after_tier_0().read(output);
    for (std::size_t i = 0; i < changes.size(); ++i) changes[i] = (changes[i] - expected[i]) / nudge;
    return changes;
  }

  std::string first_of(Kind kind, const Snapshot& snapshot) const {
    for (const Operand& operand : operands_) {
      if (!operand.written) continue;
      Values values = snapshot.read(*operand.tensor);
      if (operand.tensor == logarithms_) std::ranges::replace(values, -HUGE_VAL, 0);
      const auto found = std::ranges::find_if(values, kind);
      if (found != values.end()) return element_name(*operand.tensor, found - values.begin());
    }
    return "";
  }

  Rounding rounding_;
  const Tensor* logarithms_;
  Snapshot before_, after_;
  std::vector<Operand> operands_;
};

}  // namespace

void run_and_verify(Handle& handle, const AnyProblem& problem, const Rung& rung, const std::function<void()>& run) {
  Verifier& verifier = handle.verifier;
  const ProblemLine line = problem.line();
  const std::string where = fmt::format("tier {} | {}", handle.tier(), rung.info.name);
  if (!verifier.is_due(line, where)) return run();

  handle.forbid_capture("a call that TIERDNN_VERIFY checks");
  Snapshot before(handle, problem);
  run();
  const Verification verification(problem, handle.tier(), std::move(before), Snapshot(handle, problem));
  verifier.note_checked(line, where);

  const auto report = [&](const char* kind, const std::string& finding) {
    const std::string message = fmt::format("{} | {} | {}", line.text(), where, finding);
    Summary::note(kind, message);
    write_line(stderr, "standard error", "TierDNN verify: " + message);
  };
  const auto report_first = [&](Kind kind, const char* record, const char* name, bool& has_reported) {
    const std::string found = has_reported ? "" : verification.first_new(kind);
    if (found.empty()) return;
    has_reported = true;
    report(record, fmt::format("{} is the first {} from finite inputs", found, name));
  };
  if (const std::string found = handle.tier() > 0 ? verification.difference() : ""; !found.empty()) {
    report("differs", found);
  }
  if (!has_finite_scalars(line)) return;
  report_first(is_infinite, "infinity", "infinity", verifier.has_reported_infinity);
  report_first(is_nan, "nan", "NaN", verifier.has_reported_nan);
}

}  // namespace tierdnn

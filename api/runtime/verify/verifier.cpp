#include "api/runtime/verify/verifier.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "api/runtime/errors.hpp"

namespace tierdnn {
namespace {

/// 0 unless the option's value is one number.
double number_in(const ProblemLine::Option& option) {
  const char* end = option.value.data() + option.value.size();
  double number = 0;
  return std::from_chars(option.value.data(), end, number).ptr == end ? number : 0;
}

/// A learning rate or an averaging factor may change at every step, so all fractions count as the same.
std::string identity_of(const ProblemLine& problem, std::string_view where) {
  std::string identity = std::string(where).append(" ").append(problem.operation());
  for (const ProblemLine::Option& option : problem.options()) {
    const double number = number_in(option);
    identity.append(" ").append(option.key);
    if (number == std::trunc(number)) identity.append("=").append(option.value);
  }
  return identity;
}

}  // namespace

Verifier::Verifier(const std::string& setting) {
  if (setting.empty() || setting == "0") return;
  require(setting == "1" || setting == "once", "TIERDNN_VERIFY is '{}', but must be 0, 1 or once", setting);
  mode_ = setting == "once" ? Mode::once : Mode::every_call;
}

bool Verifier::is_due(const ProblemLine& problem, std::string_view where) const {
  return mode_ == Mode::once ? !checked_.contains(identity_of(problem, where)) : is_on();
}

void Verifier::note_checked(const ProblemLine& problem, std::string_view where) {
  if (mode_ == Mode::once) checked_.insert(identity_of(problem, where));
}

bool has_finite_scalars(const ProblemLine& problem) {
  return std::ranges::all_of(problem.options(), [](const auto& option) { return std::isfinite(number_in(option)); });
}

}  // namespace tierdnn

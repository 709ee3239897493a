#include "api/runtime/verify/verifier.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "api/runtime/errors.hpp"

namespace tierdnn {
namespace {

/// A word of a problem line.
struct Option {
  std::string_view text, key;
  double number;  ///< 0 unless its value is one number.
};

std::vector<Option> options_of(std::string_view problem) {
  std::vector<Option> options;
  while (!problem.empty()) {
    const std::string_view text = problem.substr(0, problem.find(' '));
    const std::string_view value = text.substr(text.find('=') + 1);
    double number = 0;
    const bool is_number = std::from_chars(value.begin(), value.end(), number).ptr == value.end();
    options.push_back({text, text.substr(0, text.find('=')), is_number ? number : 0});
    problem.remove_prefix(std::min(problem.size(), text.size() + 1));
  }
  return options;
}

/// A learning rate or an averaging factor may change at every step, so all fractions count as the same.
std::string identity_of(std::string_view problem, std::string_view where) {
  std::string identity(where);
  for (const auto& [text, key, number] : options_of(problem)) {
    identity.append(" ").append(number == std::trunc(number) ? text : key);
  }
  return identity;
}

}  // namespace

Verifier::Verifier(const std::string& setting) {
  if (setting.empty() || setting == "0") return;
  require(setting == "1" || setting == "once", "TIERDNN_VERIFY is '{}', but must be 0, 1 or once", setting);
  mode_ = setting == "once" ? Mode::once : Mode::every_call;
}

bool Verifier::is_due(std::string_view problem, std::string_view where) const {
  return mode_ == Mode::once ? !checked_.contains(identity_of(problem, where)) : is_on();
}

void Verifier::note_checked(std::string_view problem, std::string_view where) {
  if (mode_ == Mode::once) checked_.insert(identity_of(problem, where));
}

bool has_finite_scalars(std::string_view problem) {
  return std::ranges::all_of(options_of(problem), [](const Option& option) { return std::isfinite(option.number); });
}

}  // namespace tierdnn

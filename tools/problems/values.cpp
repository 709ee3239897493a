#include "tools/problems/values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace tierdnn::tools {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Each kind is a function of a standard normal variable z. Below -0.5 lie about 30% of them, and below -1.3 10%.
struct Kind {
  const char* name;
  double (*value)(double z);
};

constexpr Kind kinds[] = {
    {"normal", [](double z) { return z; }},
    {"positive", [](double z) { return 0.5 + std::abs(z); }},
    {"negative", [](double z) { return -0.5 - std::abs(z); }},
    {"narrow", [](double z) { return 0.7 * z; }},
    {"near_one", [](double z) { return 1 + z / 8; }},
    {"whole", [](double z) { return std::clamp(std::rint(1.2 * z), -3.0, 3.0); }},
    {"bytes", [](double z) { return std::clamp(std::rint(50 * z), -128.0, 127.0); }},
    {"huge", [](double z) { return 300 * z; }},
    {"offset", [](double z) { return 1000 + z; }},
    {"far_below", [](double z) { return -1000 + z; }},
    {"masked", [](double z) { return z < -0.5 ? -infinity : z; }},
    {"nan", [](double z) { return z < -1.3 ? not_a_number : z; }},
    {"unset", [](double) { return not_a_number; }},
};

}  // namespace

const std::vector<std::string>& kinds_of_values() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const Kind& kind : kinds) all.emplace_back(kind.name);
    return all;
  }();
  return names;
}

Values seeded_values(const std::string& name, std::int64_t count, const std::string& kind) {
  if (kind == "unset") return Values(count, not_a_number);
  std::seed_seq seed(name.begin(), name.end());
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  const auto value = std::ranges::find(kinds, kind, &Kind::name)->value;
  Values values(count);
  std::ranges::generate(values, [&] { return value(normal(random)); });
  return values;
}

Difference difference(const Values& got, const Values& expected, double least_size) {
  double squares = 0, finite = 0;
  for (const double value : expected) {
    if (!std::isfinite(value)) continue;
    squares += value * value;
    ++finite;
  }
  const double typical = std::sqrt(squares / std::max(finite, 1.0));

  Difference worst;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (got.at(i) == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i]))) continue;
    const double error = std::abs(got[i] - expected[i]) / std::max(std::abs(expected[i]) + typical, least_size);
    if (!(error <= worst.error)) worst = {std::isnan(error) ? infinity : error, i};
  }
  return worst;
}

}  // namespace tierdnn::tools

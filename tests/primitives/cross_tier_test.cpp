/// @file
/// The tables in tests/problems, on every rung against tier 0.
#include <set>

#include "tests/support.hpp"
#include "tools/problems/comparison.hpp"

using namespace tierdnn::tests;

TEST_SUITE("cross_tier") {
  TEST_CASE("every rung agrees with tier 0, or declines where the table says so") {
    const Handle handle;
    std::set<std::string> ran;
    for (const std::string& problem : problem_table()) {
      INFO("replay with: tierdnn compare \"", problem, "\"");
      const Comparison comparison(problem, handle, false);
      const std::string decliners = problem.substr(std::min(problem.find('|'), problem.size())) + ' ';
      for (const tierdnnRung_t& rung : comparison.rungs()) {
        const std::string name = rung.name;
        const Outcome outcome = comparison.run(rung);
        INFO(name, ": ", outcome.declined, outcome.fault, "; error ", outcome.error);
        CHECK(outcome.declined.empty() == (decliners.find(' ' + name + ' ') == std::string::npos));
        CHECK(outcome.fault.empty());
        if (outcome.declined.empty()) ran.insert(rung.operation + (' ' + name));
      }
    }
    for (const tierdnnRung_t& rung : handle.rungs()) {
      const std::string name = rung.operation + (' ' + std::string(rung.name));
      INFO("no line of the table runs ", name);
      CHECK((rung.tier == 0 || ran.contains(name)));
    }
  }
}

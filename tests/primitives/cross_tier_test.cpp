/// @file
/// The tables in tests/problems, on every rung against tier 0.
#include <set>

#include "tests/support.hpp"
#include "tools/problems/comparison.hpp"

using namespace tierdnn::tests;

namespace {

/// An older GPU lacks some rungs' instructions. The emulator has them all.
bool lacks_instructions(const Handle& handle, const std::string& reason) {
  return handle.uses_gpu() && (reason == "it needs a Hopper GPU" || reason.find("compute capability") != reason.npos);
}

}  // namespace

TEST_SUITE("cross_tier") {
  TEST_CASE("every rung agrees with tier 0, or declines where the table says so") {
    const Handle handle;
    std::set<std::string> covered, skipped;
    for (const std::string& problem : problem_table()) {
      INFO("replay with: tierdnn compare \"", problem.substr(0, problem.find(" |")), "\"");
      const Comparison as_written(problem, handle, false);
      const std::string notes = problem.substr(std::min(problem.find('|'), problem.size())) + ' ';
      for (const tierdnnRung_t& rung : as_written.rungs()) {
        const std::string name = rung.name;
        const auto noted = [&](const char* mark) { return notes.find(mark + name + ' ') != std::string::npos; };
        if (!handle.uses_gpu() && is_spared(problem, rung)) continue;
        Outcome outcome = as_written.run(rung);
        if (const std::size_t slack = problem.find("slack=0 "); !is_exact(rung) && slack != std::string::npos) {
          outcome = Comparison(std::string(problem).erase(slack, 7), handle, false).run(rung);
        }
        INFO(name, ": ", outcome.declined, outcome.fault, "; error ", outcome.error);
        CHECK(outcome.fault.empty());
        const bool ran = outcome.declined.empty(), wrong_device = lacks_instructions(handle, outcome.declined);
        if (noted(" ")) CHECK(!ran);
        if (!noted(" ") && (noted(" +") || !noted(" ?"))) CHECK((ran || wrong_device));
        if (ran || wrong_device) (ran ? covered : skipped).insert(rung.operation + (' ' + name));
      }
    }
    for (const tierdnnRung_t& rung : handle.rungs()) {
      const std::string name = rung.operation + (' ' + std::string(rung.name));
      if (skipped.contains(name)) {
        MESSAGE("skipped, since this GPU cannot run it: ", name);
      } else {
        CHECK_MESSAGE((rung.tier == 0 || covered.contains(name)), "no line of the table runs ", name);
      }
    }
  }
}

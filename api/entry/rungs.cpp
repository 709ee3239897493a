/// @file
/// tierdnn/rungs.h: a program's own rungs.
#include "api/include/tierdnn/rungs.h"

#include <algorithm>
#include <cctype>

#include "api/runtime/ladder.hpp"

using namespace tierdnn;

cudnnStatus_t tierdnnRegisterRung(cudnnHandle_t handle, const tierdnnRung_t* rung, tierdnnRungCallback_t declines,
                                  tierdnnRungCallback_t run, void* user) {
  return entry([&] {
    Handle& state = handle_of(handle);
    REQUIRE_NON_NULL(rung);
    REQUIRE_NON_NULL(rung->operation, rung->name);
    require(run != nullptr, "run is null");
    require(rung->tier >= 0 && rung->tier <= 2, "rung->tier is {}, but must be 0, 1 or 2", rung->tier);

    const std::string_view operation = rung->operation, name = rung->name;
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    require(!name.empty() && std::ranges::all_of(name, is_plain),
            "rung->name is '{}', but must be letters, digits and underscores", name);
    const Operation* served = find_operation(operation);
    require(served != nullptr, "rung->operation is '{}', which is none of those in `tierdnn list`", operation);
    for (const tierdnnRung_t& other : all_rungs(state)) {
      require(other.operation != operation || other.name != name, "{} already has a rung named {}", operation, name);
    }
    state.registered.emplace_front(*served, *rung, declines, run, user);
    state.plans.clear();
  });
}

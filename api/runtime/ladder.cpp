#include "api/runtime/ladder.hpp"

#include <set>

namespace tierdnn {

std::vector<const Rung*> ladder_of(int tier, const Module* module, std::string_view operation) {
  std::vector<const Rung*> ladder;
  const auto search = [&](const Rungs& rungs) {
    for (const Rung& rung : rungs) {
      if (rung.operation == operation) ladder.push_back(&rung);
    }
  };
  if (tier == 2) search(module->tier2);
  search(tier == 0 ? reference_rungs() : module->tier1);
  return ladder;
}

std::vector<const Rung*> ladder_of(const Handle& handle, std::string_view operation) {
  std::vector<const Rung*> ladder = ladder_of(handle.tier(), handle.tier() > 0 ? &handle.module() : nullptr, operation);
  auto next = ladder.begin();
  for (const RegisteredRung& own : handle.registered) {
    if (own.tier() == handle.tier() && own.operation == operation) next = ladder.insert(next, &own) + 1;
  }
  return ladder;
}

std::vector<tierdnnRung_t> all_rungs(const Handle& handle) {
  const Module& module = load_module(handle.device_kind());
  std::vector<tierdnnRung_t> all;
  int tier = 0;
  const auto list = [&](const Rung& rung) {
    all.push_back({rung.operation.data(), rung.info.name, tier, rung.info.idea});
  };
  for (const Rungs* rungs : {&reference_rungs(), &module.tier1, &module.tier2}) {
    for (const RegisteredRung& own : handle.registered) {
      if (own.tier() == tier) list(own);
    }
    for (const Rung& rung : *rungs) list(rung);
    ++tier;
  }
  return all;
}

int force_rung(Handle& handle, const std::string& name, const char* source) {
  std::set<std::string> seen;
  std::string names;
  for (const tierdnnRung_t& rung : all_rungs(handle)) {
    if (rung.name == name) {
      handle.forced_rung = name;
      return rung.tier;
    }
    if (seen.insert(rung.name).second) names += (names.empty() ? "" : ", ") + std::string(rung.name);
  }
  refuse(CUDNN_STATUS_BAD_PARAM, "{} is '{}', but must be one of {}", source, name, names);
}

}  // namespace tierdnn

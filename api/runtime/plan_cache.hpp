/// @file
/// A network makes the same few calls in every step, and asking a whole ladder takes longer than launching a kernel.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "api/include/tierdnn.h"
#include "api/runtime/plan.hpp"

namespace tierdnn {

/// It has a lock because programs expect a size query to be harmless from any thread.
class PlanCache {
 public:
  /// What make_plan() would give.
  std::shared_ptr<const Plan> plan_for(Handle& handle, const AnyProblem& problem, const Request& request);
  void clear();

 private:
  /// The handle's settings that a plan depends on.
  struct Settings {
    int tier;
    tierdnnDevice_t device;
    bool dry_run;
    std::string forced_rung;

    bool operator==(const Settings&) const = default;
  };

  struct Entry {
    Settings settings;
    std::shared_ptr<const Plan> plan;
  };

  std::shared_ptr<const Plan> find(const Settings& settings, const AnyProblem& unbound, const Request& request);
  void insert(Entry entry);

  std::mutex mutex_;
  std::unordered_map<std::size_t, std::vector<Entry>> buckets_;
};

}  // namespace tierdnn

#include "api/runtime/plan_cache.hpp"

#include "api/runtime/handle.hpp"

namespace tierdnn {
namespace {

/// A program whose calls never repeat must neither fill memory nor make a search slow.
constexpr std::size_t most_buckets = 4096, most_in_a_bucket = 16;

/// It need not cover every field, since a plan is taken only if its whole problem is equal.
std::size_t hash_of(const AnyProblem& problem, const Request& request) {
  auto hash = reinterpret_cast<std::size_t>(&problem.operation());
  const auto mix = [&](std::size_t value) { hash = (hash ^ value) * 0x100000001B3; };  // FNV's prime.
  mix(request.workspace_limit);
  mix(request.algorithm.value_or(-1));
  for (const Operand& operand : problem.operands()) {
    const Tensor& tensor = *operand.tensor;
    mix(tensor.type);
    mix(tensor.strides[1]);
    for (const int size : tensor.shape) mix(size);
  }
  return hash;
}

}  // namespace

// [cache]
std::shared_ptr<const Plan> PlanCache::plan_for(Handle& handle, const AnyProblem& problem, const Request& request) {
  const Settings settings{handle.tier(), handle.device_kind(), handle.dry_run, handle.forced_rung};
  std::shared_ptr<const Plan> plan = find(settings, problem.unbound(), request);
  if (plan == nullptr) {
    plan = std::make_shared<Plan>(make_plan(handle, problem, request));
    if (plan->reusable) insert({settings, plan});
  }
  return plan;
}
// [cache]

std::shared_ptr<const Plan> PlanCache::find(const Settings& settings, const AnyProblem& unbound,
                                            const Request& request) {
  const std::scoped_lock lock(mutex_);
  const auto bucket = buckets_.find(hash_of(unbound, request));
  if (bucket == buckets_.end()) return nullptr;
  for (const Entry& entry : bucket->second) {
    if (entry.settings == settings && entry.plan->request == request && entry.plan->problem == unbound)
      return entry.plan;
  }
  return nullptr;
}

void PlanCache::insert(Entry entry) {
  const std::scoped_lock lock(mutex_);
  if (buckets_.size() >= most_buckets) buckets_.clear();
  std::vector<Entry>& bucket = buckets_[hash_of(entry.plan->problem, entry.plan->request)];
  if (bucket.size() >= most_in_a_bucket) bucket.erase(bucket.begin());
  bucket.push_back(std::move(entry));
}

void PlanCache::clear() {
  const std::scoped_lock lock(mutex_);
  buckets_.clear();
}

}  // namespace tierdnn

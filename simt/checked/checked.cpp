#include "simt/checked/checked.hpp"

#include <utility>

#include "simt/checked/checker.hpp"

namespace simt::checked {
namespace {

thread_local const Watch* innermost_watch = nullptr;

}  // namespace

const Watch& current_watch() {
  static const Watch& defaults = *new Watch;  // A program's static destructors may still launch kernels.
  return innermost_watch ? *innermost_watch : defaults;
}

void watch(const Watch& settings, const std::function<void()>& work) {
  struct Restore {
    const Watch* outer;
    ~Restore() { innermost_watch = outer; }
  } const restore{std::exchange(innermost_watch, &settings)};
  work();
}

bool Checker::admit_library_call() {
  Profile* profile = current_watch().profile;
  if (profile) ++profile->library_calls;
  return !profile || !profile->sampled;
}

}  // namespace simt::checked

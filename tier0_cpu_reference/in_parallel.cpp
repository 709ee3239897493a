/// @file
/// Tier 0's one concession to speed. Each sum stays on one thread, so the result does not depend on their number.
#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {

void in_parallel(int I, int J, const std::function<void(int, int)>& body) {
  const std::int64_t count = std::int64_t{I} * J;
  const std::int64_t threads = std::clamp<std::int64_t>(std::thread::hardware_concurrency(), 1, count);
  const auto run_share = [&](std::int64_t share) {
    for (std::int64_t i = count * share / threads; i < count * (share + 1) / threads; ++i) {
      body(static_cast<int>(i / J), static_cast<int>(i % J));
    }
  };
  std::vector<std::future<void>> others;
  for (std::int64_t share = 1; share < threads; ++share) {
    others.push_back(std::async(std::launch::async, run_share, share));
  }
  run_share(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace tierdnn::tier0

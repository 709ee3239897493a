#include "exercises/runner/overflows.hpp"

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "simt/emulator/failure.hpp"
#include "simt/emulator/language.hpp"

namespace lab {

/// The start of what UndefinedBehaviorSanitizer tells its hooks.
struct Site {
  const char* file;
  std::uint32_t line;
};

namespace {

std::array<int, 3> lines;  // For the first block, a middle one, and the last.

Overflows found;

void note(const Site& site, bool is_product) {
  if (!simt::emulator::in_kernel() || !std::string_view(site.file).ends_with(".cu")) return;
  found.latest = static_cast<int>(site.line);
  if (is_product && found.first_product == 0) found.first_product = found.latest;
  const bool is_first = (blockIdx.x | blockIdx.y | blockIdx.z) == 0;
  const bool is_last = blockIdx.x + 1 == gridDim.x && blockIdx.y + 1 == gridDim.y && blockIdx.z + 1 == gridDim.z;
  int& line = lines[is_first ? 0 : is_last ? 2 : 1];
  if (line == 0) line = found.latest;
}

}  // namespace

int take_overflow(const simt::checked::Spread& spread) {
  const auto [first, middle, last] = std::exchange(lines, {});
  if (spread.accesses.empty()) return 0;
  if (first != 0) return first;
  if (middle != 0 && spread.accesses[spread.accesses.size() / 2] > 0) return middle;
  return spread.accesses.back() > 0 ? last : 0;
}

Overflows overflows() { return found; }

void forget_overflows() {
  lines = {};
  found = {};
}

// g++ declares these itself, so they get their names by label.
#define OVERFLOW_HOOK(operation)                                                           \
  void on_##operation(const Site* site) __asm__("__ubsan_handle_" #operation "_overflow"); \
  void on_##operation(const Site* site) { note(*site, std::string_view(#operation) == "mul"); }

OVERFLOW_HOOK(add)
OVERFLOW_HOOK(sub)
OVERFLOW_HOOK(mul)
OVERFLOW_HOOK(negate)
OVERFLOW_HOOK(divrem)

}  // namespace lab

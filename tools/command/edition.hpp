/// @file
/// For commands that have next to nothing to show in the student edition.
#pragma once

#include <algorithm>

#include "tools/common/handle.hpp"

namespace tierdnn::tools {

inline bool is_student_edition(const Handle& handle) {
  return std::ranges::all_of(handle.rungs(), [](const tierdnnRung_t& rung) { return rung.tier == 0; });
}

inline constexpr const char* only_tier_0 =
    "the student edition has tier 0 only, since the kernels of tiers 1 and 2 would answer the labs. "
    "The book shows what this command prints with them. `tierdnn lab profile` counts what your own kernels do";

}  // namespace tierdnn::tools

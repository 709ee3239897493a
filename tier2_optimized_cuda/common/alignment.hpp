/// @file
/// A load of several bytes at once needs an address that is a multiple of their number.
#pragma once

#include <cstdint>

namespace tierdnn::tier2 {

inline bool is_aligned(const void* address, int bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

}  // namespace tierdnn::tier2

// KNOB: this whole file.
#pragma once

#include <cstdlib>
#include <string>

namespace tierdnn::tier2 {
inline int mem_knob(const char* name, int usual) {
  const char* text = std::getenv(name);  // KNOB
  return text ? std::atoi(text) : usual;
}
}  // namespace tierdnn::tier2

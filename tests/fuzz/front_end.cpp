/// @file
/// Any text at all keeps its lines through the front end, and text that is quoted comes through unchanged.
#include <algorithm>
#include <stdexcept>
#include <string>

#include "simt/front_end/refusals.hpp"
#include "simt/front_end/rewrite.hpp"
#include "tests/fuzz/fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace simt::front_end;
  const std::string text(data, data + size);
  if (std::ranges::count(rewrite(text), '\n') != std::ranges::count(text, '\n'))
    throw std::logic_error("lines have moved");
  find_refusal(text);

  for (const auto& [opening, closing] : {std::pair("/*", "*/"), std::pair("R\"end(", ")end\"")}) {
    if (text.find(closing) != std::string::npos) continue;
    const std::string quoted = opening + text + closing + ';';
    if (rewrite(quoted + "k<<<1,1>>>();") != quoted + " SIMT_KERNEL(k)(1,1)();")
      throw std::logic_error("a quotation has leaked");
  }
  return 0;
}

/// @file
/// Any text as a problem line, through the parser and the library's validation to tier 0.
#include <cctype>
#include <cstdlib>

#include "tests/fuzz/fuzz.hpp"
#include "tools/common/bad_input.hpp"
#include "tools/problems/trial.hpp"

using namespace tierdnn::tools;

namespace {

/// A valid problem may take hours. Sizes above 2^30 are let through, since the tools must refuse those at once.
bool may_be_slow(const std::string& text) {
  double product = 1;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i - 1] != '=' && text[i - 1] != ',') continue;
    const auto number = static_cast<double>(std::strtoll(&text[i], nullptr, 10));
    if (number > 1 && number <= 0x1p30) product *= number;
  }
  return product > 1e4;
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Handle handle(0);
  const std::string text(data, data + size);
  try {
    const Line line(text);
    if (!may_be_slow(text) && !line.has("forward_tier")) Trial(text, handle).run();
  } catch (const BadInput&) {
    return 0;
  } catch (const Error& error) {
    if (error.status() != CUDNN_STATUS_BAD_PARAM && error.status() != CUDNN_STATUS_NOT_SUPPORTED) throw;
  }
  return 0;
}

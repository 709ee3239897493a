/// @file
/// How the tools refuse what the user gave them.
#pragma once

#include <stdexcept>

#include <fmt/core.h>

namespace tierdnn::tools {

struct BadInput : std::runtime_error {
  BadInput(fmt::string_view reason, fmt::format_args arguments);
};

template <class... Arguments>
[[noreturn]] void reject(fmt::format_string<Arguments...> reason, const Arguments&... arguments) {
  throw BadInput(reason, fmt::make_format_args(arguments...));
}

}  // namespace tierdnn::tools

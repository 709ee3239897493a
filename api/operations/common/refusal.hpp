/// @file
/// How a call is refused. Inside the library a refusal is an exception, which entry() turns into a status.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>

#include <fmt/core.h>

#include "api/contract/tensor.hpp"
#include "api/include/cudnn.h"

namespace tierdnn {

struct Refusal : std::runtime_error {
  Refusal(cudnnStatus_t status, fmt::string_view reason, fmt::format_args arguments);
  cudnnStatus_t status;
};

template <class... Arguments>
[[noreturn]] void refuse(cudnnStatus_t status, fmt::format_string<Arguments...> reason, const Arguments&... arguments) {
  throw Refusal(status, reason, fmt::make_format_args(arguments...));
}

/// For an argument that is wrong.
template <class... Arguments>
void require(bool condition, fmt::format_string<Arguments...> reason, const Arguments&... arguments) {
  if (!condition) refuse(CUDNN_STATUS_BAD_PARAM, reason, arguments...);
}

/// For an argument that is valid, but that we cannot serve.
template <class... Arguments>
void require_support(bool condition, fmt::format_string<Arguments...> reason, const Arguments&... arguments) {
  if (!condition) refuse(CUDNN_STATUS_NOT_SUPPORTED, reason, arguments...);
}

/// For an enumeration whose values run from 0 to `last`.
void require_enumerator(int value, int last, const char* name);

/// `names` lists the pointers' names, with commas between them.
void require_non_null(std::string_view names, std::initializer_list<const void*> pointers);

/// Refuses the first of its arguments that is null, by name.
#define REQUIRE_NON_NULL(...) tierdnn::require_non_null(#__VA_ARGS__, {__VA_ARGS__})

/// Such as "2x4x7x7".
std::string to_string(const Shape& shape, const char* separator = "x");

}  // namespace tierdnn

template <>
struct fmt::formatter<tierdnn::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static format_context::iterator format(const tierdnn::Shape& shape, format_context& context);
};

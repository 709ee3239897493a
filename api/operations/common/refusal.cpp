#include "api/operations/common/refusal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

fmt::format_context::iterator fmt::formatter<tierdnn::Shape>::format(const tierdnn::Shape& shape,
                                                                     format_context& context) {
  return fmt::format_to(context.out(), "{}", tierdnn::to_string(shape));
}

namespace tierdnn {

Refusal::Refusal(cudnnStatus_t status, fmt::string_view reason, fmt::format_args arguments)
    : std::runtime_error(fmt::vformat(reason, arguments)), status(status) {}

std::string to_string(const Shape& shape, const char* separator) {
  return fmt::format("{}", fmt::join(shape.begin(), shape.end(), separator));
}

void require_enumerator(int value, int last, const char* name) {
  require(value >= 0 && value <= last, "{} is {}, but its values run from 0 to {}", name, value, last);
}

void require_non_null(std::string_view names, std::initializer_list<const void*> pointers) {
  for (const void* pointer : pointers) {
    const std::string_view name = names.substr(0, names.find(','));
    require(pointer != nullptr, "{} is null", name);
    names.remove_prefix(std::min(names.size(), name.size() + 2));
  }
}

}  // namespace tierdnn

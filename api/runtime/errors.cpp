#include "api/runtime/errors.hpp"

#include <array>
#include <cstdio>
#include <new>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/runtime/summary.hpp"

fmt::format_context::iterator fmt::formatter<tierdnn::Shape>::format(const tierdnn::Shape& shape,
                                                                     format_context& context) {
  return fmt::format_to(context.out(), "{}", tierdnn::to_string(shape));
}

namespace tierdnn {
namespace {

/// A plain array: recording must work when memory has run out, and after thread-local destructors have run.
thread_local std::array<char, 4096> last_error;

}  // namespace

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

cudnnStatus_t record_failure(const char* function) noexcept {
  const auto record = [&](cudnnStatus_t status, const char* reason) {
    std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, reason);
    Summary::note("refused", last_error.data());
    return status;
  };
  try {
    throw;
  } catch (const Refusal& refusal) {
    return record(refusal.status, refusal.what());
  } catch (const std::bad_alloc&) {
    return record(CUDNN_STATUS_ALLOC_FAILED, "out of memory");
  } catch (const std::exception& failure) {
    return record(CUDNN_STATUS_EXECUTION_FAILED, failure.what());
  } catch (...) {
    return record(CUDNN_STATUS_INTERNAL_ERROR, "an unknown exception");
  }
}

}  // namespace tierdnn

void cudnnGetLastErrorString(char* message, size_t size) {
  if (message == nullptr || size == 0) return;
  std::snprintf(message, size, "%s", tierdnn::last_error.data());
  tierdnn::last_error[0] = '\0';
}

#include "api/runtime/errors.hpp"

#include <array>
#include <cstdio>
#include <new>

#include "api/runtime/summary.hpp"

namespace tierdnn {
namespace {

/// A plain array: recording must work when memory has run out, and after thread-local destructors have run.
thread_local std::array<char, 4096> last_error;

}  // namespace

cudnnStatus_t record_failure(const char* function) noexcept {
  const auto record = [&](cudnnStatus_t status, const char* reason, bool is_remarkable = true) {
    std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, reason);
    if (is_remarkable) Summary::note("refused", last_error.data());
    return status;
  };
  try {
    throw;
  } catch (const ExpectedRefusal& refusal) {
    return record(refusal.status, refusal.what(), false);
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

/// @file
/// How a failure reaches the caller: as a status, and a message that its thread keeps.
#pragma once

#include "api/operations/common/refusal.hpp"

namespace tierdnn {

/// For a call that clients make on the off chance. It is not listed among the things that went wrong in a run.
struct ExpectedRefusal : Refusal {
  ExpectedRefusal(cudnnStatus_t status, const char* reason) : Refusal(status, reason, {}) {}
};

/// Keeps the exception that is being handled as this thread's last error, and returns its status.
cudnnStatus_t record_failure(const char* function) noexcept;

/// The body of every C function, so that no exception reaches the caller.
template <class Body>
cudnnStatus_t entry(const Body& body, const char* function = __builtin_FUNCTION()) noexcept {
  try {
    body();
    return CUDNN_STATUS_SUCCESS;
  } catch (...) {
    return record_failure(function);
  }
}

}  // namespace tierdnn

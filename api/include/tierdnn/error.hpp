/// @file
/// Statuses as exceptions.
#pragma once

#include <array>
#include <stdexcept>
#include <string>

#include "../tierdnn.h"

// The inline namespace keeps these names apart from those of a later, incompatible release.
namespace tierdnn {
inline namespace v0 {

/// A call that did not succeed. `what()` names the argument, what it held and what was expected.
class Error : public std::runtime_error {
 public:
  /// The reason becomes `what()`.
  Error(cudnnStatus_t status, const std::string& reason) : std::runtime_error(reason), status_(status) {}
  /// What the C interface returned.
  cudnnStatus_t status() const noexcept { return status_; }

 private:
  cudnnStatus_t status_;
};

/// Throws unless a call of the C interface has succeeded.
inline void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 4096> reason{};
  cudnnGetLastErrorString(reason.data(), reason.size());
  throw Error(status, reason[0] != '\0' ? reason.data() : cudnnGetErrorString(status));
}

/// @cond
namespace detail {
[[noreturn]] inline void refuse(const std::string& reason) { throw Error(CUDNN_STATUS_BAD_PARAM, reason); }
}  // namespace detail
/// @endcond

}  // namespace v0
}  // namespace tierdnn

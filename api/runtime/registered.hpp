/// @file
/// A rung that the program has supplied, through tierdnnRegisterRung().
#pragma once

#include <string>

#include "api/contract/rung.hpp"
#include "api/include/tierdnn/rungs.h"
#include "api/operations/common/any_problem.hpp"

namespace tierdnn {

/// An ordinary rung, whose two functions hand the problem to the program's callbacks. It owns its strings.
class RegisteredRung : public Rung {
 public:
  /// Only a registered rung stands in for whichever algorithm a call names.
  static constexpr int any_algorithm = -1;

  RegisteredRung(const Operation& served, const tierdnnRung_t& about, tierdnnRungCallback_t declines,
                 tierdnnRungCallback_t work, void* user);
  RegisteredRung(const RegisteredRung&) = delete;
  RegisteredRung& operator=(const RegisteredRung&) = delete;

  int tier() const { return tier_; }

 private:
  std::string name_, idea_;
  int tier_;
};

inline bool is_registered(const Rung& rung) { return rung.info.algorithm == RegisteredRung::any_algorithm; }

}  // namespace tierdnn

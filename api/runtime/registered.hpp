/// @file
/// A rung that the program has supplied, through tierdnnRegisterRung().
#pragma once

#include <string>

#include "api/contract/rung.hpp"
#include "api/include/tierdnn/rungs.h"
#include "api/runtime/call.hpp"

namespace tierdnn {

class RegisteredRung {
 public:
  RegisteredRung(const tierdnnRung_t& about, tierdnnRungCallback_t declines, tierdnnRungCallback_t run, void* user);
  RegisteredRung(const RegisteredRung&) = delete;
  RegisteredRung& operator=(const RegisteredRung&) = delete;

  tierdnnRung_t about() const { return {operation_.c_str(), name_.c_str(), tier_, idea_.c_str()}; }
  /// Stands for it in a Choice. Only the names in it are of use, since the callbacks need the whole call.
  const Rung& record() const { return record_; }

  const char* reason_to_decline(const Call& call, simt::Stream stream) const;
  void run(const Call& call, simt::Stream stream) const;

 private:
  const char* call_back(tierdnnRungCallback_t callback, const Call& call, simt::Stream stream) const;

  std::string operation_, name_, idea_;
  int tier_;
  Rung record_;
  tierdnnRungCallback_t declines_, run_;
  void* user_;
};

}  // namespace tierdnn

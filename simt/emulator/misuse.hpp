/// @file
/// For an instruction that is used against its rules, where a GPU would trap or leave the result undefined.
#pragma once

#include <string>

#include "simt/emulator/failure.hpp"
#include "simt/emulator/observer.hpp"

namespace simt::emulator {

/// Fails the launch. The caller holds an Intrinsic, from which the checks take the line.
[[noreturn]] inline void misuse(const std::string& what) {
  if (observer) observer->misuse(what);
  fail({Failure::misuse, what + ", in thread " + text_of(threadIdx) + " of block " + text_of(blockIdx)});
}

}  // namespace simt::emulator

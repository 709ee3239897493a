/// @file
/// How a runtime call fails. Inside the runtime an error is thrown, and call() turns it into CUDA's code.
#pragma once

#include <functional>
#include <string>

#include "simt/cuda/include/cuda_runtime_api.h"
#include "simt/cuda/runtime/reports.hpp"

namespace simt::cuda {

struct Error {
  cudaError_t code;
};

/// For as long as it lives, no other host thread is in the runtime.
class Entry {
 public:
  Entry();
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry();

  /// Whether this host thread has one. Its accesses are then the runtime's, and not the program's.
  static bool is_open();
};

/// The frame of every runtime function.
cudaError_t call(const std::function<void()>& body);

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw Error{code};
}

/// What an output parameter points to.
template <class T>
T& output(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Fails the call, for a reason that is a mistake even if the program looks at the code.
[[noreturn]] void refuse(cudaError_t code, const std::string& mistake);

/// A kernel has crashed. As on a GPU, the host learns of it when it next waits, and from then on every call fails.
void crash(cudaError_t code);
bool has_crashed();
void notice_crash();
void forget_crash();

/// The failure is reported at the program's end, unless a call has returned `code` to the program by then.
void expect_check(cudaError_t code, const std::string& failure, Place place);
void report_unchecked_failure();

}  // namespace simt::cuda

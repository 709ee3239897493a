/// @file
/// Any library with cuDNN's interface, called by name, so that one problem can run on ours and on NVIDIA's.
#pragma once

#include <optional>

#include "tools/common/handle.hpp"

namespace tierdnn::tools {

class Library {
 public:
  /// TierDNN, through the given handle.
  explicit Library(const Handle& handle);
  /// NVIDIA's cuDNN 9 with a handle of its own, if it is installed.
  static std::optional<Library> nvidia(const char* file = "libcudnn.so.9");

  bool is_tierdnn() const { return own_handle_ == nullptr; }
  cudnnHandle_t handle() const { return handle_; }
  std::size_t version() const { return find<decltype(cudnnGetVersion)>("cudnnGetVersion")(); }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }
  /// Throws a Error unless the status is success.
  void check(cudnnStatus_t status) const;

 private:
  Library() = default;
  void* symbol(const char* name) const;

  void* object_ = nullptr;
  cudnnHandle_t handle_ = nullptr;
  std::shared_ptr<cudnnContext> own_handle_;
};

}  // namespace tierdnn::tools

/// `CALL(library, cudnnAddTensor, ...)` is that library's cudnnAddTensor(...), checked.
#define CALL(library, function, ...) (library).check((library).find<decltype(function)>(#function)(__VA_ARGS__))

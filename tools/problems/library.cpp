#include "tools/problems/library.hpp"

#include <dlfcn.h>

namespace tierdnn::tools {

Library::Library(const Handle& handle) : object_(RTLD_DEFAULT), handle_(handle) {}

std::optional<Library> Library::nvidia(const char* file) {
  Library library;
  library.object_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  const bool is_ours_by_another_name =
      library.object_ != nullptr && dlsym(library.object_, "tierdnnSetTier") != nullptr;
  if (library.object_ == nullptr || is_ours_by_another_name) return std::nullopt;
  CALL(library, cudnnCreate, &library.handle_);
  library.own_handle_.reset(library.handle_, library.find<decltype(cudnnDestroy)>("cudnnDestroy"));
  return library;
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(object_, name);
  if (address == nullptr) throw Error(CUDNN_STATUS_NOT_SUPPORTED, std::string("it has no ") + name);
  return address;
}

void Library::check(cudnnStatus_t status) const {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 4096> reason{};
  find<decltype(cudnnGetLastErrorString)>("cudnnGetLastErrorString")(reason.data(), reason.size());
  throw Error(status, reason[0] != '\0' ? reason.data() : cudnnGetErrorString(status));
}

}  // namespace tierdnn::tools

/// @file
/// The handles that a library has given out, so that one which was never made, or is gone, is refused and not followed.
#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace simt::cuda {

template <class Object>
class Handles {
 public:
  static Object* create() {
    const std::scoped_lock lock(mutex_);
    auto object = std::make_unique<Object>();
    Object* handle = object.get();
    live()[handle] = std::move(object);
    return handle;
  }

  static bool destroy(const Object* handle) {
    const std::scoped_lock lock(mutex_);
    return live().erase(handle) > 0;
  }

  static bool contains(const Object* handle) {
    const std::scoped_lock lock(mutex_);
    return live().contains(handle);
  }

 private:
  /// Never destroyed, since a program's static destructors may still use their handles.
  static auto& live() {
    static auto& all = *new std::map<const Object*, std::unique_ptr<Object>>;
    return all;
  }

  static inline std::mutex mutex_;
};

}  // namespace simt::cuda

/// @file
/// Owners for TierDNN's handle and memory, and its statuses as exceptions.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <tierdnn.h>

namespace tierdnn::tools {

/// A call that did not succeed. The message is the library's own.
struct Failure : std::runtime_error {
  Failure(cudnnStatus_t status, const std::string& message) : std::runtime_error(message), status(status) {}
  cudnnStatus_t status;
};

void check(cudnnStatus_t status, decltype(&cudnnGetLastErrorString) last_error = cudnnGetLastErrorString);

/// Any object of the C interface, which converts to its raw pointer.
template <class Object>
class Owned {
 public:
  Owned(cudnnStatus_t (*create)(Object**), cudnnStatus_t (*destroy)(Object*)) : object_(nullptr, destroy) {
    Object* object = nullptr;
    check(create(&object));
    object_.reset(object);
  }

  operator Object*() const { return object_.get(); }

 private:
  std::unique_ptr<Object, cudnnStatus_t (*)(Object*)> object_;
};

class Handle : public Owned<cudnnContext> {
 public:
  Handle() : Owned(cudnnCreate, cudnnDestroy) {}

  int tier() const;
  bool uses_gpu() const;  ///< On tiers 1 and 2.
  std::string device_name() const;
  /// "CPU", "GPU" or "emulated": the label that goes beside every time.
  std::string place_of(int tier) const;
  std::vector<tierdnnRung_t> rungs() const;
  std::string last_rung() const;

  /// The typical time of `work`, which may throw.
  double time(const std::function<void()>& work) const;
};

/// What to say under a table that has an emulated time in it.
extern const char* const emulation_caveat;

/// Memory where the handle's tier computed when it was made. The handle must outlive it.
class Memory {
 public:
  Memory(cudnnHandle_t handle, std::size_t bytes);

  void* data() const { return data_.get(); }
  std::size_t bytes() const { return bytes_; }
  void upload(const void* from) const;
  void download(void* to) const;

 private:
  cudnnHandle_t handle_;
  std::size_t bytes_;
  std::shared_ptr<void> data_;
};

}  // namespace tierdnn::tools

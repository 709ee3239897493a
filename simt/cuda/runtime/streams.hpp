/// @file
/// Streams. Their work is done at once unless it is being captured, and their clocks say what a GPU would promise.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "simt/cuda/runtime/errors.hpp"
#include "simt/cuda/runtime/pending.hpp"

namespace simt::cuda {

struct Work {
  std::string name;
  std::function<void(const Task&)> run;
  Place place = calling_place();
};

/// What several streams may be recording together.
struct Capture {
  std::vector<Work> work;  ///< The order of the calls satisfies every dependency.
  cudaStream_t origin;
  bool allows_allocation;
  bool is_spoilt = false, has_ended = false;
};

/// The streams, events or graphs that exist, so that a bad handle gives an error and no crash.
template <class Object>
std::set<Object*>& living() {
  static auto& objects = *new std::set<Object*>;
  return objects;
}

template <class Object>
Object* create(Object object) {
  return *living<Object>().insert(new Object(std::move(object))).first;
}

template <class Object>
Object& look_up(Object* handle) {
  require(living<Object>().contains(handle), cudaErrorInvalidResourceHandle);
  return *handle;
}

template <class Object>
void destroy(Object* handle) {
  look_up(handle);
  living<Object>().erase(handle);
  delete handle;
}

}  // namespace simt::cuda

struct CUstream_st {
  std::size_t number;
  bool is_blocking;  ///< Whether it and the default stream wait for each other.
  simt::cuda::Clock clock;
  std::shared_ptr<simt::cuda::Capture> capture;
  bool serves_cudnn = false;
};

namespace simt::cuda {

/// Also knows the default streams.
CUstream_st& stream_of(cudaStream_t handle);
bool is_default(const CUstream_st& stream);

/// Takes the stream's next turn, after all that this has to wait for.
Ticket take_turn(CUstream_st& stream);
void enqueue(cudaStream_t handle, Work work);

void wait_for(const Clock& clock);
void wait_for_stream(cudaStream_t handle);
void wait_for_device();

/// Fails the call and spoils the capture.
[[noreturn]] void spoil(Capture& capture, cudaError_t code, const std::string& mistake);
[[noreturn]] inline void refuse_to_capture_cudnn() {
  report_and_stop("the emulator cannot capture a stream that a cuDNN handle uses");
}
/// For calls that allocate or free.
void forbid_during_capture(const std::string& name);

}  // namespace simt::cuda

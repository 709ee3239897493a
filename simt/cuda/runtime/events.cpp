/// @file
/// An event is a copy of its stream's clock, and the time at which the emulator got there.
#include <chrono>
#include <utility>

#include "simt/cuda/runtime/streams.hpp"

using namespace simt::cuda;

struct CUevent_st {
  bool is_timed;
  bool is_recorded = false;
  Clock clock;
  std::chrono::steady_clock::time_point time;
  std::shared_ptr<Capture> capture;  // If it was last recorded in one.
};

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call([&] { output(event) = create(CUevent_st{.is_timed = (flags & cudaEventDisableTiming) == 0}); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&] { destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&] {
    CUstream_st& queue = stream_of(stream);
    look_up(event).capture = queue.capture;
    if (queue.capture) return;
    take_turn(queue);
    *event = {event->is_timed, true, queue.clock, std::chrono::steady_clock::now()};
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] {
    require(look_up(event).capture == nullptr || event->capture->has_ended, cudaErrorCapturedEvent);
    wait_for(event->clock);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return call([&] {
    CUstream_st& queue = stream_of(stream);
    queue.clock.join(look_up(event).clock);
    if (event->capture && !event->capture->has_ended) queue.capture = event->capture;  // This is how a capture forks.
    if (queue.capture && queue.serves_cudnn) refuse_to_capture_cudnn();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return call([&] {
    for (cudaEvent_t event : {start, stop})
      require(look_up(event).is_recorded && event->is_timed, cudaErrorInvalidResourceHandle);
    output(milliseconds) = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
    static bool has_said = false;
    if (!std::exchange(has_said, true)) remark("note: event times are emulated. They say nothing about a GPU's speed");
  });
}

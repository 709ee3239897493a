/// @file
/// A graph is the list of work that was captured, and launching it does that work in order.
#include "simt/cuda/runtime/streams.hpp"

using namespace simt::cuda;

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUgraphExec_st {
  std::vector<Work> work;
};

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call([&] {
    CUstream_st& queue = stream_of(stream);
    if (is_default(queue)) refuse(cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured");
    if (queue.serves_cudnn) refuse_to_capture_cudnn();
    require(queue.capture == nullptr, cudaErrorIllegalState);
    queue.capture = std::make_shared<Capture>(Capture{{}, &queue, mode == cudaStreamCaptureModeRelaxed});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call([&] {
    output(graph) = nullptr;
    const std::shared_ptr<Capture> capture = stream_of(stream).capture;
    require(capture != nullptr, cudaErrorIllegalState);
    require(capture->origin == &stream_of(stream), cudaErrorStreamCaptureUnmatched);
    capture->has_ended = true;
    for (CUstream_st* member : living<CUstream_st>()) {
      if (member->capture == capture) member->capture = nullptr;
    }
    require(!capture->is_spoilt, cudaErrorStreamCaptureInvalidated);
    *graph = create(CUgraph_st{std::move(capture->work)});
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call([&] {
    const Capture* capture = stream_of(stream).capture.get();
    output(status) = cudaStreamCaptureStatusNone;
    if (capture) *status = capture->is_spoilt ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return call([&] {
    std::vector<Work>& work = look_up(graph).work;
    output(count) = nodes ? std::min(output(count), work.size()) : work.size();
    for (size_t i = 0; nodes && i < *count; ++i) nodes[i] = reinterpret_cast<cudaGraphNode_t>(&work[i]);
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  return call([&] { output(executable) = create(CUgraphExec_st{look_up(graph).work}); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call([&] {
    for (const Work& work : look_up(executable).work) enqueue(stream, work);
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return call([&] { destroy(executable); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&] { destroy(graph); });
}

/// @file
/// A graph is the list of work that was captured, and launching it does that work in order.
#include <cstring>

#include "simt/cuda/runtime/library.hpp"
#include "simt/cuda/runtime/streams.hpp"

using namespace simt::cuda;

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUgraphExec_st {
  std::vector<Work> work;
};

namespace {

/// A node is whatever `queue_work` puts into a stream.
cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph,
                     const std::function<cudaError_t(cudaStream_t)>& queue_work) {
  return call([&] {
    std::vector<Work>& work = look_up(graph).work;
    output(node) = reinterpret_cast<cudaGraphNode_t>(graph);  // Nothing looks into a node.
    const auto capture = std::make_shared<Capture>(Capture{.allows_allocation = true});
    cudaStream_t stream = create(CUstream_st{.capture = capture});
    const cudaError_t error = queue_work(stream);
    destroy(stream);
    require(error == cudaSuccess, error);
    work.insert(work.end(), capture->work.begin(), capture->work.end());
  });
}

}  // namespace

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

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  return call([&] { output(graph) = create(CUgraph_st()); });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return call([&] { output(clone) = create(look_up(graph)); });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t) {
  return add_node(node, graph, [](cudaStream_t) { return cudaSuccess; });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t,
                                   const cudaKernelNodeParams* launch) {
  return add_node(node, graph, [&](cudaStream_t stream) {
    return cudaLaunchKernel(launch->func, launch->gridDim, launch->blockDim, launch->kernelParams,
                            launch->sharedMemBytes, stream);
  });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t,
                                   const cudaMemcpy3DParms* copy) {
  return add_node(node, graph, [&](cudaStream_t stream) { return cudaMemcpy3DAsync(copy, stream); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  return add_node(node, graph, [&](cudaStream_t stream) { return cudaMemcpyAsync(to, from, bytes, kind, stream); });
}

/// Unlike cudaMemset, it may repeat a value of two or four bytes.
cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t,
                                   const cudaMemsetParams* fill) {
  const auto work = [fill = *fill] {
    for (size_t row = 0; row < fill.height; ++row) {
      for (size_t i = 0; i < fill.width; ++i)
        std::memcpy(static_cast<char*>(fill.dst) + row * fill.pitch + i * fill.elementSize, &fill.value,
                    fill.elementSize);
    }
  };
  return add_node(node, graph, [&](cudaStream_t stream) {
    if (fill->elementSize > sizeof(fill->value) || fill->height == 0) return cudaErrorInvalidValue;
    const size_t bytes = (fill->height - 1) * fill->pitch + fill->width * fill->elementSize;
    return enqueue_library_call("a memset node", stream, {{"dst", fill->dst, bytes, true}}, work);
  });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t,
                                 const cudaHostNodeParams* function) {
  return add_node(node, graph,
                  [&](cudaStream_t stream) { return cudaLaunchHostFunc(stream, function->fn, function->userData); });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t,
                                       cudaGraph_t child) {
  return add_node(node, graph,
                  [&](cudaStream_t stream) { return call([&] { stream->capture->work = look_up(child).work; }); });
}

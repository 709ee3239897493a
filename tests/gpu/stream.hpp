/// @file
/// A stream, and the graphs that are captured on it.
#pragma once

#include <cuda_runtime_api.h>

#include "tests/support.hpp"

namespace tierdnn::tests {

using Graph = std::shared_ptr<CUgraph_st>;

class Stream {
 public:
  explicit Stream(const Handle& handle) {
    REQUIRE(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking) == cudaSuccess);
    check(cudnnSetStream(handle, stream_));
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  operator cudaStream_t() const { return stream_; }

  /// Records `calls` as a graph, which runs nothing.
  Graph capture(const std::function<void()>& calls) const {
    cudaGraph_t graph{};
    REQUIRE(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal) == cudaSuccess);
    CHECK_NOTHROW(calls());
    REQUIRE(cudaStreamEndCapture(stream_, &graph) == cudaSuccess);
    return {graph, cudaGraphDestroy};
  }

  void replay(const Graph& graph) const {
    cudaGraphExec_t ready{};
    REQUIRE(cudaGraphInstantiate(&ready, graph.get(), 0) == cudaSuccess);
    REQUIRE(cudaGraphLaunch(ready, stream_) == cudaSuccess);
    REQUIRE(cudaStreamSynchronize(stream_) == cudaSuccess);
    cudaGraphExecDestroy(ready);
  }

 private:
  cudaStream_t stream_{};
};

}  // namespace tierdnn::tests

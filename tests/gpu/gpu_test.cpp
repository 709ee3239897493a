/// @file
/// What only a GPU can show: staging, streams and graphs.
#include <cuda_runtime_api.h>

#include "tests/support.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

namespace {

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

  /// Records `calls` as a graph, which runs nothing, and then runs the graph.
  void capture_and_replay(const std::function<void()>& calls, int replays = 1) const {
    cudaGraph_t graph{};
    cudaGraphExec_t ready{};
    REQUIRE(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal) == cudaSuccess);
    calls();
    REQUIRE(cudaStreamEndCapture(stream_, &graph) == cudaSuccess);
    REQUIRE(cudaGraphInstantiate(&ready, graph, 0) == cudaSuccess);
    for (int i = 0; i < replays; ++i) REQUIRE(cudaGraphLaunch(ready, stream_) == cudaSuccess);
    REQUIRE(cudaStreamSynchronize(stream_) == cudaSuccess);
    cudaGraphExecDestroy(ready);
    cudaGraphDestroy(graph);
  }

 private:
  cudaStream_t stream_{};
};

}  // namespace

TEST_CASE("with a GPU, the default is tier 2 on it") {
  const Variable unset("TIERDNN_DEVICE", "");
  const Handle handle;
  CHECK(handle.tier() == 2);
  CHECK(handle.uses_gpu());
}

TEST_CASE("any tier takes any pointer, and writes only the output's own cells") {
  const OnTier host(0), gpu(2), emulator(1);
  check(tierdnnSetDevice(emulator, TIERDNN_DEVICE_EMULATOR));
  const char* const pattern =
      "{conv_backward_filter k=3 r=2,2|conv_forward k=3 r=2,2|activation mode=tanh in_place=1 backward=1} x=2,3,4,5 "
      "beta=2 "
      "{layout=nchw|layout=chwn|layout=gaps|layout=shifted type=double|x.strides=200,50,12,2}";
  for (const std::string& problem : expand(pattern)) {
    INFO(problem);
    const Results expected = Trial(problem, host).run();
    for (const auto& [memory, computer] : {std::pair{&host, &gpu}, {&gpu, &host}, {&gpu, &emulator}}) {
      const Trial trial(problem, *memory, Library(*computer));
      for (const auto& [name, values] : trial.run())
        CHECK(difference(values, expected.at(name)).error <= trial.tolerance());
    }
  }
}

TEST_CASE("tier 0 waits for what the stream has queued") {
  const OnTier handle(1);
  const Stream stream(handle);
  Trial slow("conv_backward_bias x=64,1,128,128", handle);
  slow.buffer("dy").write(Values(1 << 20, 1));
  slow.work().ways[0]();

  check(tierdnnSetTier(handle, 0));
  const TensorDescriptor scalar({1});
  const float one = 1, zero = 0;
  float result = 0;
  check(cudnnAddTensor(handle, &one, scalar, slow.buffer("db").data(), &zero, scalar, &result));
  CHECK(result == 1 << 20);
  cudaStream_t kept = nullptr;
  check(cudnnGetStream(handle, &kept));
  CHECK(kept == stream);
}

TEST_CASE("a graph can capture a handle's first call, on every rung") {
  const std::string problem = "conv_forward x=2,8,9,9 k=8 r=3,3 data=whole";
  const OnTier reference(0);
  const Values expected = Trial(problem, reference).run().at("y");
  for (const tierdnnRung_t& rung : reference.rungs()) {
    if (rung.tier == 0 || rung.operation != std::string("conv_forward")) continue;
    const OnTier handle(rung.tier);
    check(tierdnnSetRung(handle, rung.name));
    const Stream stream(handle);
    Trial trial(problem, handle);
    stream.capture_and_replay(trial.work().ways[0]);
    CHECK(trial.buffer("y").read() == expected);
  }
}

TEST_CASE("each replay of a graph draws a new dropout mask") {
  const std::string problem = "dropout x=2,8,9,9 rate=0.5";
  const OnTier reference(0);
  const Trial series(problem, reference);
  series.run();
  const Values second = series.run().at("y");
  for (const int tier : {1, 2}) {
    const OnTier handle(tier);
    const Stream stream(handle);
    Trial trial(problem, handle);
    stream.capture_and_replay(trial.work().ways[0], 2);
    CHECK(trial.buffer("y").read() == second);
  }
}

TEST_CASE("staging is refused during capture, and the capture survives") {
  const OnTier handle(1);
  const Stream stream(handle);
  const TensorDescriptor scalar({1});
  float one = 1, value = 5;
  stream.capture_and_replay([&] {
    check_refused(cudnnAddTensor(handle, &one, scalar, &one, &one, scalar, &value),
                  "a call with a host pointer cannot be captured", CUDNN_STATUS_NOT_SUPPORTED);
  });
  CHECK(value == 5);
}

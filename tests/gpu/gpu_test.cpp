/// @file
/// What only a GPU can show: staging, streams and graphs.
#include <bit>

#include "tests/gpu/stream.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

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

TEST_CASE("concatenated CTC targets cross the bus whole, though no argument gives their size") {
  const OnTier host(0), gpu(2);
  const std::string problem = "ctc x=30,5,7 longest=9 shortest=20";
  const Results expected = Trial(problem, host).run();
  for (const auto& [memory, computer] : {std::pair{&host, &gpu}, {&gpu, &host}}) {
    const Trial trial(problem, *memory, Library(*computer));
    for (const auto& [name, values] : trial.run())
      CHECK(difference(values, expected.at(name)).error <= trial.tolerance());
  }
}

TEST_CASE("a captured CTC loss reads its lengths when it is replayed") {
  const OnTier handle(2), host(0);
  const Stream stream(handle);
  const std::string problem = "ctc x=30,3,7 longest=9";
  Trial trial(problem, handle), reference(problem, host);
  const Graph graph = stream.capture(trial.work().ways[0]);
  for (Trial* each : {&trial, &reference}) {
    each->buffer("label_lengths").write({2, 0, 8});
    each->buffer("input_lengths").write({5, 30, 22});
  }
  stream.replay(graph);
  for (const auto& [name, values] : reference.run())
    CHECK(difference(trial.buffer(name).read(), values).error <= trial.tolerance());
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

// Work that strays from the stream, be it only a memset, runs before the graph does and is missing from it.
TEST_CASE("a graph captures all the work of a handle's first call, on every rung") {
  const OnTier plain(0);
  std::map<std::string, int> times_seen;
  for (const std::string& problem : problem_table()) {
    const std::string operation = Trial(problem, plain).work().operation;
    for (const tierdnnRung_t& rung : plain.rungs()) {
      const std::string decliners = problem.substr(std::min(problem.find('|'), problem.size())) + ' ';
      if (rung.tier == 0 || rung.operation != operation) continue;
      if (decliners.find(' ' + std::string(rung.name) + ' ') != std::string::npos) continue;
      // fft cannot plan a new shape during a capture, so another rung stands in, and the two do not agree exactly.
      if (rung.name == std::string("fft") && problem.find("slack=0") != std::string::npos) continue;
      if (!std::has_single_bit(static_cast<unsigned>(++times_seen[operation + rung.name]))) continue;
      INFO(problem, " on ", std::string(rung.name));

      const OnTier handle(rung.tier);
      handle.set_rung(rung.name);
      const Stream stream(handle);
      Trial trial(problem, handle), untouched(problem, handle);
      const Graph graph = stream.capture(trial.work().ways[0]);
      REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
      const Results expected = Trial(problem, handle).run();
      for (const auto& [name, values] : expected) {
        CHECK(difference(trial.buffer(name).read(), untouched.buffer(name).read()).error == 0);
      }
      stream.replay(graph);
      for (const auto& [name, values] : expected) {
        CHECK(difference(trial.buffer(name).read(), values).error <= trial.tolerance());
      }
    }
  }
}

TEST_CASE("staging is refused during capture, and the capture survives") {
  const OnTier handle(1);
  const Stream stream(handle);
  const TensorDescriptor scalar({1});
  float one = 1, value = 5;
  stream.replay(stream.capture([&] {
    void* memory = nullptr;
    check_refused(tierdnnMalloc(handle, &memory, 1), "allocating cannot be captured", CUDNN_STATUS_NOT_SUPPORTED);
    check_refused(cudnnAddTensor(handle, &one, scalar, &one, &one, scalar, &value),
                  "a call with a pageable host pointer cannot be captured", CUDNN_STATUS_NOT_SUPPORTED);
  }));
  CHECK(value == 5);
}

TEST_CASE("a capture takes pinned memory, and memory that the graph itself allocates") {
  const OnTier handle(2);
  const Stream stream(handle);
  const TensorDescriptor scalar({1});
  const float zero = 0, two = 2;
  float* pinned = nullptr;
  REQUIRE(cudaMallocHost(reinterpret_cast<void**>(&pinned), sizeof(float)) == cudaSuccess);
  *pinned = 5;
  const Graph graph = stream.capture([&] {
    void* between = nullptr;
    REQUIRE(cudaMallocAsync(&between, sizeof(float), stream) == cudaSuccess);
    check(cudnnAddTensor(handle, &two, scalar, pinned, &zero, scalar, between));
    check(cudnnAddTensor(handle, &two, scalar, between, &zero, scalar, pinned));
    REQUIRE(cudaFreeAsync(between, stream) == cudaSuccess);
  });
  CHECK(*pinned == 5);
  stream.replay(graph);
  CHECK(*pinned == 20);
  cudaFreeHost(pinned);
}

/// @file
/// One handle's calls, in flight together on many streams and in many graphs, give what they give in turn.
#include <chrono>
#include <deque>
#include <mutex>
#include <thread>

#include "tests/gpu/stream.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

namespace {

/// A problem for each user of scratch memory, cuBLAS's workspace and cuFFT's work area, and the tensor to vary.
const std::vector<std::pair<std::string, std::string>> users_of_scratch{
    {"conv_forward x=1,2048,7,7 k=128 r=1,1 math=default algo=2", "x"},
    {"conv_backward_filter x=4,16,8,16,16 k=16 r=3,3,3 pad=1,1,1", "x"},
    {"conv_forward x=2,4,1,20000 k=4 r=1,1025 pad=0,512 algo=4", "x"},
    {"conv_forward x=4,64,14,14 k=64 r=3,3 pad=1,1 algo=7", "x"},
    {"rnn cell=lstm lengths=8,8,8,8,8,8,8,8 inputs=512 hidden=512", "x"},
    {"rnn cell=gru lengths=9,9,9,9 inputs=64 hidden=256 type=half", "x"},
    {"attention q=1,8,1,128 keys=2000 key_heads=2 type=bf16", "q"},
    {"attention q=2,4,300,64 causal=top_left type=half dropout=0.1", "q"},
    {"attention q=2,4,300,64 causal=top_left type=half deterministic=1 backward=1", "dy"},
    {"attention q=2,4,300,64 keys=128 math=default backward=1", "dy"},
    {"attention q=2,4,100,64 bias=1,4,100,100 dbias=1 backward=1", "dy"},
    {"batch_norm x=16,3,64,64 step=backward", "dy"},
    {"batch_norm x=8,32,28,28 step=train layout=nhwc", "x"},
    {"layer_norm x=300,256 backward=1", "dy"},
    {"layer_norm x=4,9000 backward=1", "dy"},
    {"layer_norm x=4,9001 backward=1", "dy"},
    {"layer_norm x=4,20000", "x"},
    {"ctc x=40,4,9 longest=12 shortest=30", "x"},
    {"ctc x=40,4,9 longest=12 padded=1", "x"},
    {"reduce x=1,1,1000,1000 to=1,1,1,1 op=add", "a"},
    {"pooling x=8,16,56,56 mode=max r=3,3 pad=1,1 stride=2,2 backward=1", "x"},
    {"pooling x=4,8,64,64 mode=max r=64,64 backward=1", "x"},
    {"divisive_norm x=4,8,40,40 n=3 a=0.5 backward=1", "dy"},
    {"sampler x=4,8,40,40 to=50,50 backward=1", "dy"},
    {"resize x=4,8,40,40 to=70,50", "x"}};

/// Matmul's rungs that have a second kernel or clusters, and the epilogue that goes through scratch memory.
const std::vector<std::pair<const char*, const char*>> matmuls{
    {"cublas", "matmul m=200 n=264 k=520 type=half then=bias,tanh"},
    {"mma_sync", "matmul m=200 n=264 k=520 type=half then=bias,mul"},
    {"split_k", "matmul m=64 n=72 k=8200"},
    {"tma_store", "matmul m=520 n=1001 k=203 type=bf16 then=bias"},
    {"multicast", "matmul m=256 n=264 k=8200 transpose=a type=bf16"},
    {"ping_pong", "matmul m=2100 n=2056 k=72 transpose=b type=bf16 then=bias,gelu_tanh,add"},
    {"few_rows", "matmul m=4 n=520 k=8200 transpose=b type=half then=add"}};

/// The same problem on several sets of tensors.
class Jobs {
 public:
  Jobs(const Handle& handle, const std::string& problem, const std::string& input, int count) {
    for (int i = 0; i < count; ++i) {
      Trial& trial = trials_.emplace_back(problem, handle);
      Buffer& varied = trial.buffer(input);
      varied.write(seeded_values(std::to_string(i), count_of(varied.arrangement().dims), "normal"));
      Results& before = before_.emplace_back(Trial(problem, handle).run());
      for (auto& [name, values] : before) values = trial.buffer(name).read();
      expected_.push_back(trial.run());
    }
  }

  const std::function<void()>& call(int i) const { return trials_[i].work().ways[0]; }

  /// `start(i, gate)` queues job i behind the gate, which opens once all are queued.
  void check_together(const Stream& side, const std::function<void(int, cudaEvent_t)>& start) {
    cudaEvent_t gate{};
    REQUIRE(cudaEventCreate(&gate) == cudaSuccess);
    for (int round = 0; round < 4; ++round) {
      for (std::size_t i = 0; i < trials_.size(); ++i) {
        for (const auto& [name, values] : before_[i]) trials_[i].buffer(name).write(values);
      }
      REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
      cudaLaunchHostFunc(side, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }, nullptr);
      cudaEventRecord(gate, side);
      for (int i = 0; i < std::ssize(trials_); ++i) start(i, gate);
      REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
      for (std::size_t i = 0; i < trials_.size(); ++i) {
        for (const auto& [name, values] : expected_[i]) {
          CHECK(difference(trials_[i].buffer(name).read(), values).error <= 1e-6);
        }
      }
    }
    cudaEventDestroy(gate);
  }

 private:
  std::deque<Trial> trials_;
  std::vector<Results> before_, expected_;
};

constexpr int job_count = 8;

using Executable = std::shared_ptr<CUgraphExec_st>;

Executable instantiate(const Graph& graph) {
  cudaGraphExec_t ready{};
  REQUIRE(cudaGraphInstantiate(&ready, graph.get(), 0) == cudaSuccess);
  return {ready, cudaGraphExecDestroy};
}

std::size_t free_bytes() {
  std::size_t free = 0, total = 0;
  REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
  return free;
}

void check_on_threads(const OnTier& handle, const Stream& side, Jobs& jobs) {
  INFO("on each thread's own stream");
  std::mutex turn;
  std::vector<std::jthread> threads;
  jobs.check_together(side, [&](int i, cudaEvent_t gate) {
    threads.emplace_back([&, i, gate] {
      std::unique_lock lock(turn);
      cudaStreamWaitEvent(cudaStreamPerThread, gate);
      check(cudnnSetStream(handle, cudaStreamPerThread));
      jobs.call(i)();
      check(cudnnSetStream(handle, side));
      lock.unlock();
      cudaStreamSynchronize(cudaStreamPerThread);
    });
    if (i == job_count - 1) threads.clear();
  });
}

void check_overlapping(const OnTier& handle, const std::string& problem, const std::string& input) {
  INFO(problem);
  std::deque<Stream> streams;
  for (int i = 0; i <= job_count; ++i) streams.emplace_back(handle);
  const Stream& side = streams.back();
  check(cudnnSetStream(handle, side));
  Jobs jobs(handle, problem, input, job_count);
  const auto call_on = [&](cudaStream_t stream, int i, cudaEvent_t gate) {
    cudaStreamWaitEvent(stream, gate);
    check(cudnnSetStream(handle, stream));
    jobs.call(i)();
    check(cudnnSetStream(handle, side));
  };
  {
    INFO("on streams");
    jobs.check_together(side, [&](int i, cudaEvent_t gate) { call_on(streams[i], i, gate); });
  }
  check_on_threads(handle, side, jobs);
  {
    INFO("in graphs that were captured on one stream, and that outlive their originals");
    std::vector<Executable> graphs(job_count);
    for (int i = 0; i < job_count; ++i) graphs[i] = instantiate(side.capture(jobs.call(i)));
    jobs.check_together(side, [&](int i, cudaEvent_t gate) {
      cudaStreamWaitEvent(streams[i], gate);
      REQUIRE(cudaGraphLaunch(graphs[i].get(), streams[i]) == cudaSuccess);
    });
  }
  {
    INFO("in branches of one graph, whose short-lived streams may share an address");
    const Executable graph = instantiate(side.capture([&] {
      std::vector<cudaEvent_t> events(job_count + 1);
      for (cudaEvent_t& event : events) cudaEventCreate(&event);
      cudaEventRecord(events.back(), side);
      for (int i = 0; i < job_count; ++i) {
        const Stream branch(handle);
        call_on(branch, i, events.back());
        cudaEventRecord(events[i], branch);
      }
      for (cudaEvent_t event : events) cudaStreamWaitEvent(side, event), cudaEventDestroy(event);
    }));
    jobs.check_together(side, [&](int i, cudaEvent_t) {
      if (i == 0) REQUIRE(cudaGraphLaunch(graph.get(), side) == cudaSuccess);
    });
  }
  check(cudnnSetStream(handle, nullptr));
}

}  // namespace

TEST_CASE("calls on one handle may overlap") {
  const OnTier handle(2);
  for (const auto& [problem, input] : users_of_scratch) check_overlapping(handle, problem, input);
}

// Only the first few streams keep a block, and in the test above those are all of one kind.
TEST_CASE("the threads' own streams do not share a block of scratch memory") {
  const OnTier handle(2);
  const Stream side(handle);
  Jobs jobs(handle, "reduce x=1,1,1000,1000 to=1,1,1,1 op=add", "a", job_count);
  check_on_threads(handle, side, jobs);
}

TEST_CASE("matmuls on one handle may overlap") {
  const OnTier handle(2);
  check_overlapping(handle, "bias_activation_backward m=1000 n=520 mode=gelu_tanh", "dy");
  for (const auto& [rung, problem] : matmuls) {
    handle.set_rung(rung);
    check_overlapping(handle, problem, "a");
    const char* reason = nullptr;
    check(tierdnnGetDeclineReason(handle, rung, &reason));
    if (reason && std::string_view(reason).starts_with("it needs a")) {
      MESSAGE("skipped, since this GPU cannot run it: ", std::string(rung));
    } else {
      CHECK(handle.last_rung() == rung);
    }
  }
}

TEST_CASE("a captured graph can be cloned and nested, and outlives the handle") {
  const OnTier memory(2);
  const Stream stream(memory);
  const std::string problem = "batch_norm x=16,3,64,64 step=backward";
  const Results expected = Trial(problem, memory).run();

  auto handle = std::make_unique<OnTier>(2);
  check(cudnnSetStream(*handle, stream));
  const Trial trial(problem, memory, Library(*handle));
  Graph captured = stream.capture(trial.work().ways[0]);
  cudaGraph_t clone{}, outer{};
  cudaGraphNode_t node{};
  REQUIRE(cudaGraphClone(&clone, captured.get()) == cudaSuccess);
  REQUIRE(cudaGraphCreate(&outer, 0) == cudaSuccess);
  REQUIRE(cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, clone) == cudaSuccess);
  captured.reset(), cudaGraphDestroy(clone), handle.reset();

  stream.replay({outer, cudaGraphDestroy});
  for (const auto& [name, values] : expected) CHECK(difference(trial.buffer(name).read(), values).error == 0);
}

TEST_CASE("a graph's scratch memory goes with it") {
  const OnTier handle(2);
  const Stream stream(handle);
  const Trial trial("conv_fused x=8,8,128,128 k=64 r=1,1 mode=sigmoid", handle);
  const auto capture_many = [&](int count) {
    for (int i = 0; i < count; ++i) stream.replay(stream.capture(trial.work().ways[0]));
  };
  capture_many(10);
  const std::size_t before = free_bytes();
  capture_many(200);  // Each holds 32 MiB of floats for the epilogue.
  CHECK(free_bytes() + (256 << 20) > before);
}

TEST_CASE("a call may take scratch memory while another stream is being captured") {
  const OnTier handle(2);
  const Stream captured(handle), running(handle);
  const std::string problem = "reduce x=1,1,1000,1000 to=1,1,1,1 op=add";
  const Results expected = Trial(problem, handle).run();
  const Trial trial(problem, handle);
  captured.capture(trial.work().ways[0]);  // The handle's stream is the other one.
  CHECK(trial.buffer("c").read() == expected.at("c"));
}

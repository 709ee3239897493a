/// @file
/// Threads that each have a handle, a stream and a tier, and share their descriptors.
#include <barrier>
#include <future>

#include <doctest/doctest.h>
#include <tierdnn/tierdnn.hpp>

#ifdef WITH_CUDA_STREAMS
#include <cuda_runtime_api.h>
#endif

using namespace tierdnn;

namespace {

using Stream = std::shared_ptr<CUstream_st>;

/// Null unless the handle computes on a GPU.
Stream new_stream([[maybe_unused]] const Handle& handle) {
#ifdef WITH_CUDA_STREAMS
  cudaStream_t stream = nullptr;
  if (handle.uses_gpu() && cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess) {
    return {stream, cudaStreamDestroy};
  }
#endif
  return nullptr;
}

class SharedNetwork {
 public:
  /// Repeats a convolution, an activation and a normalisation, on data that depends on the thread.
  std::vector<float> run(int thread, int tier) const {
    const Handle handle(tier);
    const Stream stream = new_stream(handle);
    handle.set_stream(stream.get());
    Tensor<float> x = wave(handle, images_, thread), y(handle, images_);
    const Tensor<float> w = wave(handle, filters_, 9), scale = wave(handle, per_channel(images_), 2);

    const float one = 1, zero = 0;
    const auto algorithm = CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
    std::size_t bytes = 0;
    check(cudnnGetConvolutionForwardWorkspaceSize(handle, x_desc_, w_desc_, conv_, x_desc_, algorithm, &bytes));
    for (int round = 0; round < 5; ++round) {
      check(cudnnConvolutionForward(handle, &one, x_desc_, x.data(), w_desc_, w.data(), conv_, algorithm,
                                    handle.workspace(bytes), bytes, &zero, x_desc_, y.data()));
      check(cudnnActivationForward(handle, tanh_, &one, x_desc_, y.data(), &zero, x_desc_, y.data()));
      batch_norm(handle, y, scale, scale, x);
      CHECK_THROWS_WITH(handle.set_tier(10 + thread), doctest::Contains(std::to_string(10 + thread).c_str()));
    }
    return x.read();
  }

 private:
  static Tensor<float> wave(const Handle& handle, const Shape& shape, int frequency) {
    std::vector<float> values(count_of(shape));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::cos(static_cast<float>(i * (frequency + 1)));
    return {handle, shape, values};
  }

  const Shape images_{2, 8, 8, 8}, filters_{8, 8, 3, 3};
  const TensorDescriptor x_desc_{CUDNN_DATA_FLOAT, images_};
  const FilterDescriptor w_desc_{CUDNN_DATA_FLOAT, filters_};
  const ConvolutionDescriptor conv_{Convolution{.pad = 1}};
  const ActivationDescriptor tanh_{Activation{Function::tanh}};
};

/// The threads go first, so that they also race to load the modules.
void check_eight_threads(int tiers) {
  constexpr int threads = 8;
  const SharedNetwork network;
  std::barrier start(threads);
  std::array<std::future<std::vector<float>>, threads> results;
  for (int thread = 0; thread < threads; ++thread) {
    results[thread] = std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      return network.run(thread, thread % tiers);
    });
  }
  for (const auto& result : results) result.wait();
  for (int thread = 0; thread < threads; ++thread) CHECK(results[thread].get() == network.run(thread, thread % tiers));
}

}  // namespace

TEST_CASE("eight threads get the bits that one gets, on all tiers") { check_eight_threads(3); }
TEST_CASE("eight threads get the bits that one gets, on tier 0") { check_eight_threads(1); }

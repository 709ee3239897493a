#include <algorithm>
#include <span>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

using Perf = cudnnConvolutionFwdAlgoPerf_t;

/// All in host memory, so that on a GPU these tests are staged too.
struct Layer {
  Layer() {
    check(cudnnSetFilter4dDescriptor(w_desc, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2));
    check(cudnnSetConvolution2dDescriptor(conv, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  }

  std::size_t workspace_for(int algo) const {
    std::size_t bytes = 1;
    check(cudnnGetConvolutionForwardWorkspaceSize(handle, x_desc, w_desc, conv, y_desc,
                                                  static_cast<cudnnConvolutionFwdAlgo_t>(algo), &bytes));
    return bytes;
  }

  void check_forward(int algo, std::size_t workspace_bytes) {
    const float one = 1, zero = 0;
    std::vector<char> workspace(workspace_bytes);
    y.assign(4, 0);
    check(cudnnConvolutionForward(handle, &one, x_desc, x.data(), w_desc, w.data(), conv,
                                  static_cast<cudnnConvolutionFwdAlgo_t>(algo), workspace.data(), workspace.size(),
                                  &zero, y_desc, y.data()));
    CHECK(y == std::vector<float>{4, 6, 10, 12});
  }

  OnTier handle{2};
  TensorDescriptor x_desc{{1, 1, 3, 3}}, y_desc{{1, 1, 2, 2}};
  decltype(OWNED(Filter)) w_desc;
  decltype(OWNED(Convolution)) conv;
  std::vector<float> x{1, 2, 3, 4, 5, 6, 7, 8, 9}, w{1, 0, 2, -1}, y{0, 0, 0, 0};
};

/// The forward families that apply to the layer. Winograd does not, since the filter is 2 x 2.
const Dims families{CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                    CUDNN_CONVOLUTION_FWD_ALGO_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, CUDNN_CONVOLUTION_FWD_ALGO_FFT};

/// The algorithms that succeeded, which must come first.
template <class Result>
Dims successes(const std::vector<Result>& results) {
  const auto succeeded = [](const Result& result) { return result.status == CUDNN_STATUS_SUCCESS; };
  CHECK(std::ranges::is_partitioned(results, succeeded));
  Dims algorithms;
  for (const Result& result : results) {
    if (succeeded(result)) algorithms.push_back(result.algo);
  }
  return algorithms;
}

template <class Result>
void check_timed(const std::vector<Result>& results, const Dims& expected) {
  const Dims found = successes(results);
  CHECK(std::ranges::is_permutation(found, expected));
  CHECK(results[0].time > 0);
  // The FFT, if it is there at all, comes last however fast it is: it would spread a NaN over a whole plane.
  const int fft =
      std::is_same_v<Result, Perf> ? int{CUDNN_CONVOLUTION_FWD_ALGO_FFT} : CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT;
  const auto others = std::ranges::find(found, fft) - found.begin();
  CHECK(others >= std::ssize(found) - 1);
  CHECK(std::ranges::is_sorted(results.begin(), results.begin() + others, {}, &Result::time));
}

}  // namespace

TEST_SUITE("api") {
  TEST_CASE_FIXTURE(Layer, "v7 lists only the families that apply, with their workspaces") {
    int count = 0;
    check(cudnnGetConvolutionForwardAlgorithmMaxCount(handle, &count));
    REQUIRE(count == 8);
    std::vector<Perf> results(8);
    check(cudnnGetConvolutionForwardAlgorithm_v7(handle, x_desc, w_desc, conv, y_desc, 100, &count, results.data()));
    CHECK(count == 8);
    CHECK(std::ranges::is_permutation(successes(results), families));
    for (const Perf& result : std::span(results).first(families.size())) {
      CHECK(result.memory == workspace_for(result.algo));
      CHECK(result.memory % 256 == 0);
      CHECK(result.determinism == CUDNN_DETERMINISTIC);
      if (result.algo == CUDNN_CONVOLUTION_FWD_ALGO_GEMM) CHECK(result.mathType == CUDNN_DEFAULT_MATH);
      if (result.algo == CUDNN_CONVOLUTION_FWD_ALGO_FFT) CHECK(result.mathType == CUDNN_FMA_MATH);
    }
  }

  TEST_CASE_FIXTURE(Layer, "a list is never longer than requested") {
    std::vector<Perf> results(2, Perf{.time = 42});
    check(cudnnFindConvolutionForwardAlgorithm(handle, x_desc, w_desc, conv, y_desc, 1, nullptr, results.data()));
    CHECK(results[0].time != 42);
    CHECK(results[1].time == 42);
    check_refused(
        cudnnFindConvolutionForwardAlgorithm(handle, x_desc, w_desc, conv, y_desc, 0, nullptr, results.data()),
        "at least 1");
  }

  TEST_CASE_FIXTURE(Layer, "Find ranks every pass by time") {
    std::vector<Perf> forward(8);
    std::vector<cudnnConvolutionBwdDataAlgoPerf_t> data(6);
    std::vector<cudnnConvolutionBwdFilterAlgoPerf_t> filter(7);
    check(cudnnFindConvolutionForwardAlgorithm(handle, x_desc, w_desc, conv, y_desc, 8, nullptr, forward.data()));
    check(cudnnFindConvolutionBackwardDataAlgorithm(handle, w_desc, y_desc, conv, x_desc, 8, nullptr, data.data()));
    check(cudnnFindConvolutionBackwardFilterAlgorithm(handle, x_desc, y_desc, conv, w_desc, 8, nullptr, filter.data()));
    check_timed(forward, families);
    check_timed(data, {0, 1, 2});
    check_timed(filter, {0, 1, 2, 3});
  }

  TEST_CASE_FIXTURE(Layer, "FindEx keeps to the workspace that it is given") {
    std::vector<Perf> results(8);
    std::vector<char> workspace(workspace_for(CUDNN_CONVOLUTION_FWD_ALGO_GEMM));
    const auto find = [&](std::size_t bytes) {
      check(cudnnFindConvolutionForwardAlgorithmEx(handle, x_desc, x.data(), w_desc, w.data(), conv, y_desc, y.data(),
                                                   8, nullptr, results.data(), workspace.data(), bytes));
    };
    find(workspace.size());
    CHECK(std::ranges::count(successes(results), CUDNN_CONVOLUTION_FWD_ALGO_GEMM) == 1);
    find(workspace.size() - 1);
    CHECK(std::ranges::count(successes(results), CUDNN_CONVOLUTION_FWD_ALGO_GEMM) == 0);
    find(0);
    check_timed(results, {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                          CUDNN_CONVOLUTION_FWD_ALGO_DIRECT});  // The second is the depthwise rung.
    CHECK(y == std::vector<float>{4, 6, 10, 12});
  }

  TEST_CASE_FIXTURE(Layer, "every algorithm runs on every tier, with its workspace or without") {
    for (const int tier : {0, 1, 2}) {
      check(tierdnnSetTier(handle, tier));
      for (int algo = 0; algo < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; ++algo) {
        if (tier < 2 || algo == 0) CHECK(workspace_for(algo) == 0);
        check_forward(algo, workspace_for(algo));
        check_forward(algo, 0);
      }
    }
  }

  TEST_CASE_FIXTURE(Layer, "a rung whose workspace is missing declines with that reason") {
    check_forward(CUDNN_CONVOLUTION_FWD_ALGO_GEMM, 0);
    const char* reason = nullptr;
    check(tierdnnGetDeclineReason(handle, "im2col_gemm", &reason));
    REQUIRE(reason != nullptr);
    CHECK(std::string(reason) == "the workspace is too small");
    CHECK(handle.last_rung() != "im2col_gemm");
  }

  TEST_CASE("the FFT runs only when it is asked for, even where it would be fastest") {
    const OnTier handle(2);
    const std::string problem = "conv_forward x=1,1,1,2000 k=1 r=1,999 ";
    for (const char* choice : {"", "find=1", "algo=1"}) {
      Trial(problem + choice, handle).run();
      CHECK(handle.last_rung() != "fft");
    }
    Trial(problem + "algo=4", handle).run();
    CHECK(handle.last_rung() == "fft");
  }

  TEST_CASE("a remembered choice is not used for tensors that differ only in alignment or strides") {
    const OnTier handle(2);
    handle.set_rung("depthwise_tiles");
    const auto takes = [&](const std::string& options) {
      Trial("conv_forward x=1,8,5,5 k=8 groups=8 r=3,3 algo=1 type=half layout=nhwc " + options, handle).run();
      return handle.last_rung() == "depthwise_tiles";
    };
    for (const char* other : {"x.shift=1", "w.shift=1", "y.shift=1", "x.strides=225,1,45,9", "y.layout=nchw"}) {
      INFO(other);
      CHECK(takes(""));
      CHECK(!takes(other));
    }
  }
}

#include <cstdint>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

/// The preferences of all three passes count alike: no workspace, any, or up to a limit.
template <class Preference, class Perf>
void check_preferences(auto choose, auto rank, auto size, const auto&... descriptors) {
  using Algorithm = decltype(Perf::algo);
  const OnTier handle(2);
  const auto chosen = [&](int preference, std::size_t limit) {
    Algorithm algo{};
    check(choose(handle, descriptors..., static_cast<Preference>(preference), limit, &algo));
    return algo;
  };
  const auto workspace_of = [&](Algorithm algo) {
    std::size_t bytes = 0;
    check(size(handle, descriptors..., algo, &bytes));
    return bytes;
  };
  Perf best{};
  check(rank(handle, descriptors..., 1, nullptr, &best));
  CHECK(workspace_of(chosen(0, SIZE_MAX)) == 0);
  CHECK(chosen(1, 0) == best.algo);
  CHECK(chosen(2, best.memory) == best.algo);
  CHECK(workspace_of(chosen(2, 1000)) <= 1000);
}

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("the removed algorithm getters keep to their preference and their limit") {
    const TensorDescriptor x({8, 64, 28, 28}), y({8, 64, 28, 28});
    const auto w = OWNED(Filter);
    const auto conv = OWNED(Convolution);
    check(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 64, 64, 3, 3));
    check(cudnnSetConvolution2dDescriptor(conv, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));

    check_preferences<cudnnConvolutionFwdPreference_t, cudnnConvolutionFwdAlgoPerf_t>(
        cudnnGetConvolutionForwardAlgorithm, cudnnGetConvolutionForwardAlgorithm_v7,
        cudnnGetConvolutionForwardWorkspaceSize, x, w, conv, y);
    check_preferences<cudnnConvolutionBwdDataPreference_t, cudnnConvolutionBwdDataAlgoPerf_t>(
        cudnnGetConvolutionBackwardDataAlgorithm, cudnnGetConvolutionBackwardDataAlgorithm_v7,
        cudnnGetConvolutionBackwardDataWorkspaceSize, w, y, conv, x);
    check_preferences<cudnnConvolutionBwdFilterPreference_t, cudnnConvolutionBwdFilterAlgoPerf_t>(
        cudnnGetConvolutionBackwardFilterAlgorithm, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        cudnnGetConvolutionBackwardFilterWorkspaceSize, x, y, conv, w);
  }
}

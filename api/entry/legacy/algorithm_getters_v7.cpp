/// @file
/// The algorithm getters of cuDNN 7.
#include "api/entry/convolution/algorithms.hpp"
#include "api/entry/convolution/passes.hpp"

using namespace tierdnn;

namespace {

/// The three passes' preferences have the same values.
template <class Algorithm>
void prefer(Pass pass, cudnnHandle_t handle, const ConvolutionArguments& given, int preference, std::size_t limit,
            Algorithm* algo) {
  REQUIRE_NON_NULL(handle, algo);
  require_enumerator(preference, CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT, "preference");
  if (preference == CUDNN_CONVOLUTION_FWD_NO_WORKSPACE) limit = 0;
  if (preference == CUDNN_CONVOLUTION_FWD_PREFER_FASTEST) limit = unlimited;

  // The caller goes on to ask for the algorithm's workspace, so that answer is what has to fit.
  const std::vector<Candidate> ranked =
      rank_by_preference(*handle, problem_of(pass, given), algorithm_count(pass), unlimited);
  const auto best = std::ranges::find_if(ranked, [&](const Candidate& candidate) {
    return candidate.rung != nullptr && candidate.workspace_bytes <= limit;
  });
  *algo = static_cast<Algorithm>(best == ranked.end() ? 0 : best->algorithm);
}

}  // namespace

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                  cudnnFilterDescriptor_t wDesc, cudnnConvolutionDescriptor_t convDesc,
                                                  cudnnTensorDescriptor_t yDesc,
                                                  cudnnConvolutionFwdPreference_t preference, size_t limitBytes,
                                                  cudnnConvolutionFwdAlgo_t* algo) {
  return entry([&] { prefer(Pass::forward, handle, {convDesc, xDesc, wDesc, yDesc}, preference, limitBytes, algo); });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                       cudnnTensorDescriptor_t dyDesc,
                                                       cudnnConvolutionDescriptor_t convDesc,
                                                       cudnnTensorDescriptor_t dxDesc,
                                                       cudnnConvolutionBwdDataPreference_t preference,
                                                       size_t limitBytes, cudnnConvolutionBwdDataAlgo_t* algo) {
  return entry(
      [&] { prefer(Pass::backward_data, handle, {convDesc, dxDesc, wDesc, dyDesc}, preference, limitBytes, algo); });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                         cudnnTensorDescriptor_t dyDesc,
                                                         cudnnConvolutionDescriptor_t convDesc,
                                                         cudnnFilterDescriptor_t dwDesc,
                                                         cudnnConvolutionBwdFilterPreference_t preference,
                                                         size_t limitBytes, cudnnConvolutionBwdFilterAlgo_t* algo) {
  return entry(
      [&] { prefer(Pass::backward_filter, handle, {convDesc, xDesc, dwDesc, dyDesc}, preference, limitBytes, algo); });
}

/// @file
/// The entry points that ask about algorithms and workspaces.
#include "api/entry/convolution/algorithms.hpp"
#include "api/entry/convolution/passes.hpp"

using namespace tierdnn;

namespace {

enum class Ranking { by_preference, by_time, by_time_on_new_memory };

template <class Problem, class Result>
void list(Ranking ranking, cudnnHandle_t handle, const ConvolutionArguments& given, int capacity, int* count,
          Result* results, Workspace workspace = {}) {
  REQUIRE_NON_NULL(handle, results);
  require(capacity >= 1, "the requested count is {}, but must be at least 1", capacity);
  constexpr int algorithms = Pass<Problem>::algorithms;

  std::vector<Candidate> ranked;
  with_problem<Problem>(given, [&](auto& p) {
    const Call call = call_for(p, 0, workspace);
    switch (ranking) {
      case Ranking::by_preference: ranked = rank_by_preference(*handle, call, algorithms, unlimited); break;
      case Ranking::by_time: ranked = rank_by_time(*handle, call, algorithms); break;
      case Ranking::by_time_on_new_memory: ranked = rank_by_time_on_new_memory(*handle, call, algorithms); break;
    }
  });

  ranked.resize(std::min(capacity, algorithms));
  if (count != nullptr) *count = static_cast<int>(ranked.size());
  std::ranges::transform(ranked, results, [&](const Candidate& candidate) {
    return Result{
        .algo = static_cast<decltype(Result::algo)>(candidate.algorithm),
        .status = candidate.rung ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
        .time = candidate.milliseconds,
        .memory = candidate.workspace_bytes,
        .determinism = CUDNN_DETERMINISTIC,
        .mathType = candidate.rung && candidate.rung->info.tensor_cores ? given.convDesc->math : CUDNN_FMA_MATH};
  });
}

template <class Problem>
void size_workspace(cudnnHandle_t handle, const ConvolutionArguments& given, int algo, size_t* bytes) {
  REQUIRE_NON_NULL(handle, bytes);
  with_problem<Problem>(given, [&](auto& p) { *bytes = workspace_for(*handle, call_for(p, algo)); });
}

template <class Problem>
void count_algorithms(cudnnHandle_t handle, int* count) {
  REQUIRE_NON_NULL(handle, count);
  *count = Pass<Problem>::algorithms;
}

}  // namespace

cudnnStatus_t cudnnGetConvolutionForwardAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return entry([&] { count_algorithms<ConvolutionForward>(handle, count); });
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                     cudnnFilterDescriptor_t wDesc,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t yDesc, int capacity, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* results) {
  return entry([&] {
    list<ConvolutionForward>(Ranking::by_preference, handle, {convDesc, xDesc, wDesc, yDesc}, capacity, count, results);
  });
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                   cudnnFilterDescriptor_t wDesc, cudnnConvolutionDescriptor_t convDesc,
                                                   cudnnTensorDescriptor_t yDesc, int capacity, int* count,
                                                   cudnnConvolutionFwdAlgoPerf_t* results) {
  return entry([&] {
    list<ConvolutionForward>(Ranking::by_time_on_new_memory, handle, {convDesc, xDesc, wDesc, yDesc}, capacity, count,
                             results);
  });
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithmEx(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
                                                     cudnnFilterDescriptor_t wDesc, const void* w,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t yDesc, void* y, int capacity, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* results, void* workspace,
                                                     size_t workspaceBytes) {
  return entry([&] {
    list<ConvolutionForward>(Ranking::by_time, handle, {convDesc, xDesc, wDesc, yDesc, x, w, y}, capacity, count,
                             results, {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnTensorDescriptor_t yDesc, cudnnConvolutionFwdAlgo_t algo,
                                                      size_t* bytes) {
  return entry([&] { size_workspace<ConvolutionForward>(handle, {convDesc, xDesc, wDesc, yDesc}, algo, bytes); });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return entry([&] { count_algorithms<ConvolutionBackwardData>(handle, count); });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                          cudnnTensorDescriptor_t dyDesc,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnTensorDescriptor_t dxDesc, int capacity, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return entry([&] {
    list<ConvolutionBackwardData>(Ranking::by_preference, handle, {convDesc, dxDesc, wDesc, dyDesc}, capacity, count,
                                  results);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithm(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                        cudnnTensorDescriptor_t dyDesc,
                                                        cudnnConvolutionDescriptor_t convDesc,
                                                        cudnnTensorDescriptor_t dxDesc, int capacity, int* count,
                                                        cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return entry([&] {
    list<ConvolutionBackwardData>(Ranking::by_time_on_new_memory, handle, {convDesc, dxDesc, wDesc, dyDesc}, capacity,
                                  count, results);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithmEx(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                          const void* w, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnTensorDescriptor_t dxDesc, void* dx, int capacity,
                                                          int* count, cudnnConvolutionBwdDataAlgoPerf_t* results,
                                                          void* workspace, size_t workspaceBytes) {
  return entry([&] {
    list<ConvolutionBackwardData>(Ranking::by_time, handle, {convDesc, dxDesc, wDesc, dyDesc, dx, w, dy}, capacity,
                                  count, results, {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                           cudnnTensorDescriptor_t dyDesc,
                                                           cudnnConvolutionDescriptor_t convDesc,
                                                           cudnnTensorDescriptor_t dxDesc,
                                                           cudnnConvolutionBwdDataAlgo_t algo, size_t* bytes) {
  return entry(
      [&] { size_workspace<ConvolutionBackwardData>(handle, {convDesc, dxDesc, wDesc, dyDesc}, algo, bytes); });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return entry([&] { count_algorithms<ConvolutionBackwardFilter>(handle, count); });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                            cudnnTensorDescriptor_t dyDesc,
                                                            cudnnConvolutionDescriptor_t convDesc,
                                                            cudnnFilterDescriptor_t dwDesc, int capacity, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return entry([&] {
    list<ConvolutionBackwardFilter>(Ranking::by_preference, handle, {convDesc, xDesc, dwDesc, dyDesc}, capacity, count,
                                    results);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                          cudnnTensorDescriptor_t dyDesc,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnFilterDescriptor_t dwDesc, int capacity, int* count,
                                                          cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return entry([&] {
    list<ConvolutionBackwardFilter>(Ranking::by_time_on_new_memory, handle, {convDesc, xDesc, dwDesc, dyDesc}, capacity,
                                    count, results);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithmEx(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                            const void* x, cudnnTensorDescriptor_t dyDesc,
                                                            const void* dy, cudnnConvolutionDescriptor_t convDesc,
                                                            cudnnFilterDescriptor_t dwDesc, void* dw, int capacity,
                                                            int* count, cudnnConvolutionBwdFilterAlgoPerf_t* results,
                                                            void* workspace, size_t workspaceBytes) {
  return entry([&] {
    list<ConvolutionBackwardFilter>(Ranking::by_time, handle, {convDesc, xDesc, dwDesc, dyDesc, x, dw, dy}, capacity,
                                    count, results, {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                             cudnnTensorDescriptor_t dyDesc,
                                                             cudnnConvolutionDescriptor_t convDesc,
                                                             cudnnFilterDescriptor_t dwDesc,
                                                             cudnnConvolutionBwdFilterAlgo_t algo, size_t* bytes) {
  return entry(
      [&] { size_workspace<ConvolutionBackwardFilter>(handle, {convDesc, xDesc, dwDesc, dyDesc}, algo, bytes); });
}

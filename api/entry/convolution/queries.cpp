/// @file
/// The entry points that ask about algorithms and workspaces.
#include "api/entry/convolution/algorithms.hpp"
#include "api/entry/convolution/passes.hpp"

using namespace tierdnn;

namespace {

enum class Ranking { by_preference, by_time, by_time_on_new_memory };

template <class Result>
void list(Pass pass, Ranking ranking, cudnnHandle_t handle, const ConvolutionArguments& given, int capacity, int* count,
          Result* results, Workspace workspace = {}) {
  REQUIRE_NON_NULL(handle, results);
  require(capacity >= 1, "the requested count is {}, but must be at least 1", capacity);
  const int algorithms = algorithm_count(pass);

  const AnyProblem problem = problem_of(pass, given);
  std::vector<Candidate> ranked;
  switch (ranking) {
    case Ranking::by_preference: ranked = rank_by_preference(*handle, problem, algorithms, unlimited); break;
    case Ranking::by_time: ranked = rank_by_time(*handle, problem, algorithms, workspace); break;
    case Ranking::by_time_on_new_memory: ranked = rank_by_time_on_new_memory(*handle, problem, algorithms); break;
  }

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

void size_workspace(Pass pass, cudnnHandle_t handle, const ConvolutionArguments& given, int algo, size_t* bytes) {
  REQUIRE_NON_NULL(handle, bytes);
  const AnyProblem problem = problem_of(pass, given);
  require_enumerator(algo, algorithm_count(pass) - 1, "algo");
  *bytes = workspace_for(*handle, problem, algo);
}

void count_algorithms(Pass pass, cudnnHandle_t handle, int* count) {
  REQUIRE_NON_NULL(handle, count);
  *count = algorithm_count(pass);
}

}  // namespace

cudnnStatus_t cudnnGetConvolutionForwardAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return entry([&] { count_algorithms(Pass::forward, handle, count); });
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                     cudnnFilterDescriptor_t wDesc,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t yDesc, int capacity, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* results) {
  return entry([&] {
    list(Pass::forward, Ranking::by_preference, handle, {convDesc, xDesc, wDesc, yDesc}, capacity, count, results);
  });
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                   cudnnFilterDescriptor_t wDesc, cudnnConvolutionDescriptor_t convDesc,
                                                   cudnnTensorDescriptor_t yDesc, int capacity, int* count,
                                                   cudnnConvolutionFwdAlgoPerf_t* results) {
  return entry([&] {
    list(Pass::forward, Ranking::by_time_on_new_memory, handle, {convDesc, xDesc, wDesc, yDesc}, capacity, count,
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
    list(Pass::forward, Ranking::by_time, handle, {convDesc, xDesc, wDesc, yDesc, x, w, y}, capacity, count, results,
         {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnTensorDescriptor_t yDesc, cudnnConvolutionFwdAlgo_t algo,
                                                      size_t* bytes) {
  return entry([&] { size_workspace(Pass::forward, handle, {convDesc, xDesc, wDesc, yDesc}, algo, bytes); });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return entry([&] { count_algorithms(Pass::backward_data, handle, count); });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                          cudnnTensorDescriptor_t dyDesc,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnTensorDescriptor_t dxDesc, int capacity, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return entry([&] {
    list(Pass::backward_data, Ranking::by_preference, handle, {convDesc, dxDesc, wDesc, dyDesc}, capacity, count,
         results);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithm(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                        cudnnTensorDescriptor_t dyDesc,
                                                        cudnnConvolutionDescriptor_t convDesc,
                                                        cudnnTensorDescriptor_t dxDesc, int capacity, int* count,
                                                        cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return entry([&] {
    list(Pass::backward_data, Ranking::by_time_on_new_memory, handle, {convDesc, dxDesc, wDesc, dyDesc}, capacity,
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
    list(Pass::backward_data, Ranking::by_time, handle, {convDesc, dxDesc, wDesc, dyDesc, dx, w, dy}, capacity, count,
         results, {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                           cudnnTensorDescriptor_t dyDesc,
                                                           cudnnConvolutionDescriptor_t convDesc,
                                                           cudnnTensorDescriptor_t dxDesc,
                                                           cudnnConvolutionBwdDataAlgo_t algo, size_t* bytes) {
  return entry([&] { size_workspace(Pass::backward_data, handle, {convDesc, dxDesc, wDesc, dyDesc}, algo, bytes); });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return entry([&] { count_algorithms(Pass::backward_filter, handle, count); });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                            cudnnTensorDescriptor_t dyDesc,
                                                            cudnnConvolutionDescriptor_t convDesc,
                                                            cudnnFilterDescriptor_t dwDesc, int capacity, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return entry([&] {
    list(Pass::backward_filter, Ranking::by_preference, handle, {convDesc, xDesc, dwDesc, dyDesc}, capacity, count,
         results);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                          cudnnTensorDescriptor_t dyDesc,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnFilterDescriptor_t dwDesc, int capacity, int* count,
                                                          cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return entry([&] {
    list(Pass::backward_filter, Ranking::by_time_on_new_memory, handle, {convDesc, xDesc, dwDesc, dyDesc}, capacity,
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
    list(Pass::backward_filter, Ranking::by_time, handle, {convDesc, xDesc, dwDesc, dyDesc, x, dw, dy}, capacity, count,
         results, {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                             cudnnTensorDescriptor_t dyDesc,
                                                             cudnnConvolutionDescriptor_t convDesc,
                                                             cudnnFilterDescriptor_t dwDesc,
                                                             cudnnConvolutionBwdFilterAlgo_t algo, size_t* bytes) {
  return entry([&] { size_workspace(Pass::backward_filter, handle, {convDesc, xDesc, dwDesc, dyDesc}, algo, bytes); });
}

/// @file
/// Stands between lab 1's answer and the library. It counts what is made and given back, and is as strict about the
/// workspace as NVIDIA's library, where ours would quietly take another rung.
#include <algorithm>
#include <map>
#include <string>

#include <dlfcn.h>

#include "exercises/labs/01_descriptors/interface.cuh"
#include "exercises/runner/function.hpp"

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace lab {
extern const bool calls_library;
const bool calls_library = true;
}  // namespace lab

namespace {

std::map<const void*, std::size_t> alive;  // Descriptors have no bytes.
bool first_batch_done = false;
int made_later = 0;

template <class Object>
cudnnStatus_t note(cudnnStatus_t status, Object* const* made, std::size_t bytes = 0) {
  if (status != CUDNN_STATUS_SUCCESS || *made == nullptr) return status;
  alive[*made] = bytes;
  if (first_batch_done) ++made_later;
  return status;
}

void check_scalars(const std::string& function, const void* alpha, const void* beta) {
  if (alpha && beta && *static_cast<const float*>(alpha) == 0 && *static_cast<const float*>(beta) == 1) {
    throw std::runtime_error(function + ": alpha is 0 and beta is 1, so the call changes nothing");
  }
}

void classify_on_tier(int tier, Network net, const float* x, const float* w, float* y, float* tallies) {
  alive.clear();
  first_batch_done = false;
  made_later = 0;
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle));
  check(tierdnnSetTier(handle, tier));
  classify(handle, net, x, w, y);
  const float counts[] = {static_cast<float>(alive.size()), static_cast<float>(made_later)};
  check(tierdnnMemcpy(handle, tallies, counts, sizeof(counts)));
  check(cudnnDestroy(handle));
}

const lab::Function for_the_checker("classify", classify_on_tier);

}  // namespace

#define WATCH_DESCRIPTORS(Kind)                                                    \
  cudnnStatus_t cudnnCreate##Kind##Descriptor(cudnn##Kind##Descriptor_t* made) {   \
    return note(REAL(cudnnCreate##Kind##Descriptor)(made), made);                  \
  }                                                                                \
  cudnnStatus_t cudnnDestroy##Kind##Descriptor(cudnn##Kind##Descriptor_t object) { \
    alive.erase(object);                                                           \
    return REAL(cudnnDestroy##Kind##Descriptor)(object);                           \
  }

WATCH_DESCRIPTORS(Tensor)
WATCH_DESCRIPTORS(Filter)
WATCH_DESCRIPTORS(Convolution)
WATCH_DESCRIPTORS(Activation)
WATCH_DESCRIPTORS(Pooling)

cudnnStatus_t tierdnnMalloc(cudnnHandle_t handle, void** memory, size_t bytes) {
  return note(REAL(tierdnnMalloc)(handle, memory, bytes), memory, bytes);
}

cudnnStatus_t tierdnnFree(cudnnHandle_t handle, void* memory) {
  alive.erase(memory);
  return REAL(tierdnnFree)(handle, memory);
}

/// The handout's algorithm asks for a workspace on every tier, so that there is something to get right on tier 0 too.
cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnTensorDescriptor_t yDesc, cudnnConvolutionFwdAlgo_t algo,
                                                      size_t* bytes) {
  const cudnnStatus_t status =
      REAL(cudnnGetConvolutionForwardWorkspaceSize)(handle, xDesc, wDesc, convDesc, yDesc, algo, bytes);
  if (status == CUDNN_STATUS_SUCCESS && algo == CUDNN_CONVOLUTION_FWD_ALGO_GEMM) *bytes = std::max<size_t>(*bytes, 256);
  return status;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                      const void* x, cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
                                      void* workspace, size_t workspaceBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  check_scalars(__func__, alpha, beta);
  size_t needed = 0;
  check(cudnnGetConvolutionForwardWorkspaceSize(handle, xDesc, wDesc, convDesc, yDesc, algo, &needed));
  size_t given = workspace ? workspaceBytes : 0;
  if (alive.contains(workspace)) given = std::min(given, alive[workspace]);
  if (given < needed) {
    throw std::runtime_error("cudnnConvolutionForward: the workspace has " + std::to_string(given) +
                             " bytes, but the algorithm needs " + std::to_string(needed));
  }
  return REAL(cudnnConvolutionForward)(handle, alpha, xDesc, x, wDesc, w, convDesc, algo, workspace, given, beta, yDesc,
                                       y);
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle, cudnnActivationDescriptor_t activationDesc,
                                     const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                     cudnnTensorDescriptor_t yDesc, void* y) {
  check_scalars(__func__, alpha, beta);
  return REAL(cudnnActivationForward)(handle, activationDesc, alpha, xDesc, x, beta, yDesc, y);
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc, const void* alpha,
                                  cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y) {
  check_scalars(__func__, alpha, beta);
  return REAL(cudnnPoolingForward)(handle, poolingDesc, alpha, xDesc, x, beta, yDesc, y);
}

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode,
                                  const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y) {
  check_scalars(__func__, alpha, beta);
  first_batch_done = true;
  return REAL(cudnnSoftmaxForward)(handle, algo, mode, alpha, xDesc, x, beta, yDesc, y);
}

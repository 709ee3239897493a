/// @file
/// The functions of cuDNN that TierDNN leaves out. They are exported all the same: a program that found one in
/// NVIDIA's library would hand it our handle.
#include "api/runtime/errors.hpp"

namespace {

cudnnStatus_t unsupported(const char* function, const char* advice) {
  return tierdnn::entry([&] { tierdnn::refuse(CUDNN_STATUS_NOT_SUPPORTED, "{}", advice); }, function);
}

}  // namespace

// No argument is read, and a C caller removes its own, so one signature serves under every name.
#define UNSUPPORTED(function, advice)                     \
  cudnnStatus_t function##_stand_in() __asm__(#function); \
  cudnnStatus_t function##_stand_in() { return unsupported(#function, advice); }

// [list]
constexpr auto cuda_graphs = "TierDNN does not edit CUDA graphs; capture cudnnBackendExecute on a stream";
UNSUPPORTED(cudnnBackendPopulateCudaGraph, cuda_graphs)
UNSUPPORTED(cudnnBackendUpdateCudaGraph, cuda_graphs)
UNSUPPORTED(cudnnBackendInitialize, "a descriptor cannot be used afresh; destroy it and create another")

constexpr auto fused_plans =
    "TierDNN has no fused plans; use cudnnConvolutionBiasActivationForward or batch normalisation's Ex calls";
UNSUPPORTED(cudnnCreateFusedOpsConstParamPack, fused_plans)
UNSUPPORTED(cudnnCreateFusedOpsPlan, fused_plans)
UNSUPPORTED(cudnnCreateFusedOpsVariantParamPack, fused_plans)
UNSUPPORTED(cudnnDestroyFusedOpsConstParamPack, fused_plans)
UNSUPPORTED(cudnnDestroyFusedOpsPlan, fused_plans)
UNSUPPORTED(cudnnDestroyFusedOpsVariantParamPack, fused_plans)
UNSUPPORTED(cudnnFusedOpsExecute, fused_plans)
UNSUPPORTED(cudnnGetFusedOpsConstParamPackAttribute, fused_plans)
UNSUPPORTED(cudnnGetFusedOpsVariantParamPackAttribute, fused_plans)
UNSUPPORTED(cudnnMakeFusedOpsPlan, fused_plans)
UNSUPPORTED(cudnnSetFusedOpsConstParamPackAttribute, fused_plans)
UNSUPPORTED(cudnnSetFusedOpsVariantParamPackAttribute, fused_plans)

constexpr auto attention = "TierDNN has no multi-head attention layer; use tierdnnAttentionForward, or the graph API";
UNSUPPORTED(cudnnCreateAttnDescriptor, attention)
UNSUPPORTED(cudnnCreateSeqDataDescriptor, attention)
UNSUPPORTED(cudnnDestroyAttnDescriptor, attention)
UNSUPPORTED(cudnnDestroySeqDataDescriptor, attention)
UNSUPPORTED(cudnnGetAttnDescriptor, attention)
UNSUPPORTED(cudnnGetMultiHeadAttnBuffers, attention)
UNSUPPORTED(cudnnGetMultiHeadAttnWeights, attention)
UNSUPPORTED(cudnnGetSeqDataDescriptor, attention)
UNSUPPORTED(cudnnMultiHeadAttnBackwardData, attention)
UNSUPPORTED(cudnnMultiHeadAttnBackwardWeights, attention)
UNSUPPORTED(cudnnMultiHeadAttnForward, attention)
UNSUPPORTED(cudnnSetAttnDescriptor, attention)
UNSUPPORTED(cudnnSetSeqDataDescriptor, attention)

constexpr auto folding =
    "TierDNN has no folding; convolve with the stride as it is, and change layouts with cudnnTransformTensor";
UNSUPPORTED(cudnnCreateTensorTransformDescriptor, folding)
UNSUPPORTED(cudnnDestroyTensorTransformDescriptor, folding)
UNSUPPORTED(cudnnGetFoldedConvBackwardDataDescriptors, folding)
UNSUPPORTED(cudnnGetTensorTransformDescriptor, folding)
UNSUPPORTED(cudnnInitTransformDest, folding)
UNSUPPORTED(cudnnSetTensorTransformDescriptor, folding)
UNSUPPORTED(cudnnTransformFilter, folding)
UNSUPPORTED(cudnnTransformTensorEx, folding)

constexpr auto reordering = "TierDNN takes filters in their plain order; leave this call out";
UNSUPPORTED(cudnnGetConvolutionReorderType, reordering)
UNSUPPORTED(cudnnReorderFilterAndBias, reordering)
UNSUPPORTED(cudnnSetConvolutionReorderType, reordering)

constexpr auto callbacks = "TierDNN has no logging callback; set TIERDNN_TRACE";
UNSUPPORTED(cudnnGetCallback, callbacks)
UNSUPPORTED(cudnnSetCallback, callbacks)
// [list]

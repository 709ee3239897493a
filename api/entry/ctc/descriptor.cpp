#include "api/entry/ctc/descriptor.hpp"

#include "api/entry/tensor.hpp"

using namespace tierdnn;

namespace {

void set_ctc(cudnnCTCLossDescriptor_t ctcLossDesc, const CtcSettings& settings) {
  REQUIRE_NON_NULL(ctcLossDesc);
  require_known_type(settings.type, "compType");
  require_support(settings.type == wide_type(settings.type), "compType is {}, but must be float or double",
                  type_name(settings.type));
  require_enumerator(settings.normalization, CUDNN_LOSS_NORMALIZATION_SOFTMAX, "normMode");
  require_enumerator(settings.gradient_mode, CUDNN_CTC_SKIP_OOB_GRADIENTS, "ctcGradMode");
  require(settings.longest >= 0, "maxLabelLength is {}, but must be 0 or more", settings.longest);
  ctcLossDesc->settings = settings;
}

cudnnCTCGradMode_t gradient_mode_of(cudnnNanPropagation_t gradMode) {
  return propagates(gradMode) ? CUDNN_CTC_SKIP_OOB_GRADIENTS : CUDNN_CTC_ZERO_OOB_GRADIENTS;
}

}  // namespace

cudnnStatus_t cudnnCreateCTCLossDescriptor(cudnnCTCLossDescriptor_t* ctcLossDesc) { return create(ctcLossDesc); }

cudnnStatus_t cudnnDestroyCTCLossDescriptor(cudnnCTCLossDescriptor_t ctcLossDesc) { return destroy(ctcLossDesc); }

cudnnStatus_t cudnnSetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType,
                                           cudnnLossNormalizationMode_t normMode, cudnnCTCGradMode_t ctcGradMode,
                                           int maxLabelLength) {
  return entry([&] { set_ctc(ctcLossDesc, {compType, normMode, ctcGradMode, maxLabelLength}); });
}

cudnnStatus_t cudnnSetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType,
                                           cudnnLossNormalizationMode_t normMode, cudnnNanPropagation_t gradMode,
                                           int maxLabelLength) {
  return entry([&] { set_ctc(ctcLossDesc, {compType, normMode, gradient_mode_of(gradMode), maxLabelLength}); });
}

cudnnStatus_t cudnnSetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType,
                                          cudnnLossNormalizationMode_t normMode, cudnnNanPropagation_t gradMode) {
  return entry([&] { set_ctc(ctcLossDesc, {compType, normMode, gradient_mode_of(gradMode), 0}); });
}

cudnnStatus_t cudnnSetCTCLossDescriptor(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType) {
  return entry(
      [&] { set_ctc(ctcLossDesc, {compType, CUDNN_LOSS_NORMALIZATION_NONE, CUDNN_CTC_ZERO_OOB_GRADIENTS, 0}); });
}

cudnnStatus_t cudnnGetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType,
                                           cudnnLossNormalizationMode_t* normMode, cudnnCTCGradMode_t* ctcGradMode,
                                           int* maxLabelLength) {
  return entry([&] {
    const CtcSettings settings = settings_or_zeros(ctcLossDesc, "ctcLoss");
    REQUIRE_NON_NULL(compType, normMode, ctcGradMode, maxLabelLength);
    *compType = settings.type;
    *normMode = settings.normalization;
    *ctcGradMode = settings.gradient_mode;
    *maxLabelLength = settings.longest;
  });
}

cudnnStatus_t cudnnGetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType,
                                           cudnnLossNormalizationMode_t* normMode, cudnnNanPropagation_t* gradMode,
                                           int* maxLabelLength) {
  return entry([&] {
    const CtcSettings settings = settings_or_zeros(ctcLossDesc, "ctcLoss");
    REQUIRE_NON_NULL(compType, normMode, gradMode, maxLabelLength);
    *compType = settings.type;
    *normMode = settings.normalization;
    *gradMode = nan_option(settings.gradient_mode == CUDNN_CTC_SKIP_OOB_GRADIENTS);
    *maxLabelLength = settings.longest;
  });
}

cudnnStatus_t cudnnGetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType,
                                          cudnnLossNormalizationMode_t* normMode, cudnnNanPropagation_t* gradMode) {
  return entry([&] {
    const CtcSettings settings = settings_or_zeros(ctcLossDesc, "ctcLoss");
    REQUIRE_NON_NULL(compType, normMode, gradMode);
    *compType = settings.type;
    *normMode = settings.normalization;
    *gradMode = nan_option(settings.gradient_mode == CUDNN_CTC_SKIP_OOB_GRADIENTS);
  });
}

cudnnStatus_t cudnnGetCTCLossDescriptor(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType) {
  return entry([&] {
    const CtcSettings settings = settings_or_zeros(ctcLossDesc, "ctcLoss");
    REQUIRE_NON_NULL(compType);
    *compType = settings.type;
  });
}

/// @file
/// The CTC loss's descriptor.
#pragma once

#include "api/entry/descriptor.hpp"

namespace tierdnn {

struct CtcSettings {
  cudnnDataType_t type;
  cudnnLossNormalizationMode_t normalization;
  cudnnCTCGradMode_t gradient_mode;
  int longest;
};

}  // namespace tierdnn

struct cudnnCTCLossStruct : tierdnn::Descriptor<tierdnn::CtcSettings> {};

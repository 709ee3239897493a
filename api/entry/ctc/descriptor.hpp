/// @file
/// The CTC loss's descriptor.
#pragma once

#include "api/entry/descriptor.hpp"

namespace tierdnn {

struct CtcSettings {
  /// The older setters leave it at 0.
  int longest_or_usual() const { return longest > 0 ? longest : 256; }

  cudnnDataType_t type;
  cudnnLossNormalizationMode_t normalization;
  cudnnCTCGradMode_t gradient_mode;
  int longest;
};

}  // namespace tierdnn

struct cudnnCTCLossStruct : tierdnn::Descriptor<tierdnn::CtcSettings> {};

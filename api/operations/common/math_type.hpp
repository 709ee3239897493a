/// @file
/// Whether tensor cores may round floats to TF32.
#pragma once

#include <array>
#include <cstdlib>
#include <string_view>

#include "api/include/cudnn.h"

namespace tierdnn {

/// What a descriptor's math type means for tensors of `type`. NVIDIA_TF32_OVERRIDE=0 takes TF32 away from all of them.
/// It is read once, as cuBLAS reads it.
inline cudnnMathType_t math_for(cudnnDataType_t type, cudnnMathType_t asked) {
  static const bool no_tf32 = [] {
    const char* value = std::getenv("NVIDIA_TF32_OVERRIDE");
    return value != nullptr && std::string_view(value) == "0";
  }();
  return no_tf32 && type == CUDNN_DATA_FLOAT ? CUDNN_FMA_MATH : asked;
}

/// As in a problem line.
inline const char* math_name(cudnnMathType_t math) { return std::array{"default", "tensor", "tensor", "fma"}[math]; }

}  // namespace tierdnn

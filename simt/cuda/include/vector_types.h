/// @file
/// `dim3`, `float4` and their kin. C gets only what the runtime's functions need.
#pragma once

#ifdef __cplusplus
#include "simt/emulator/language.hpp"
#else
#include "simt/emulator/keywords.hpp"
typedef struct dim3 {
  unsigned x, y, z;
} dim3;
#endif

/// @file
/// IEEE half precision. The types and their commonest conversions come from simt/emulator/math.hpp.
#pragma once

#ifdef __cplusplus

#include "simt_float16.h"

using half = __half;
using half2 = __half2;

SIMT_CONVERSIONS(half, half2, __half, __half2)

#endif

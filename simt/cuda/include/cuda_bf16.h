/// @file
/// bfloat16. The types and their commonest conversions come from simt/emulator/math.hpp.
#pragma once

#ifdef __cplusplus

#include "simt_float16.h"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

SIMT_CONVERSIONS(bfloat16, bfloat162, __nv_bfloat16, __nv_bfloat162)

inline unsigned short __bfloat16_as_ushort(nv_bfloat16 value) { return std::bit_cast<unsigned short>(value); }
inline nv_bfloat16 __ushort_as_bfloat16(unsigned short bits) { return std::bit_cast<nv_bfloat16>(bits); }

#endif

/// @file
/// What stands behind simt/mma.cuh. It is out of line so that it stays optimised in the checked build.
#pragma once

#include "simt/emulator/language.hpp"

namespace simt::emulator {

/// ldmatrix, given the row that this lane has read.
void exchange_rows(unsigned (&blocks)[4], const uint4& row, bool transposed);

/// mma.sync, for Half, BFloat16 and float.
template <class T>
void multiply_fragments(float* sums, const unsigned (&a)[4], unsigned b0, unsigned b1);

}  // namespace simt::emulator

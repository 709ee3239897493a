/// @file
/// Lab 5: what you write.
#pragma once

#include "exercises/lab.cuh"

/// y[n][s][c] = x[n][c][s], where s counts an image's S = H * W cells. Both are packed.
void nchw_to_nhwc(int N, int C, int S, const float* x, float* y);
LAB_FUNCTION(nchw_to_nhwc);

/// @file
/// Lab 9: what you write.
#pragma once

#include "exercises/lab.cuh"
#include "exercises/shapes/convolution.cuh"

constexpr int max_filter = 5;

/// Any convolution, with a thread for each output.
void conv_direct(Convolution conv, const float* x, const float* w, float* y);
LAB_FUNCTION(conv_direct);

/// The same through shared memory. The stride and the dilation are 1, and R and S are at most max_filter.
void conv_tiled(Convolution conv, const float* x, const float* w, float* y);
LAB_FUNCTION(conv_tiled);

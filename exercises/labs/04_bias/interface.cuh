/// @file
/// Lab 4: what you write.
#pragma once

#include "exercises/lab.cuh"

/// The order of the axes in memory. The last one is contiguous.
enum class Layout { nchw, nhwc };

struct Sizes {
  int N, C, H, W;
};

/// Adds bias[c] to every element of y in channel c. y is packed.
void add_bias(Layout layout, Sizes sizes, const float* bias, float* y);
LAB_FUNCTION(add_bias);

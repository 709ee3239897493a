/// @file
/// Lab 8: what you write.
#pragma once

#include "exercises/lab.cuh"

enum class Mode { max, mean };

/// Output (p, q) covers the window x window cells from (p * stride - pad, q * stride - pad) on.
struct Pooling {
  Mode mode;
  int planes;      ///< Images times channels. Each is pooled by itself.
  int H, W, P, Q;  ///< x is planes x H x W, and y is planes x P x Q. Both are packed.
  int window, pad, stride;
};

/// Padding holds no values: it never wins a maximum, and does not count in a mean's divisor.
void pool_forward(Pooling pool, const float* x, float* y);
LAB_FUNCTION(pool_forward);

/// A maximum's gradient goes to the first cell, in row-major order, that holds it. A mean's is shared evenly.
void pool_backward(Pooling pool, const float* x, const float* dy, float* dx);
LAB_FUNCTION(pool_backward);

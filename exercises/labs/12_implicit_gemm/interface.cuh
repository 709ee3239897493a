/// @file
/// Lab 12: what you write.
#pragma once

#include "exercises/lab.cuh"
#include "exercises/shapes/convolution.cuh"

/// Fills a packed matrix with C * R * S rows and N * P * Q columns. In row (c * R + r) * S + s and column
/// (n * P + p) * Q + q stands the input that tap (c, r, s) meets for output (n, p, q), or 0 for padding.
void im2col(Convolution conv, const float* x, float* columns);
LAB_FUNCTION(im2col);

/// The convolution, as w times that matrix, but without ever storing it.
void conv_implicit_gemm(Convolution conv, const float* x, const float* w, float* y);
LAB_FUNCTION(conv_implicit_gemm);

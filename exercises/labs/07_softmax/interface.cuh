/// @file
/// Lab 7: what you write. All tensors are packed matrices, and the softmax runs along each row.
#pragma once

#include "exercises/lab.cuh"

/// y = exp(x) / the row's sum of exp(x), or the logarithm of that.
void softmax_forward(int rows, int columns, bool logarithm, const float* x, float* y);
LAB_FUNCTION(softmax_forward);

/// dx = y * (dy - the row's sum of y * dy), or for the logarithm dy - exp(y) * the row's sum of dy.
void softmax_backward(int rows, int columns, bool logarithm, const float* y, const float* dy, float* dx);
LAB_FUNCTION(softmax_backward);

/// @file
/// Lab N: what you write.
#pragma once

#include "exercises/lab.cuh"

/// y[i] = x[n - 1 - i].
void reverse(int n, const float* x, float* y);
LAB_FUNCTION(reverse);

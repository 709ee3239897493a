/// @file
/// Lab 2: what you write.
#pragma once

#include "exercises/lab.cuh"

struct Problem {
  int N, C, H, W;  ///< x: images, channels, height and width.
  int K, R, S;     ///< w is K x C x R x S, and packed. y is N x K x P x Q, and you work out P and Q.
  int pad, stride, dilation;
};

/// Element (n, c, h, w) of a tensor lies at n * strides.n + c * strides.c + h * strides.h + w * strides.w.
struct Strides {
  int n, c, h, w;
};

void convolve(Problem problem, const float* x, Strides x_strides, const float* w, float* y, Strides y_strides);
LAB_FUNCTION(convolve);

/// @file
/// Lab 14: what you write. x, y, dy and dx are packed N x C x S, and the other arrays have an element for each channel.
#pragma once

#include "exercises/lab.cuh"

struct BatchNorm {
  int N, C, S;
  float epsilon;
  float factor;  ///< How far the running statistics move towards this batch's.
};

/// The handout has the formulas. The running statistics are read and written, and the saved ones only written.
void batch_norm_forward(BatchNorm norm, const float* x, const float* scale, const float* bias, float* y,
                        float* running_mean, float* running_variance, float* saved_mean, float* saved_inverse_std);
LAB_FUNCTION(batch_norm_forward);

void batch_norm_backward(BatchNorm norm, const float* x, const float* dy, const float* scale, const float* saved_mean,
                         const float* saved_inverse_std, float* dx, float* dscale, float* dbias);
LAB_FUNCTION(batch_norm_backward);

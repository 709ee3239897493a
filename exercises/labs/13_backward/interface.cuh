/// @file
/// Lab 13: what you write. A gradient has the shape of its tensor.
#pragma once

#include "exercises/lab.cuh"
#include "exercises/shapes/convolution.cuh"

/// dx[n][c][h][v] is the sum of w[k][c][r][s] * dy[n][k][p][q], over every product in which that input took part.
void conv_backward_data(Convolution conv, const float* w, const float* dy, float* dx);
LAB_FUNCTION(conv_backward_data);

/// dw[k][c][r][s] is the sum of x[n][c][h][v] * dy[n][k][p][q], over every product in which that weight took part.
void conv_backward_filter(Convolution conv, const float* x, const float* dy, float* dw);
LAB_FUNCTION(conv_backward_filter);

/// @file
/// Lab 3: what you write.
#pragma once

#include "exercises/lab.cuh"

enum class Activation { relu, tanh };

/// y = alpha * f(x) + beta * y, for n elements. If beta is 0, y holds rubbish and must not be read.
void activation_forward(Activation f, int n, float alpha, const float* x, float beta, float* y);
LAB_FUNCTION(activation_forward);

/// dx = f'(x) * dy, given y = f(x) in place of x.
void activation_backward(Activation f, int n, const float* y, const float* dy, float* dx);
LAB_FUNCTION(activation_backward);

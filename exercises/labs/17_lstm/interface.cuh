/// @file
/// Lab 17: what you write. All tensors are packed, and the handout has the formulas.
#pragma once

#include "exercises/lab.cuh"

struct Lstm {
  int T, N;  ///< Steps, and sequences in the batch.
  int I, H;  ///< The sizes of an input and of a state.
};

/// x is T x N x I. W is 4H x I, R is 4H x H, and each bias has 4H: H rows for each of the gates i, f, g and o.
/// h0, c0 and c are N x H. y is T x N x H, and gets h after every step; c gets the last cell state.
/// `gates` is T x N x 4H floats, for you to use as you like.
void lstm_forward(Lstm lstm, const float* x, const float* W, const float* R, const float* bias_W, const float* bias_R,
                  const float* h0, const float* c0, float* gates, float* y, float* c);
LAB_FUNCTION(lstm_forward);

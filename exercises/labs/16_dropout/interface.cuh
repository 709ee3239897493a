/// @file
/// Lab 16: what you write, and the generator that you are given.
#pragma once

#include "exercises/lab.cuh"
#include "exercises/shapes/philox.cuh"

struct Dropout {
  int n;          ///< Elements. The mask has (n + 7) / 8 bytes.
  float rate;     ///< The share that is dropped. rate * 65536 is a whole number.
  unsigned seed;  ///< For the next mask to be drawn.
};

/// Draws a mask, in which bit i % 8 of byte i / 8 is set if element i is kept. y is x / (1 - rate) there, and else 0.
void dropout_forward(Dropout dropout, const float* x, float* y, unsigned char* mask);
LAB_FUNCTION(dropout_forward);

/// The same from dy to dx, with the mask of an earlier forward pass.
void dropout_backward(Dropout dropout, const float* dy, const unsigned char* mask, float* dx);
LAB_FUNCTION(dropout_backward);

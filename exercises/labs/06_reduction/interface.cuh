/// @file
/// Lab 6: what you write.
#pragma once

#include "exercises/lab.cuh"

/// `partials` has so many floats, for you to use as you like. It and `result` start as rubbish.
constexpr int max_partials = 1024;

/// *result = the sum of x's n elements.
void reduce_sum(int n, const float* x, float* partials, float* result);
LAB_FUNCTION(reduce_sum);

/// *result = the greatest of x's n elements.
void reduce_max(int n, const float* x, float* partials, float* result);
LAB_FUNCTION(reduce_max);

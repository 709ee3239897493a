/// @file
/// Lab 10: what you write.
#pragma once

#include "exercises/lab.cuh"

/// C = A B. A is M x K, B is K x N and C is M x N. All are row-major and packed.
void gemm_shared(int M, int N, int K, const float* A, const float* B, float* C);
LAB_FUNCTION(gemm_shared);

/// @file
/// Lab 11: what you write.
#pragma once

#include "exercises/lab.cuh"

/// A is M x K, B is K x N and C is M x N. All are row-major, and start at a multiple of 16 bytes.
struct Gemm {
  int M, N, K;
  int lda, ldb, ldc;  ///< The elements from one row's start to the next. They may be more than a row has, and odd.
};

/// C = A B.
void gemm_registers(Gemm gemm, const float* A, const float* B, float* C);
LAB_FUNCTION(gemm_registers);

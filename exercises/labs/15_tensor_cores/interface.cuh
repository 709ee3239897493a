/// @file
/// Lab 15: what you write. simt/mma.cuh has the two instructions.
#pragma once

#include "exercises/lab.cuh"

/// C[m][n] is the sum over k of A[m][k] * B[n][k]: both inputs have k contiguous, so B is stored transposed.
/// All three are packed. K is a multiple of 8, so that every row of A and B starts at a multiple of 16 bytes.
void gemm_mma(int M, int N, int K, const __half* A, const __half* B, float* C);
LAB_FUNCTION(gemm_mma);

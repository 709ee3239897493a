/// @file
/// The transpose of A B is that of B times that of A. So one kernel serves a row-major C and a column-major one.
#pragma once

#include "simt/kernel.cuh"

namespace tierdnn::tier2::gemm {

/// The `Operands` of the first two rungs, with M and N exchanged.
template <class Operands>
struct Transposed {
  using Real = typename Operands::Real;

  explicit Transposed(const Operands& p) : M(p.N), N(p.M), K(p.K), p(p) {}

  __device__ Real a(int batch, int m, int k) const { return p.b(batch, k, m); }
  __device__ Real b(int batch, int k, int n) const { return p.a(batch, n, k); }
  __device__ void store(int batch, int m, int n, Real acc) const { p.store(batch, n, m, acc); }

  int M, N, K;
  Operands p;
};

}  // namespace tierdnn::tier2::gemm

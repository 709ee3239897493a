/// @file
/// Copies of operands that the fast kernels cannot load as they lie.
#pragma once

#include "api/contract/schedule.hpp"
#include "tier2_optimized_cuda/matmul/matrices.cuh"

namespace tierdnn::tier2::matmul {

inline bool has_row_vectors(const Matrices& matrices, const Schedule& schedule) {
  return matrices.has_row_vectors() && !schedule.may_be_misaligned(matrices.data);
}

/// The matrices with rows of aligned vectors: themselves if possible, or else a copy in the workspace.
Matrices with_row_vectors(const Matrices& given, Schedule& schedule);

/// No copy takes more blocks than this.
double pack_blocks(const Matrices& from);

}  // namespace tierdnn::tier2::matmul

/// @file
/// The one case that the first two rungs cover.
#pragma once

#include "api/contract/packing.hpp"
#include "api/contract/problems/reduction.hpp"
#include "tier2_optimized_cuda/common/axes.hpp"
#include "tier2_optimized_cuda/common/long_sums.hpp"

namespace tierdnn::tier2 {

/// A sum or a mean of floats, whose rows lie one after another, and are short enough for so many threads.
inline Support is_sum_of_packed_rows(const ReduceTensor& p, int threads) {
  if (p.reduction.op != CUDNN_REDUCE_TENSOR_ADD && p.reduction.op != CUDNN_REDUCE_TENSOR_AVG) {
    return decline("it is not a sum or a mean");
  }
  const bool packed = is_packed(p.rows(), CUDNN_TENSOR_NCHW) && is_packed(p.c, CUDNN_TENSOR_NCHW);
  return first_objection({floats_and_small_offsets({p.a, p.c}), packed ? accept : decline("the rows are not packed"),
                          sum_is_short(1.0 * p.reduction.terms / threads)});
}

}  // namespace tierdnn::tier2

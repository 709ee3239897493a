/// @file
/// What some of a query's keys add to its result, and how such parts merge.
#pragma once

#include "tier2_optimized_cuda/attention/tile/running_softmax.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2::attention {

/// Four columns of a row of y, before the division.
struct SoftmaxPart {
  /// For the part that has all the keys.
  __device__ void store(const Results& results, TilePlace at, int quad) const {
    const float sum = scaling.y, factor = 1 / sum;
    const Floats<4> values = sum == 0 ? Floats<4>{} : Floats<4>{y.x * factor, y.y * factor, y.z * factor, y.w * factor};
    const Tokens& to = results.y;
    const std::int64_t offset = to.view.offset(at.b, at.h, at.first_token, 4 * quad);
    if (to.has_vectors) {
      if (to.type == CUDNN_DATA_FLOAT) Vector<float, 4>::pack(values).store(to.as<float>() + offset);
      if (to.type == CUDNN_DATA_HALF) Vector<Half, 4>::pack(values).store(to.as<Half>() + offset);
      if (to.type == CUDNN_DATA_BFLOAT16) Vector<BFloat16, 4>::pack(values).store(to.as<BFloat16>() + offset);
    } else {
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (4 * quad + c < to.width) to.store(offset + c * to.view.stride_c, values[c]);
      }
    }
    if (results.lse && quad == 0) results.lse(at.b, at.h, at.first_token) = shift_for(scaling.x) + log(sum);
  }

  float2 scaling{hidden, 0};  ///< The scores' maximum, and the sum of their exponentials relative to it.
  float4 y{};
};

// [merge]
/// Brings `part_of(0)`, `part_of(1)` and so on to their common maximum, and adds them up.
template <int Count, class PartOf>
__device__ SoftmaxPart merge_parts(const PartOf& part_of) {
  SoftmaxPart parts[Count], all;
#pragma unroll
  for (int i = 0; i < Count; ++i) parts[i] = part_of(i);
#pragma unroll
  for (int i = 0; i < Count; ++i) all.scaling.x = fmaxf(all.scaling.x, parts[i].scaling.x);
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const float factor = simt::approximate_exp(parts[i].scaling.x - shift_for(all.scaling.x));
    const float4 y = parts[i].y;
    all.scaling.y += factor * parts[i].scaling.y;
    all.y = {all.y.x + factor * y.x, all.y.y + factor * y.y, all.y.z + factor * y.z, all.y.w + factor * y.w};
  }
  return all;
}
// [merge]

}  // namespace tierdnn::tier2::attention

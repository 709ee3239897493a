/// @file
/// The values of a chain's random steps, for all tiers.
#pragma once

#include "api/contract/attention_dropout.hpp"
#include "api/contract/problems/pointwise.hpp"

namespace tierdnn::math {

/// Seeds come as two int32, the low one first.
R123_CUDA_DEVICE inline std::uint64_t eight_bytes_at(const void* data) {
  const auto* halves = static_cast<const std::uint32_t*>(data);
  return std::uint64_t{halves[1]} << 32 | halves[0];
}

/// Element i of a tensor, in row-major order. Its last two axes count as queries and keys, so a mask is the very one
/// that fused attention draws.
R123_CUDA_DEVICE inline double random_value(const ChainStep& step, const void* seed, const void* offset,
                                            const Shape& shape, std::int64_t i) {
  const AttentionDropout source{eight_bytes_at(seed), eight_bytes_at(offset),
                                AttentionDropout::threshold_for(1 - step.coef)};
  const int columns = shape[shape.rank - 1], rows = shape.rank > 1 ? shape[shape.rank - 2] : 1;
  const auto matrix = static_cast<unsigned>(i / columns / rows), row = static_cast<unsigned>(i / columns % rows),
             column = static_cast<unsigned>(i % columns);
  if (step.kind == ChainStep::Kind::bernoulli) return source.keeps(matrix, row, column);

  const philox4x32_ctr_t bits = source.draw(matrix, row, column / 32, column % 32);
  const double first = (bits.v[0] >> 8) * 0x1p-24;  // Below 1 even as a float.
  if (step.kind == ChainStep::Kind::uniform) return first;
  return sqrt(-2 * log((bits.v[1] + 0.5) * 0x1p-32)) * cos(6.283185307179586 * first);  // Box and Muller's.
}

}  // namespace tierdnn::math

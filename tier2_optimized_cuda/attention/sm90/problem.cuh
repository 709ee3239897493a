/// @file
/// What both passes know of a problem: whether TMA can load it, and which kernel serves it.
#pragma once

#include "device_math/attention.cuh"
#include "tier2_optimized_cuda/attention/planning.cuh"
#include "tier2_optimized_cuda/common/alignment.hpp"

namespace tierdnn::tier2::attention::sm90 {

inline constexpr int tile_keys = 128;

/// Its rows must be packed, and made of aligned vectors of 16 bytes.
inline bool tma_can_move(const Tensor& tensor) {
  const HeadView<Half> view(tensor);
  return is_aligned(tensor.data, 16) && view.stride_c == 1 &&
         (view.stride_b | view.stride_h | view.stride_token) % 8 == 0;
}

inline Support suits_hopper(const Attention& p, const Context& context, std::initializer_list<Tensor> others) {
  if (size_of(p.q.type) != 2) return decline("it needs half or bfloat16");
  if (std::max(p.width(), p.value_width()) > 128 || (p.width() | p.value_width()) % 8 != 0)
    return decline("it needs widths that are multiples of 8, up to 128");
  if (!tma_can_move(p.q) || !tma_can_move(p.k) || !tma_can_move(p.v) || !std::ranges::all_of(others, tma_can_move))
    return decline("TMA needs packed rows that are aligned to 16 bytes");
  if (is_given(p.bias) && (p.bias.type != p.q.type || !tma_can_move(p.bias)))
    return decline("TMA needs a bias of q's type, whose rows are packed and aligned to 16 bytes");
  if (!is_given(p.bias) && !(p.scale > 1e-30 && p.scale < 1e30))
    return decline("it takes the maximum before it scales, so the scale must be positive");
  return first_objection({gemm::may_use_wgmma(CUDNN_TENSOR_OP_MATH, context), suits_tiles(p, false)});
}

/// Calls `body<T, Width, Extras>()` with the kernel's constants. TMA pads narrower heads with zeros.
/// `Extras` are a bias or dropout, whose code and shared memory would slow the plain case.
template <class Body>
void with_variant(const Attention& p, const Body& body) {
  const bool is_wide = std::max(p.width(), p.value_width()) > 64, has_extras = is_given(p.bias) || p.dropout > 0;
  with_index<8>(4 * (p.q.type == CUDNN_DATA_HALF) + 2 * is_wide + has_extras, [&]<int Bits>() {
    body.template operator()<std::conditional_t<Bits / 4 == 1, Half, BFloat16>, 64 << Bits / 2 % 2, Bits % 2 == 1>();
  });
}

/// What the kernels of both passes are given, besides their tensors.
struct Options : math::AttentionOptions {
  explicit Options(const Attention& p)
      : AttentionOptions(p),
        has_bias(is_given(p.bias)),
        scale(static_cast<float>(p.scale)),
        unit(has_bias ? 1 : scale),
        boost(static_cast<float>(1 / (1 - p.dropout))) {}

  bool has_bias;
  float scale;
  float unit;   ///< What the scores must still be multiplied by, once any bias is in.
  float boost;  ///< For the probabilities that dropout keeps.
};

/// How many keys a tile of `rows` queries meets: at most, and on average.
struct Reach {
  double longest, mean;
};

inline Reach reach_of(const Attention& p, int rows) {
  if (p.causal == Causal::none) return {1.0 * p.keys(), 1.0 * p.keys()};
  const double last = p.causal == Causal::top_left ? std::min(p.keys(), p.queries()) : p.keys();
  const double mean = std::min(last, last - (std::min(p.keys(), p.queries()) - rows) / 2.0);
  const double window = p.window > 0 ? 1.0 * p.window + rows : last;
  return {std::min(last, window), std::min(mean, window)};
}

/// threadIdx.x / 32 and the like. The shuffle tells the compiler that all lanes agree on it, as wgmma's operands must.
__device__ inline int uniform(int value) { return __shfl_sync(simt::all_lanes, value, 0); }

}  // namespace tierdnn::tier2::attention::sm90

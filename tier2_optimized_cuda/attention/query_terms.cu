/// @file
/// The first step of every backward rung: each query's dy . y, beside its log-sum-exp.
#include "tier2_optimized_cuda/attention/planning.cuh"
#include "tier2_optimized_cuda/attention/tile/gradients.cuh"
#include "tier2_optimized_cuda/attention/tile/warp_mma.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2::attention {
namespace {

constexpr int terms_team = 8, terms_queries = 32;

template <class T>
__global__ void query_terms_kernel(GradientInputs p, Tokens y, HeadView<const float> lse, bool in_tf32, float* to_clear,
                                   int cleared) {
  const int tiles = p.padded_queries / terms_queries, head = blockIdx.x / tiles, b = head / p.H, h = head % p.H;
  const int query = blockIdx.x % tiles * terms_queries + threadIdx.x / terms_team, member = threadIdx.x % terms_team;
  const float own_lse = query < p.mask_of(b).queries ? lse(b, h, query) : hidden;
  const int width = query < p.queries ? y.width : 0;

  // Delta is subtracted from dy . v, which it often nearly cancels. So dy is rounded here as it will be there.
  const auto as_used = [&](float dy) { return in_tf32 ? __uint_as_float(nudge_for_tf32(dy) & 0xFFFFE000) : dy; };
  float delta = 0;
  if (y.has_vectors && p.dy.has_vectors) {
    using Packed = Vector<T, full_width<T>>;
    for (int c = member * full_width<T>; c < width; c += terms_team * full_width<T>) {
      const auto results = Packed::load(y.as<T>() + y.view.offset(b, h, query) + c).unpack();
      const auto gradients = Packed::load(p.dy.as<T>() + p.dy.view.offset(b, h, query) + c).unpack();
      for (int e = 0; e < full_width<T>; ++e) delta += results[e] * as_used(gradients[e]);
    }
  } else {
    for (int c = member; c < width; c += terms_team)
      delta += widen(y.as<T>()[y.view.offset(b, h, query, c)]) *
               as_used(widen(p.dy.as<T>()[p.dy.view.offset(b, h, query, c)]));
  }
  delta = warp_reduce(delta, [](float x, float z) { return x + z; }, 1, terms_team);

  const std::int64_t place = p.place_of(b, h, query);
  if (member == 0) p.terms[place] = own_lse == hidden ? QueryTerms{-hidden, 0} : QueryTerms{own_lse, delta};
  for (int c = 4 * member; c < cleared; c += 4 * terms_team)
    *reinterpret_cast<float4*>(to_clear + place * cleared + c) = {};
}

}  // namespace

void launch_query_terms(const AttentionBackward& p, const GradientInputs& inputs, const Context& context,
                        float* to_clear, int cleared) {
  with_small_type(p.q.type, [&]<class T>() {
    simt::launch(query_terms_kernel<T>, static_cast<unsigned>(GradientInputs::terms_of(p) / terms_queries),
                 terms_queries * terms_team, 0, context.stream, inputs, Tokens(p.y), HeadView<const float>(p.lse),
                 sizeof(T) == 4 && uses_mma(p, context), to_clear, cleared);
  });
}

}  // namespace tierdnn::tier2::attention

/// @file
/// Pooling whose window is the whole image.
///
/// @par Bottleneck
/// With one window to a channel, `bundles` has few threads, and each walks a whole image by itself.
/// @par Idea
/// This is a reduction, and a mean's gradient is a broadcast. Hand them to those primitives' kernels.
/// @par Applies when
/// There is one window and no padding; but not to a maximum's backward pass.
/// @par Numerics and ceiling
/// Theirs. The large tensor crosses the bus once.
#include "tier2_optimized_cuda/common/axes.hpp"
#include "tier2_optimized_cuda/common/vector.cuh"
#include "tier2_optimized_cuda/pooling/geometry.cuh"
#include "tier2_optimized_cuda/reduction/reduce.hpp"
#include "tier2_optimized_cuda/tensor_operations/copy.hpp"

namespace tierdnn::tier2 {
namespace {

constexpr About about{"global", "a window that is the whole image makes a reduction"};
constexpr Verdict not_global = decline("the window is not the whole image");

Verdict applies(const PoolingForward& p, const Context&) {
  return is_global(p.pool) ? small_types_and_offsets({p.x, p.y}) : not_global;
}

Verdict applies(const PoolingBackward& p, const Context&) {
  if (p.pool.is_max) return decline("a maximum's gradient is no broadcast");
  return is_global(p.pool) ? small_types_and_offsets({p.dy, p.dx}) : not_global;
}

void run(const PoolingForward& p, const Context& context) {
  const Reduction reduction{p.pool.is_max ? CUDNN_REDUCE_TENSOR_MAX : CUDNN_REDUCE_TENSOR_AVG, p.pool.propagate_nan,
                            p.y.elements(), volume(p.pool.H)};
  with_small_type(p.x.type, [&]<class T> { reduce({reduction, p.x, p.y, {}, p.blend}, lowest<T>, context); });
}

void run(const PoolingBackward& p, const Context& context) {
  copy({p.dy, p.dx, {p.blend.alpha / static_cast<double>(volume(p.pool.H)), p.blend.beta}}, context);
}

}  // namespace

Rungs global_pooling_rungs() {
  return {Rung<PoolingForward>{.about = about, .applies = applies, .run = run},
          Rung<PoolingBackward>{.about = about, .applies = applies, .run = run}};
}

}  // namespace tierdnn::tier2

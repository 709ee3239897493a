/// @file
/// Reduction with one thread per output. Reducing a whole tensor leaves all the work to one thread.
#include "device_math/reduction.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [reduce]
template <class T>
__global__ void reduce_kernel(Reduction reduction, FlatView<const T> rows, FlatView<T> c,
                              FlatView<std::int32_t> indices, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < reduction.outputs; i += gridDim.x * blockDim.x) {
    const auto term = [&](std::int64_t t) {
      return math::to_term<LongSum>(reduction.op, widen(rows[i * reduction.terms + t]));
    };
    LongSum total = term(0);
    std::int64_t winner = 0;
    for (std::int64_t t = 1; t < reduction.terms; ++t) {
      if (!reduction.selects()) {
        total = math::merge(reduction.op, total, term(t));
      } else if (math::beats(reduction, term(t), total)) {
        total = term(t);
        winner = t;
      }
    }
    blend.store(c[i], math::finish(reduction, total));
    if (indices) indices[i] = static_cast<std::int32_t>(winner);
  }
}
// [reduce]

void run(const ReduceTensor& p, const Context& context) {
  with_type(p.a.type, [&]<class T>() {
    reduce_kernel<T><<<blocks_for(p.reduction.outputs), block_threads, 0, context.stream>>>(p.reduction, p.rows(), p.c,
                                                                                            p.indices, p.blend);
  });
}

}  // namespace

Rungs reduction_rungs() { return {naive<ReduceTensor>(run)}; }

}  // namespace tierdnn::tier1

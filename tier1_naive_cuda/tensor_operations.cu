/// @file
/// Arithmetic on whole tensors, with one thread per output element.
#include "api/contract/problems/tensor_operations.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [add]
template <class T>
__global__ void add_kernel(std::int64_t count, FlatView<const T> a, FlatView<T> c, Blend blend) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    blend.store(c[i], blend.alpha == 0 ? 0 : widen(a[i]));
  }
}
// [add]

void run(const AddTensor& p, const Context& context) {
  const std::int64_t count = p.c.elements();
  with_type(p.c.type, [&]<class T> {
    launch_for_each(count, context.stream, add_kernel<T>, count, p.a.broadcast_to(p.c.shape), p.c, p.blend);
  });
}

}  // namespace

Rungs tensor_operation_rungs() { return {naive<AddTensor>(run)}; }

}  // namespace tierdnn::tier1

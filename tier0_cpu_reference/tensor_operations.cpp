/// @file
/// Arithmetic on whole tensors, by its definition.
#include "api/contract/problems/tensor_operations.hpp"

#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [add]
/// The blend does the adding. With alpha 0, a is left unread so that its NaNs stay out.
template <class T>
void add(std::int64_t count, FlatView<const T> a, FlatView<T> c, Blend blend) {
  for (std::int64_t i = 0; i < count; ++i) blend.store(c[i], blend.alpha == 0 ? 0 : double{a[i]});
}
// [add]

void run(const AddTensor& p, const Context&) {
  with_type(p.c.type, [&]<class T> { add<T>(p.c.elements(), p.a.broadcast_to(p.c.shape), p.c, p.blend); });
}

}  // namespace

Rungs tensor_operation_rungs() { return {reference<AddTensor>(run)}; }

}  // namespace tierdnn::tier0

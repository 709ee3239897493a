/// @file
/// The entry points for arithmetic on whole tensors.
#include "api/contract/problems/tensor_operations.hpp"

#include "api/entry/operation.hpp"

using namespace tierdnn;

namespace {

void describe(ProblemLine& line, const AddTensor& p) {
  line.start("add").add("x", p.c.shape).add("a", p.a.shape).add(p.blend);
}

}  // namespace

cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t aDesc, const void* A,
                             const void* beta, cudnnTensorDescriptor_t cDesc, void* C) {
  return entry([&] {
    AddTensor p{bind("a", aDesc, A), bind("c", cDesc, C)};
    require_broadcast(p.a, p.c);
    p.blend = blend_of(alpha, beta, p.c.type);
    dispatch(handle, {p, {writes(p.c), reads(p.a)}, describe});
  });
}

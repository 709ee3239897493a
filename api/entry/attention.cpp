/// @file
/// Attention's entry points.
#include "api/contract/problems/attention.hpp"

#include <cmath>

#include "api/entry/tensor.hpp"
#include "api/operations/common/math_type.hpp"
#include "api/runtime/dispatch.hpp"

using namespace tierdnn;

namespace {

/// A tensor as the C interface takes it. A size query has no data.
struct Described {
  cudnnTensorDescriptor_t desc;
  const void* data = nullptr;

  Tensor named(const char* name) const { return bind(name, desc, data); }

  /// Of rank 0 if there is no descriptor. Otherwise `pad` gives it four axes.
  Tensor optional(const char* name, Tensor (*pad)(Tensor, int)) const {
    require(desc != nullptr || data == nullptr, "{0} is given, but {0}Desc is null", name);
    return desc ? pad(named(name), 4) : Tensor{};
  }
};

enum class AttentionCall { query, run };

Attention attention_of(AttentionCall call, const tierdnnAttention_t* options, Described q, Described k, Described v) {
  const tierdnnAttention_t given = options ? *options : tierdnnAttention_t{};
  const auto data = [&](const void* pointer) { return call == AttentionCall::run ? pointer : nullptr; };
  require_enumerator(given.causal, TIERDNN_CAUSAL_BOTTOM_RIGHT, "causal");

  Attention p;
  p.q = q.named("q");
  p.k = k.named("k");
  p.v = v.named("v");
  p.bias = Described{given.biasDesc, data(given.bias)}.optional("bias", with_leading_axes);
  if (given.queryLengths) p.query_lengths = packed("queryLengths", CUDNN_DATA_INT32, {p.B()}, data(given.queryLengths));
  if (given.keyLengths) p.key_lengths = packed("keyLengths", CUDNN_DATA_INT32, {p.B()}, data(given.keyLengths));
  if (given.dropout != 0) {
    p.seed = packed("seed", CUDNN_DATA_INT32, {2}, data(given.seed));
    p.offset = packed("offset", CUDNN_DATA_INT32, {2}, data(given.offset));
  }
  p.scale = given.scale ? *given.scale : 1 / std::sqrt(p.width());
  p.causal = static_cast<Causal>(given.causal);
  p.window = given.window;
  p.dropout = given.dropout;
  const bool tensor_cores = given.allowTf32 || size_of(p.q.type) == 2;
  p.math = math_for(p.q.type, tensor_cores ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH);
  return p;
}

AttentionForward attention_forward_of(const Attention& shared, Described y, Described lse) {
  return {shared, y.named("y"), lse.optional("lse", with_trailing_axes)};
}

AttentionBackward attention_backward_of(const Attention& shared, const tierdnnAttention_t* options, Described y,
                                        Described lse, Described dy, Described dq, Described dk, Described dv,
                                        Described dbias) {
  return {shared,
          y.named("y"),
          with_trailing_axes(lse.named("lse"), 4),
          dy.named("dy"),
          dq.named("dq"),
          dk.named("dk"),
          dv.named("dv"),
          dbias.optional("dbias", with_leading_axes),
          options != nullptr && options->deterministic != 0};
}

}  // namespace

cudnnStatus_t tierdnnGetAttentionForwardWorkspaceSize(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                                      cudnnTensorDescriptor_t qDesc, cudnnTensorDescriptor_t kDesc,
                                                      cudnnTensorDescriptor_t vDesc, cudnnTensorDescriptor_t yDesc,
                                                      cudnnTensorDescriptor_t lseDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    const Attention shared = attention_of(AttentionCall::query, options, {qDesc}, {kDesc}, {vDesc});
    *bytes = workspace_for(*handle, attention_forward_of(shared, {yDesc}, {lseDesc}));
  });
}

cudnnStatus_t tierdnnAttentionForward(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                      cudnnTensorDescriptor_t qDesc, const void* q, cudnnTensorDescriptor_t kDesc,
                                      const void* k, cudnnTensorDescriptor_t vDesc, const void* v, void* workspace,
                                      size_t workspaceBytes, cudnnTensorDescriptor_t yDesc, void* y,
                                      cudnnTensorDescriptor_t lseDesc, void* lse) {
  return entry([&] {
    const Attention shared = attention_of(AttentionCall::run, options, {qDesc, q}, {kDesc, k}, {vDesc, v});
    dispatch(handle, attention_forward_of(shared, {yDesc, y}, {lseDesc, lse}), {workspace, workspaceBytes});
  });
}

cudnnStatus_t tierdnnGetAttentionBackwardWorkspaceSize(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                                       cudnnTensorDescriptor_t qDesc, cudnnTensorDescriptor_t kDesc,
                                                       cudnnTensorDescriptor_t vDesc, cudnnTensorDescriptor_t yDesc,
                                                       cudnnTensorDescriptor_t lseDesc, cudnnTensorDescriptor_t dyDesc,
                                                       cudnnTensorDescriptor_t dqDesc, cudnnTensorDescriptor_t dkDesc,
                                                       cudnnTensorDescriptor_t dvDesc,
                                                       cudnnTensorDescriptor_t dbiasDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    const Attention shared = attention_of(AttentionCall::query, options, {qDesc}, {kDesc}, {vDesc});
    *bytes = workspace_for(*handle, attention_backward_of(shared, options, {yDesc}, {lseDesc}, {dyDesc}, {dqDesc},
                                                          {dkDesc}, {dvDesc}, {dbiasDesc}));
  });
}

cudnnStatus_t tierdnnAttentionBackward(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                       cudnnTensorDescriptor_t qDesc, const void* q, cudnnTensorDescriptor_t kDesc,
                                       const void* k, cudnnTensorDescriptor_t vDesc, const void* v,
                                       cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t lseDesc,
                                       const void* lse, cudnnTensorDescriptor_t dyDesc, const void* dy, void* workspace,
                                       size_t workspaceBytes, cudnnTensorDescriptor_t dqDesc, void* dq,
                                       cudnnTensorDescriptor_t dkDesc, void* dk, cudnnTensorDescriptor_t dvDesc,
                                       void* dv, cudnnTensorDescriptor_t dbiasDesc, void* dbias) {
  return entry([&] {
    const Attention shared = attention_of(AttentionCall::run, options, {qDesc, q}, {kDesc, k}, {vDesc, v});
    dispatch(handle,
             attention_backward_of(shared, options, {yDesc, y}, {lseDesc, lse}, {dyDesc, dy}, {dqDesc, dq},
                                   {dkDesc, dk}, {dvDesc, dv}, {dbiasDesc, dbias}),
             {workspace, workspaceBytes});
  });
}

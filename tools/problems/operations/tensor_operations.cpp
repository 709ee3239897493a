/// @file
/// Problem lines for arithmetic on whole tensors.
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

Dims dims_or(const Trial& t, const char* key, const Dims& fallback) {
  return t.line.has(key) ? t.line.integers(key) : fallback;
}

Work add(Trial& t) {
  const Scalars s(t);
  const Argument a = t.input("a", t.line.integers("a"), {.written = t.in_place()});
  const Argument c = t.output_over(a, "c", t.line.integers("x"));
  return {"add",
          {[=, &t] { CALL(t.library, cudnnAddTensor, t.handle, s.alpha, a.desc, a.data, s.beta, c.desc, c.data); }}};
}

Work binary(Trial& t) {
  const auto op = t.line.choice<cudnnOpTensorOp_t>("op", {"add", "mul", "min", "max", "sqrt", "not"});
  cudnnOpTensorDescriptor_t f = NEW_DESCRIPTOR(t, OpTensor);
  CALL(t.library, cudnnSetOpTensorDescriptor, f, op, t.wide_type, nan_option(t));

  const Scalars s(t);
  const void* alpha2 = t.scalar(t.line.number("alpha2", 1));
  const Dims dims = t.line.integers("x"), b_dims = dims_or(t, "b", dims);
  const Argument a = t.input("a", dims_or(t, "a", dims), {.written = t.in_place()});
  const Argument b = op == CUDNN_OP_TENSOR_SQRT || op == CUDNN_OP_TENSOR_NOT ? a : t.input("b", b_dims);
  const Argument c = t.output_over(a, "c", dims);
  return {"binary", {[=, &t] {
            CALL(t.library, cudnnOpTensor, t.handle, f, s.alpha, a.desc, a.data, alpha2, b.desc, b.data, s.beta, c.desc,
                 c.data);
          }}};
}

Work reduce(Trial& t) {
  const auto op = t.line.choice<cudnnReduceTensorOp_t>(
      "op", {"add", "mul", "min", "max", "amax", "avg", "norm1", "norm2", "mul_no_zeros"});
  const auto wanted = t.line.flag("indices") ? CUDNN_REDUCE_TENSOR_FLATTENED_INDICES : CUDNN_REDUCE_TENSOR_NO_INDICES;
  cudnnReduceTensorDescriptor_t f = NEW_DESCRIPTOR(t, ReduceTensor);
  CALL(t.library, cudnnSetReduceTensorDescriptor, f, op, t.wide_type, nan_option(t), wanted, CUDNN_32BIT_INDICES);

  const Scalars s(t);
  const Dims to = t.line.integers("to");
  const Argument a = t.input("a", t.line.integers("x")), c = t.output("c", to);
  std::size_t workspace_bytes = 0, indices_bytes = 0;
  CALL(t.library, cudnnGetReductionWorkspaceSize, t.handle, f, a.desc, c.desc, &workspace_bytes);
  CALL(t.library, cudnnGetReductionIndicesSize, t.handle, f, a.desc, c.desc, &indices_bytes);
  const Scratch workspace = t.scratch(workspace_bytes);
  void* indices = indices_bytes == 0 ? nullptr : t.output("indices", to, {"unset", "nchw", CUDNN_DATA_INT32}).data;
  return {"reduce", {[=, &t] {
            CALL(t.library, cudnnReduceTensor, t.handle, f, indices, indices_bytes, workspace.data, workspace.bytes,
                 s.alpha, a.desc, a.data, s.beta, c.desc, c.data);
          }}};
}

Work transform(Trial& t) {
  const Scalars s(t);
  const Dims dims = t.line.integers("x");
  const std::string layout = layout_in(t.line, "to", t.layout);
  const Argument x = t.input("x", dims_or(t, "from", dims), {.written = t.in_place()});
  const Argument y = t.in_place()
                         ? t.output_over(x, "y", dims)
                         : t.output("y", dims, {.layout = layout.c_str(), .type = type_in(t.line, "out", t.type)});
  return {"transform", {[=, &t] {
            CALL(t.library, cudnnTransformTensor, t.handle, s.alpha, x.desc, x.data, s.beta, y.desc, y.data);
          }}};
}

Work fill(Trial& t) {
  const void* value = t.scalar(t.line.number("value"));
  const Argument y = t.output("y", t.line.integers("x"), {.data = "unset"});
  return {"fill", {[=, &t] { CALL(t.library, cudnnSetTensor, t.handle, y.desc, y.data, value); }}};
}

Work scale(Trial& t) {
  const void* alpha = t.scalar(t.line.number("alpha", 1));
  const Argument y = t.input("y", t.line.integers("x"), {.written = true});
  return {"scale", {[=, &t] { CALL(t.library, cudnnScaleTensor, t.handle, y.desc, y.data, alpha); }}};
}

}  // namespace

Lines reduction_lines() { return {{"reduce", reduce}}; }
Lines tensor_operations_lines() {
  return {{"add", add}, {"binary", binary}, {"transform", transform}, {"fill", fill}, {"scale", scale}};
}

}  // namespace tierdnn::tools

/// @file
/// Attention as a single node, and the fitting of types that fused attention needs too.
#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {
namespace {

Attention attention_in(Lowering& to, const Node& node) {
  Attention p;
  p.q = to.read(node, "q");
  p.k = to.read(node, "k");
  p.v = to.read(node, "v");
  p.query_lengths = to.read(node, "query_lengths");
  p.key_lengths = to.read(node, "key_lengths");
  p.scale = to.scalar(node["scale"]).value_or(1);
  return p;
}

/// A scale in the GPU's memory is not known here, so it goes into a tensor.
Tensor times_scale(Lowering& to, const Node& node, const Tensor& tensor) {
  if (!node.has("scale") || to.scalar(node["scale"])) return tensor;
  const Shape& shape = to.graph.values[node["scale"]].layout.shape;
  require(shape.elements() == 1, "scale is {}, but must have one element", shape);
  return to.computed(tensor, wide_type(tensor.type), tensor * to.term(node["scale"], tensor.shape));
}

void convert_inputs(Lowering& to, Attention& p, cudnnDataType_t type, cudnnDataType_t bias_type) {
  p.math = to.math(type, Tensor{type}, Tensor{type});  // The probabilities are a factor too.
  for (Tensor* input : {&p.q, &p.k, &p.v}) *input = to.converted(*input, type);
  p.bias = to.converted(p.bias, bias_type == type ? type : wide_type(type));
  for (Tensor* lengths : {&p.query_lengths, &p.key_lengths})
    *lengths = to.converted_and_packed(*lengths, CUDNN_DATA_INT32);
}

}  // namespace

void add_attention(Lowering& to, AttentionForward p) {
  const cudnnDataType_t type = common_type({p.q, p.k, p.v, p.y});
  convert_inputs(to, p, type, p.bias.type);
  p.y = to.staged(p.y, type);
  p.lse = to.staged(p.lse, wide_type(type));
  to.add(p);
}

void add_attention(Lowering& to, AttentionBackward p) {
  const cudnnDataType_t type = common_type({p.q, p.k, p.v, p.y, p.dy, p.dq, p.dk, p.dv});
  convert_inputs(to, p, type, is_given(p.bias) ? common_type({p.bias, p.dbias}) : type);
  for (Tensor* input : {&p.y, &p.dy}) *input = to.converted(*input, type);
  p.lse = to.converted(p.lse, wide_type(type));
  for (Tensor* gradient : {&p.dq, &p.dk, &p.dv}) *gradient = to.staged(*gradient, type);
  p.dbias = to.staged(p.dbias, p.bias.type);
  p.deterministic |= to.options.strict;
  if (!p.deterministic) to.admit_variation();
  to.add(p);
}

void lower_attention(Lowering& to, const Node& node) {
  AttentionForward p{attention_in(to, node), to.write(node, "y"), to.write(node, "lse")};
  p.q = times_scale(to, node, p.q);
  add_attention(to, p);
}

void lower_attention_gradient(Lowering& to, const Node& node) {
  require_support(!node.has("scale") || to.scalar(node["scale"]), "its scale must be passed by value");
  add_attention(to,
                AttentionBackward{attention_in(to, node), to.read(node, "y"), to.read(node, "lse"), to.read(node, "dy"),
                                  to.write(node, "dq"), to.write(node, "dk"), to.write(node, "dv")});
}

}  // namespace tierdnn::graph

/// @file
/// What each kind of node means. A fusion passes the nodes that it has taken in as further arguments.
#pragma once

#include "api/contract/epilogue.hpp"
#include "api/contract/problems/attention.hpp"
#include "api/graph/lowering.hpp"

namespace tierdnn::graph {

void lower_node(Lowering& to, const Node& node);

inline Blend blend_in(const Node& node) { return {node.number("alpha", 1), node.number("beta")}; }

/// Pointwise nodes that another node's problem takes on, and the tensor that they end with.
struct Tail {
  Epilogue epilogue;
  Tensor result;
};

void lower_pointwise(Lowering& to, const Node& node);
void lower_random(Lowering& to, const Node& node);
/// The node's function, with cuDNN's defaults for the coefficients that are not set.
ChainStep function_of(const Node& node);
/// The share that a Bernoulli node keeps. Clients work it out in float in one pass and in double in the other.
inline double share_kept(const Node& random) { return static_cast<float>(random.number("probability")); }
/// A random node's seed and offset.
std::pair<Tensor, Tensor> source_of(Lowering& to, const Node& node);

void lower_convolution(Lowering& to, const Node& node, Tail tail);
void lower_convolution_gradient(Lowering& to, const Node& node);
void lower_matmul(Lowering& to, const Node& node, Tail tail);

void lower_pooling(Lowering& to, const Node& node);
void lower_pooling_gradient(Lowering& to, const Node& node);

/// Each axis of y may have any divisor of x's size, and neighbours are reduced together.
void reduce(Lowering& to, cudnnReduceTensorOp_t op, const Tensor& x, const Tensor& y);
void lower_reduction(Lowering& to, const Node& node);
void lower_statistics(Lowering& to, const Node& node);
void lower_reshape(Lowering& to, const Node& node);
void lower_concatenation(Lowering& to, const Node& node);

/// Only batch norm in training takes an epilogue, which is an optional sum and then ReLU.
void lower_norm(Lowering& to, const Node& node, const Tail& tail);
void lower_norm_gradient(Lowering& to, const Node& node);

void lower_attention(Lowering& to, const Node& node);
void lower_attention_gradient(Lowering& to, const Node& node);
/// These fit the tensors' types to one another.
void add_attention(Lowering& to, AttentionForward p);
void add_attention(Lowering& to, AttentionBackward p);

}  // namespace tierdnn::graph

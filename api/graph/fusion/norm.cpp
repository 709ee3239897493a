/// @file
/// A norm's node as one problem, which reads x once or twice where the formulas read it five times.
#include "api/contract/problems/layer_norm.hpp"
#include "api/graph/fusion/fusion.hpp"
#include "api/operations/batch_norm.hpp"

namespace tierdnn::graph {
namespace {

/// Whether the scale, and the bias or its gradient, have one element for each channel.
bool has_channel_parameters(const Graph& graph, const Node& node) {
  const Shape& x = graph.values[node["x"]].layout.shape;
  return std::ranges::all_of(std::array{"scale", node.has("dx") ? "dbias" : "bias"}, [&](const char* port) {
    return node.has(port) && graph.values[node[port]].layout.shape[1] == x[1] &&
           graph.values[node[port]].layout.elements() == x[1];
  });
}

void add_batch_norm(Lowering& to, const Node& node, const Norm& norm, const Tail& tail) {
  const cudnnDataType_t type = common_type({norm.x, tail.result}), wide = wide_type(type);
  const auto input = [&](const Tensor& tensor) { return to.converted_and_packed(tensor, wide); };
  const auto output = [&](const char* port) { return to.staged_and_packed(to.write(node, port), wide); };
  BatchNormTraining p{batch_norm_of(CUDNN_BATCHNORM_SPATIAL, to.converted(norm.x, type), input(norm.scale),
                                    *to.scalar(node["epsilon"])),
                      to.staged(tail.result, type),
                      input(to.read(node, "bias")),
                      to.scalar(node["factor"]).value_or(0),
                      output("new_mean"),
                      output("new_variance"),
                      output("mean"),
                      output("inverse_std")};
  if (node.has("factor")) {  // The problem updates them in place.
    to.copy(to.read(node, "running_mean"), p.running_mean);
    to.copy(to.read(node, "running_variance"), p.running_variance);
  }
  for (const Pointwise& step : tail.epilogue) {
    if (step.kind == Pointwise::Kind::add) p.z = named(step.operand, "z");
    if (step.kind == Pointwise::Kind::activation) p.fusion = fusion_with(step.f, p.x);
  }
  to.add(p);
}

void add_batch_norm_gradient(Lowering& to, const Node& node, const Norm& norm) {
  const Tensor dy = to.read(node, "dy"), dx = to.write(node, "dx");
  const cudnnDataType_t type = common_type({norm.x, dy, dx}), wide = wide_type(type);
  const auto input = [&](const Tensor& tensor) { return to.converted_and_packed(tensor, wide); };
  const auto output = [&](const char* port) { return to.staged_and_packed(to.write(node, port), wide); };
  BatchNormBackward p{batch_norm_of(CUDNN_BATCHNORM_SPATIAL, to.converted(norm.x, type), input(norm.scale), 0),
                      to.converted(dy, type), to.staged(dx, type), output("dscale"), output("dbias")};
  p.saved_mean = input(to.read(node, "mean"));
  p.saved_inverse_std = input(to.read(node, "inverse_std"));
  to.add(p);
}

/// How many of x's last axes make up a row, or 0 if the node is no layer or RMS norm over those.
int row_axes(const Lowering& to, const Node& node, const Norm& norm) {
  if (norm.mode != CUDNN_LAYER_NORM && norm.mode != CUDNN_RMS_NORM) return 0;
  int first = 0;
  while (first < norm.x.shape.rank && norm.scale.shape[first] == 1) ++first;
  const auto is_like_scale = [&](const char* port) {
    return !node.has(port) || to.graph.values[node[port]].layout.shape == norm.scale.shape;
  };
  const bool fits =
      norm.scale.elements() == norm.x.shape.elements(first) && is_like_scale("bias") && is_like_scale("dbias");
  return fits ? norm.x.shape.rank - first : 0;
}

/// A parameter may have the data's type or the wide one.
cudnnDataType_t parameter_type(const Tensor& parameter, cudnnDataType_t data) {
  return parameter.type == data ? data : wide_type(data);
}

void add_layer_norm(Lowering& to, const Node& node, const Norm& norm, int axes, const Tensor& y) {
  const cudnnDataType_t type = common_type({norm.x, y});
  const auto parameter = [&](const Tensor& tensor) { return to.converted(tensor, parameter_type(tensor, type)); };
  const auto output = [&](const char* port) { return to.staged_and_packed(to.write(node, port), wide_type(type)); };
  to.add(LayerNormForward{{norm.mode == CUDNN_LAYER_NORM, axes, to.converted(norm.x, type),
                           parameter(named(norm.scale, "weight")), output("mean"), output("inverse_std")},
                          *to.scalar(node["epsilon"]),
                          parameter(to.read(node, "bias")),
                          to.staged(y, type)});
}

void add_layer_norm_gradient(Lowering& to, const Node& node, const Norm& norm, int axes) {
  const Tensor dy = to.read(node, "dy"), dx = to.write(node, "dx");
  const cudnnDataType_t type = common_type({norm.x, dy, dx});
  const bool centred = norm.mode == CUDNN_LAYER_NORM;
  const auto input = [&](const char* port) { return to.converted_and_packed(to.read(node, port), wide_type(type)); };
  const auto gradient = [&](const Tensor& tensor) { return to.staged(tensor, parameter_type(tensor, type)); };
  to.add(LayerNormBackward{{centred, axes, to.converted(norm.x, type),
                            to.converted(named(norm.scale, "weight"), parameter_type(norm.scale, type)),
                            centred ? input("mean") : Tensor{}, input("inverse_std")},
                           to.converted(dy, type),
                           to.staged(dx, type),
                           gradient(named(to.write(node, "dscale"), "dweight")),
                           gradient(to.write(node, "dbias"))});
}

}  // namespace

bool suits_batch_norm(const Lowering& to, const Node& node) {
  return node.kind == CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR && node.mode() == CUDNN_BATCH_NORM &&
         !is_given_its_statistics(node) && has_channel_parameters(to.graph, node) &&
         to.scalar(node["epsilon"]).value_or(-1) >= 0 && (!node.has("factor") || to.scalar(node["factor"])) &&
         node.has("mean") == node.has("inverse_std");
}

bool add_fused_norm(Lowering& to, const Node& node, const Norm& norm, const Tail& tail) {
  const int axes = row_axes(to, node, norm);
  if (suits_batch_norm(to, node)) {
    add_batch_norm(to, node, norm, tail);
  } else if (axes > 0 && to.scalar(node["epsilon"]).value_or(-1) >= 0 && !node.has("factor") &&
             (norm.mode == CUDNN_LAYER_NORM || !node.has("mean"))) {
    add_layer_norm(to, node, norm, axes, tail.result);
  } else {
    return false;
  }
  return true;
}

bool add_fused_norm_gradient(Lowering& to, const Node& node, const Norm& norm) {
  if (!node.has("inverse_std") || (!node.has("mean") && norm.mode != CUDNN_RMS_NORM)) return false;
  if (norm.mode == CUDNN_BATCH_NORM && has_channel_parameters(to.graph, node) && node.has("dscale")) {
    add_batch_norm_gradient(to, node, norm);
  } else if (const int axes = row_axes(to, node, norm); axes > 0) {
    add_layer_norm_gradient(to, node, norm, axes);
  } else {
    return false;
  }
  return true;
}

}  // namespace tierdnn::graph

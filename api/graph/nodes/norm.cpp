/// @file
/// The norms' two nodes, by their formulas. fusion/norm.cpp takes the usual cases to the norms' own problems.
#include "api/graph/nodes/norm.hpp"

#include "api/graph/fusion/fusion.hpp"

namespace tierdnn::graph {
namespace {

/// The shape of the statistics: 1 along the axes that are normalised together.
Shape statistics_shape(int mode, const Shape& x, const Shape& scale) {
  require_support(mode != CUDNN_GROUP_NORM, "TierDNN has no group norm, since the node cannot say how many groups");
  Shape shape = x;
  for (int axis = 0; axis < x.rank; ++axis) {
    bool is_normalised = scale[axis] > 1 && (axis > 0 || mode != CUDNN_ADA_LAYER_NORM);
    if (mode == CUDNN_BATCH_NORM) is_normalised = axis != 1;
    if (mode == CUDNN_INSTANCE_NORM) is_normalised = axis > 1;
    if (is_normalised) shape.dims[axis] = 1;
  }
  return shape;
}

/// The formulas' intermediate results.
class NormFormulas {
 public:
  NormFormulas(Lowering& to, const Norm& norm)
      : to_(to), norm_(norm), type_(wide_type(common_type({norm.x, norm.scale}))) {}

  Tensor full(const Expression& formula) const { return to_.computed(norm_.x, type_, formula); }
  Tensor small(const Expression& formula) const {
    return to_.computed(dense_like(norm_.x, norm_.statistics), type_, formula);
  }
  Tensor average(const Tensor& terms) const {
    const Tensor result = to_.temporary(dense_like(norm_.x, norm_.statistics), type_);
    reduce(to_, CUDNN_REDUCE_TENSOR_AVG, terms, result);
    return result;
  }

  /// RMS norm takes no mean away.
  Expression mean_of(const Tensor& terms) const {
    return norm_.mode == CUDNN_RMS_NORM ? Expression(0.0) : average(terms);
  }
  Tensor variance(const Expression& mean) const { return average(full(square(norm_.x - mean))); }
  Tensor inverse_std(const Node& node, const Tensor& variance) const {
    require(node.has("epsilon"), "it has neither epsilon nor the statistics");
    return small({CUDNN_POINTWISE_RSQRT, {variance + to_.term(node["epsilon"], norm_.statistics)}});
  }

 private:
  Lowering& to_;
  const Norm& norm_;
  cudnnDataType_t type_;
};

}  // namespace

Norm::Norm(Lowering& to, const Node& node)
    : mode(node.mode()),
      x(to.read(node, "x")),
      scale(to.read(node, "scale")),
      statistics(statistics_shape(mode, x.shape, scale.shape)) {
  require(x.shape.rank >= 2, "x is {}, but needs two axes or more", x.shape);
  for (const Node::Port& port : node.ports) {
    const std::string_view name = port.name;
    const Tensor tensor = named(to.graph.values[port.value].layout, port.name);
    const auto require_shape = [&](const Shape& shape) {
      require(tensor.shape == shape, "{} is {}, but must be {}", name, tensor.shape, shape);
    };
    if (name == "epsilon" || name == "factor") {
      require(tensor.elements() == 1, "{} is {}, but must have one element", name, tensor.shape);
    } else if (name == "scale" || name == "bias" || name == "dbias") {
      require_broadcast(tensor, x);
    } else if (name == "dscale") {
      require_shape(scale.shape);
    } else {
      require_shape(name == "x" || name == "y" || name == "dx" || name == "dy" ? x.shape : statistics);
    }
  }
}

// [forward]
void lower_norm(Lowering& to, const Node& node, const Tail& tail) {
  const Norm norm(to, node);
  const int running = node.has("factor") + node.has("running_mean") + node.has("running_variance") +
                      node.has("new_mean") + node.has("new_variance");
  require(running == 0 || running == 5, "running statistics need the factor, both old values and both new ones");
  if (to.options.fuse && add_fused_norm(to, node, norm, tail)) return;

  const NormFormulas f(to, norm);
  const Expression bias = node.has("bias") ? to.read(node, "bias") : Expression(0.0);
  if (is_given_its_statistics(node)) {
    require(node.has("mean") && node.has("inverse_std") && running == 0,
            "in inference, batch norm takes the mean and the inverse deviation, and no running statistics");
    const Tensor mean = to.read(node, "mean"), inverse_std = to.read(node, "inverse_std");
    return to.assign(tail.result, (norm.x - Expression(mean)) * inverse_std * norm.scale + bias);
  }

  const Expression mean = f.mean_of(norm.x);
  const Tensor variance = f.variance(mean), inverse_std = f.inverse_std(node, variance);
  to.assign(tail.result, (norm.x - mean) * inverse_std * norm.scale + bias);
  if (node.has("mean")) to.assign(to.write(node, "mean"), mean);
  if (node.has("inverse_std")) to.copy(inverse_std, to.write(node, "inverse_std"));
  if (running == 0) return;

  const double count = static_cast<double>(norm.x.elements()) / static_cast<double>(norm.statistics.elements());
  const Expression factor = to.term(node["factor"], norm.statistics);
  const auto update = [&](const char* result, const char* old, const Expression& now) {
    const Tensor before = to.read(node, old);
    to.assign(to.write(node, result), (1.0 - factor) * before + factor * now);
  };
  update("new_mean", "running_mean", mean);
  update("new_variance", "running_variance", Expression(variance) * (count / std::max(count - 1, 1.0)));
}
// [forward]

void lower_norm_gradient(Lowering& to, const Node& node) {
  const Norm norm(to, node);
  if (to.options.fuse && add_fused_norm_gradient(to, node, norm)) return;

  const NormFormulas f(to, norm);
  const Tensor dy = to.read(node, "dy");
  const Expression mean = node.has("mean") && norm.mode != CUDNN_RMS_NORM ? to.read(node, "mean") : f.mean_of(norm.x);
  const Tensor inverse_std =
      node.has("inverse_std") ? to.read(node, "inverse_std") : f.inverse_std(node, f.variance(mean));
  const Expression unit = (norm.x - mean) * inverse_std;
  const Tensor g = f.full(Expression(dy) * norm.scale);
  const Expression drift = f.mean_of(g), stretch = f.average(f.full(g * unit));
  to.assign(to.write(node, "dx"), (g - drift - unit * stretch) * inverse_std);
  if (node.has("dscale")) {
    const Tensor terms = f.full(dy * unit);
    reduce(to, CUDNN_REDUCE_TENSOR_ADD, terms, to.write(node, "dscale"));
  }
  if (node.has("dbias")) reduce(to, CUDNN_REDUCE_TENSOR_ADD, dy, to.write(node, "dbias"));
}

}  // namespace tierdnn::graph

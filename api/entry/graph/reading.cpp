#include "api/entry/graph/reading.hpp"

#include <bit>
#include <climits>

#include "api/contract/pointwise_modes.hpp"
#include "api/graph/nodes/norm.hpp"

namespace tierdnn::backend {
namespace {

graph::Value value_of(const Object& tensor) {
  const std::int64_t uid = tensor.whole(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  const auto type = static_cast<cudnnDataType_t>(tensor.whole(CUDNN_ATTR_TENSOR_DATA_TYPE));
  graph::Value value{uid,
                     type,
                     {type == CUDNN_DATA_BOOLEAN ? CUDNN_DATA_UINT8 : type},
                     static_cast<int>(std::min<std::int64_t>(tensor.whole(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 1), 16)),
                     tensor.whole(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0,
                     tensor.whole(CUDNN_ATTR_TENSOR_IS_BY_VALUE) != 0};
  const auto unless = [&](bool fits, const char* what) {
    require_support(fits, "tensor {}: TierDNN leaves out {}", uid, what);
  };
  unless(type < CUDNN_DATA_FP8_E4M3 || type > CUDNN_DATA_FP4_E2M1, "FP8 and FP4");
  unless(type <= CUDNN_DATA_BOOLEAN, "4-bit, unsigned 32-bit and complex types");
  unless(type != CUDNN_DATA_INT8x4 && type != CUDNN_DATA_UINT8x4 && type != CUDNN_DATA_INT8x32 &&
             tensor.whole(CUDNN_ATTR_TENSOR_VECTOR_COUNT, 1) == 1 &&
             tensor.whole(CUDNN_ATTR_TENSOR_REORDERING_MODE) == 0,
         "vectorised and reordered layouts in graphs");
  unless(!tensor.find(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC), "ragged tensors");
  unless(type != CUDNN_DATA_BOOLEAN || value.is_virtual, "booleans in memory, which are packed as bits");

  const Setting &sizes = *tensor.find(CUDNN_ATTR_TENSOR_DIMENSIONS), &strides = *tensor.find(CUDNN_ATTR_TENSOR_STRIDES);
  Shape& shape = value.layout.shape;
  for (; shape.rank < sizes.count; ++shape.rank) {
    unless(sizes.whole(shape.rank) <= INT_MAX, "axes of 2^31 elements or more");
    shape.dims[shape.rank] = static_cast<int>(sizes.whole(shape.rank));
    value.layout.strides[shape.rank] = strides.whole(shape.rank);
  }
  unless(!value.by_value || shape.elements() == 1, "tensors of several elements that are passed by value");
  return value;
}

void add_options(const Object& object, graph::Node& node) {
  for (const Setting& setting : object.settings) {
    const Attribute& attribute = object.kind.attribute(setting.name);
    require_support(attribute.role != Attribute::Role::declined, "TierDNN leaves out {}", attribute.word);
    if (attribute.role == Attribute::Role::part) add_options(*setting.objects[0], node);
    if (attribute.name == CUDNN_ATTR_OPERATION_RNG_SEED &&
        setting.type == CUDNN_TYPE_INT64) {  // Too long for a double.
      node.options.push_back({"seed_low", {1.0 * setting.element<std::uint32_t>(0)}});
      node.options.push_back({"seed_high", {1.0 * setting.element<std::uint32_t>(1)}});
    }
    if (attribute.role != Attribute::Role::option) continue;
    std::vector<double>& numbers = node.options.emplace_back(graph::Node::Option{attribute.word}).numbers;
    for (std::int64_t i = 0; i < setting.count; ++i) numbers.push_back(setting.number(i));
  }
}

/// The ports that a pointwise function uses. An index does not read x, which only lends it a shape.
std::vector<std::string_view> pointwise_ports(const PointwiseMode& function) {
  if (is_gradient(function.mode)) return {"dx", "x", "dy"};
  std::vector<std::string_view> ports{"y", "x", "b", "t"};
  ports.resize(1 + function.operands);
  return ports;
}

const PointwiseMode& function_in(const Object& node) {
  const Shared function = node.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
  return *find_pointwise_mode(static_cast<int>(function->whole(CUDNN_ATTR_POINTWISE_MODE)));
}

void add_node(const Object& object, graph::Graph& graph, graph::Node& node) {
  require_support(!object.kind.attributes.empty(), "TierDNN leaves out {}", object.kind.name);
  add_options(object, node);
  std::vector<std::string_view> used;
  if (node.is_pointwise()) {
    node.name = function_in(object).name;
    used = pointwise_ports(function_in(object));
  } else if (node.kind == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR) {
    node.name = std::array{
        "sum", "product", "minimum", "maximum", "amax", "mean", "norm1", "norm2", "product of non-zeros"}[node.mode()];
  }
  for (const Attribute& attribute : object.kind.attributes) {
    const Setting* setting = object.find(attribute.name);
    const std::string_view port = attribute.word;
    if (!setting || attribute.role == Attribute::Role::part || (!used.empty() && std::ranges::count(used, port) == 0))
      continue;
    const bool is_given = graph::is_given_its_statistics(node) && (port == "mean" || port == "inverse_std");
    for (const Shared& tensor : setting->objects) {
      node.ports.push_back({attribute.word, add_value(graph, value_of(*tensor)),
                            attribute.role == Attribute::Role::output && !is_given});
    }
  }
}

}  // namespace

void check_tensor(const Object& tensor) {
  const Setting &sizes = *tensor.find(CUDNN_ATTR_TENSOR_DIMENSIONS), &strides = *tensor.find(CUDNN_ATTR_TENSOR_STRIDES);
  const std::int64_t uid = tensor.whole(CUDNN_ATTR_TENSOR_UNIQUE_ID),
                     alignment = tensor.whole(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 1);
  require_enumerator(static_cast<int>(tensor.whole(CUDNN_ATTR_TENSOR_DATA_TYPE)), CUDNN_DATA_COMPLEX_FP64,
                     "TENSOR_DATA_TYPE");
  require(sizes.count == strides.count, "tensor {} has {} sizes, but {} strides", uid, sizes.count, strides.count);
  double elements = 1, span = 1;
  for (std::int64_t axis = 0; axis < sizes.count; ++axis) {
    require(sizes.whole(axis) >= 1 && strides.whole(axis) >= 0,
            "tensor {} has size {} and stride {} along axis {}, but they must be at least 1 and 0", uid,
            sizes.whole(axis), strides.whole(axis), axis);
    elements *= sizes.number(axis);
    span += std::max(sizes.number(axis) - 1, 1.0) * strides.number(axis);
  }
  require(std::max(elements, span) <= max_elements, "tensor {} has or spans more than 2^56 elements", uid);
  require(alignment > 0 && std::has_single_bit(static_cast<std::uint64_t>(alignment)),
          "tensor {} has an alignment of {}, which is not a power of 2", uid, alignment);
  require(!tensor.whole(CUDNN_ATTR_TENSOR_IS_VIRTUAL) || !tensor.whole(CUDNN_ATTR_TENSOR_IS_BY_VALUE),
          "tensor {} is both virtual and passed by value", uid);
}

void check_node(const Object& node) {
  if (node.kind.kind != CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) return;
  const std::vector<std::string_view> ports = pointwise_ports(function_in(node));
  for (const Attribute& attribute : node.kind.attributes) {
    require(node.find(attribute.name) || std::ranges::count(ports, attribute.word) == 0, "{} needs {}",
            function_in(node).name, attribute.spelling);
  }
}

graph::Graph read_graph(const Object& descriptor) {
  graph::Graph graph;
  for (const Shared& object : descriptor.find(CUDNN_ATTR_OPERATIONGRAPH_OPS)->objects) {
    graph::Node& node = graph.nodes.emplace_back(
        graph::Node{object->kind.kind, object->kind.name, static_cast<int>(graph.nodes.size())});
    blaming(node, [&] { add_node(*object, graph, node); });
  }
  connect(graph);
  graph::lower(graph, {});  // Each node's problems check their own tensors.
  return graph;
}

}  // namespace tierdnn::backend

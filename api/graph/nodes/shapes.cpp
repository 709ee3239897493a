/// @file
/// The nodes that change a tensor's shape: reductions, reshaping and concatenation.
#include "api/contract/problems/reduction.hpp"
#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {

void reduce(Lowering& to, cudnnReduceTensorOp_t op, const Tensor& x, const Tensor& y) {
  require(std::ranges::equal(x.shape, y.shape, [](int size, int kept) { return size % kept == 0; }),
          "{} is {}, but each size must divide that of {}, {}", y.name, y.shape, x.name, x.shape);
  const cudnnDataType_t type = common_type({x, y});
  const Tensor result = y.type == type ? y : to.temporary_like(y, type);
  Tensor a = named(to.converted(x, type), "a"), c = named(result, "c");
  for (int axis = y.shape.rank - 1; axis >= 0; --axis) {
    if (y.shape[axis] == 1 || y.shape[axis] == x.shape[axis]) continue;
    a = with_axis_split(a, axis, x.shape[axis] / y.shape[axis]);
    c = with_axis_split(c, axis, 1);
  }
  to.add(ReduceTensor{{op, true, c.elements(), a.elements() / c.elements()}, a, c});
  if (y.type != type) to.copy(result, y);
}

void lower_reduction(Lowering& to, const Node& node) {
  const Tensor x = to.read(node, "x");
  reduce(to, static_cast<cudnnReduceTensorOp_t>(node.mode()), x, to.write(node, "y"));
}

void lower_statistics(Lowering& to, const Node& node) {
  const Tensor given = to.read(node, "x"), sum = to.write(node, "sum"), squares = to.write(node, "sum_of_squares");
  require_per_channel(sum, given);
  require_per_channel(squares, given);
  const Tensor x = to.converted(given, wide_type(common_type({given, sum, squares})));
  reduce(to, CUDNN_REDUCE_TENSOR_ADD, x, sum);
  reduce(to, CUDNN_REDUCE_TENSOR_ADD, to.computed(x, x.type, square(x)), squares);
}

// [reshape]
/// The same memory under other sizes and strides, which is how a graph transposes.
void lower_reshape(Lowering& to, const Node& node) {
  const Tensor& declared = to.graph.values[node["x"]].layout;
  const Value& y = to.graph.values[node["y"]];
  Tensor x = to.read(node, "x"), view = y.layout;
  view.type = x.type;
  require(view.elements() == x.elements(), "x is {} and y is {}, which differ in their number of elements", x.shape,
          view.shape);
  require(view.span_bytes() <= declared.span_bytes(), "y's strides reach past the end of x");
  if (!have_same_layout(x, declared)) {  // We chose a virtual tensor's strides, but here its own matter.
    const Tensor as_declared = to.temporary(declared, x.type);
    to.copy(x, as_declared);
    x = as_declared;
  }
  view.data = x.data;
  y.is_virtual&& y.layout.type == x.type ? to.alias(node["y"], view) : to.copy(view, to.write(node, "y"));
}
// [reshape]

void lower_concatenation(Lowering& to, const Node& node) {
  const Tensor y = to.write(node, "y");
  require(node.number("axis") >= 0 && node.number("axis") < y.shape.rank, "axis is {}, but y is {}",
          node.number("axis"), y.shape);
  const auto axis = static_cast<int>(node.number("axis"));
  Shape first = y.shape;
  first.dims = {};
  for (const Node::Port& port : node.ports) {
    if (port.written) continue;
    const Tensor x = to.read(port.value);
    Shape expected = y.shape;
    expected.dims[axis] = std::min(x.shape[axis], y.shape[axis] - first[axis]);
    require(x.shape == expected, "an input is {}, which does not fit into y, {}", x.shape, y.shape);
    to.copy(x, part_of(y, first, x.shape));
    first.dims[axis] += x.shape[axis];
  }
  require(first[axis] == y.shape[axis], "y is {}, but the inputs fill only {} along axis {}", y.shape, first[axis],
          axis);
}

}  // namespace tierdnn::graph

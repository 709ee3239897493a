/// @file
/// The matmul node, which is more general than the problem: any rank and types, shared heads, and a length for each
/// matrix.
#include "api/contract/problems/matmul.hpp"

#include <climits>

#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {
namespace {

/// A batch axis that is shorter than c's serves several neighbours with each entry, as heads of k do for those of q.
Tensor over_the_batch(Lowering& to, Tensor factor, const Shape& c) {
  for (int axis = 0; axis < c.rank - 2; ++axis) {
    require(c[axis] % factor.shape[axis] == 0, "{} is {}, but its batch must divide that of c, {}", factor.name,
            factor.shape, c);
    if (factor.shape[axis] == 1 || factor.shape[axis] == c[axis]) continue;
    Shape larger = factor.shape;
    larger.dims[axis] = c[axis];
    const Tensor repeated = named(to.temporary(dense_like(factor, larger), factor.type), factor.name);
    to.copy(with_axis_split(factor, axis, 1), with_axis_split(repeated, axis, c[axis] / factor.shape[axis]));
    factor = repeated;
  }
  Shape whole = factor.shape;
  std::copy_n(c.begin(), c.rank - 2, whole.dims.begin());
  require_countable(whole, factor.name);
  return factor.broadcast_to(whole);
}

/// With two batch axes. More are merged, for which the tensor must be packed.
Tensor as_matrices(const Tensor& tensor) {
  const Shape& shape = tensor.shape;
  if (shape.rank <= 4) return with_leading_axes(tensor, 4);
  const std::int64_t batch = shape.elements() / shape.elements(shape.rank - 2);
  require_support(batch <= INT_MAX, "{} is {}, which is 2^31 matrices or more", tensor.name, shape);
  return *reshaped(tensor, {1, static_cast<int>(batch), shape[shape.rank - 2], shape[shape.rank - 1]});
}

/// `inside` where the index along the axis is below the matrix's own length, if the node has lengths for it.
Expression cut_off(Lowering& to, const Node& node, const char* port, int axis, const Expression& inside,
                   double outside) {
  if (!node.has(port)) return inside;
  const Tensor &c = to.graph.values[node["c"]].layout, &lengths = to.graph.values[node[port]].layout;
  require_broadcast(named(lengths, port), named(c, "c"));
  require(lengths.shape.elements(c.shape.rank - 2) == 1, "{} is {}, but must have one element for each matrix", port,
          lengths.shape);
  return where(is_less(Expression::index(axis), to.term(node[port], c.shape)), inside, outside);
}

}  // namespace

void lower_matmul(Lowering& to, const Node& node, Tail tail) {
  const Tensor given_a = to.read(node, "a"), given_b = to.read(node, "b"), result = tail.result;
  const int rank = result.shape.rank, rows = rank - 2, columns = rank - 1;
  require(rank >= 2 && given_a.shape.rank == rank && given_b.shape.rank == rank,
          "a, b and c are {}, {} and {}, but must have one rank, of 2 or more", given_a.shape, given_b.shape,
          result.shape);
  const bool in_double = common_type({given_a, given_b, result}) == CUDNN_DATA_DOUBLE;  // Integers are exact in it.
  const cudnnDataType_t type = in_double ? CUDNN_DATA_DOUBLE : common_type({given_a, given_b});

  const auto prepared = [&](const Tensor& given, int k_axis) {
    Tensor factor = over_the_batch(to, to.converted(given, type), result.shape);
    if (node.has("k_lengths")) {  // Both are zeroed, since either's padding may be NaN.
      const Tensor like = packed(factor.name, type, factor.shape, nullptr);
      factor = to.computed(like, type, cut_off(to, node, "k_lengths", k_axis, factor, 0));
    }
    return as_matrices(rank > 4 ? to.converted_and_packed(factor, type) : factor);
  };
  const Tensor a = prepared(given_a, columns), b = prepared(given_b, rows);

  const cudnnDataType_t c_type = in_double ? CUDNN_DATA_DOUBLE : result.type;
  const Tensor c = rank > 4 ? to.staged_and_packed(result, c_type) : to.staged(result, c_type);
  for (int i = 0; i < tail.epilogue.count; ++i) {
    Tensor& operand = tail.epilogue.steps[i].operand;
    if (operand.shape.rank > 0) operand = with_leading_axes(operand, 4);
  }
  to.add(Matmul{a, b, as_matrices(c), to.math(type, given_a, given_b), tail.epilogue});

  if (!node.has("m_lengths") && !node.has("n_lengths")) return;
  const double padding = node.number("padding");
  to.assign(c, cut_off(to, node, "m_lengths", rows, cut_off(to, node, "n_lengths", columns, c, padding), padding));
}

}  // namespace tierdnn::graph

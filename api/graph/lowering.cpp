#include "api/graph/lowering.hpp"

#include <cstring>
#include <utility>

#include "api/contract/problems/tensor_operations.hpp"
#include "api/graph/fusion/fusion.hpp"
#include "api/graph/nodes/nodes.hpp"
#include "api/operations/common/math_type.hpp"
#include "api/runtime/dispatch.hpp"

namespace tierdnn::graph {

Program lower(const Graph& graph, LoweringOptions options, const std::vector<Passed>& passed) {
  Lowering lowering(graph, options, passed);
  const std::vector<Group> groups = options.fuse ? find_fusions(lowering) : std::vector<Group>();
  try {
    return lowering.run(groups);
  } catch (const Refusal&) {  // A fused problem has limits that its nodes do not, such as a finite scale.
    if (groups.empty()) throw;
    return Lowering(graph, options, passed).run({});
  }
}

Program Lowering::run(const std::vector<Group>& groups) {
  for (const Group& group : groups) {
    for (const int node : group.nodes) group_of_[node] = &group;
  }
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (!group_of_[node] || node == group_of_[node]->nodes.back()) lower_group_of(node);
  }
  for (const auto& [from, to] : copies_at_end_) copy(from, to);
  return std::move(program_);
}

Lowering::Lowering(const Graph& graph, LoweringOptions options, const std::vector<Passed>& passed)
    : graph(graph),
      options(options),
      passed_(passed),
      program_{.first_temporary = graph.values.size()},
      stored_(graph.values.size()),
      formulas_(graph.values.size()),
      group_of_(graph.nodes.size()),
      lowered_(graph.nodes.size()) {}

void Lowering::lower_group_of(int node) {
  if (node == none || lowered_[node]) return;
  const Group* group = group_of_[node];
  auto outer_nodes = std::exchange(current_nodes_, group ? group->nodes : std::vector{node});
  auto outer_copies = std::exchange(copies_after_group_, {});
  for (const int member : current_nodes_) lowered_[member] = true;
  blaming(graph.nodes[node], [&] {
    group ? group->lower(*this) : lower_node(*this, graph.nodes[node]);
    for (const auto& [from, to] : copies_after_group_) copy(from, to);
  });
  current_nodes_ = std::move(outer_nodes);
  copies_after_group_ = std::move(outer_copies);
}

Tensor Lowering::callers_tensor(ValueId id) const {
  const Value& value = graph.values[id];
  Place place{static_cast<std::size_t>(id),
              static_cast<std::size_t>(std::max(value.alignment, value.element_bytes()) % 16)};
  if (!is_guessing()) {
    place.offset = passed_[id].misalignment;
    if (passed_[id].shares != none) place.buffer = passed_[id].shares;
  }
  Tensor tensor = value.layout;
  tensor.data = place.stand_in();
  return tensor;
}

Tensor Lowering::read(ValueId id, const char* name) {
  const Value& value = graph.values[id];
  require_support(value.type != CUDNN_DATA_INT64, "tensor {} is int64, which only a seed or an offset may be",
                  value.uid);
  lower_group_of(value.writer);
  if (!stored_[id]) {
    if (value.by_value) {
      stored_[id] = computed(value.layout, value.layout.type, term(id, value.layout.shape));
    } else if (formulas_[id]) {
      store(write(id), *formulas_[id], {});
    } else {
      stored_[id] = callers_tensor(id);
    }
  }
  return named(*stored_[id], name);
}

/// Work in place is safe if each input there is laid out alike, and reaches no other result but through this one.
/// The nodes between them must be pointwise, so that an element is read only by the thread that writes it.
bool Lowering::may_overwrite_its_twins(ValueId output) const {
  const Tensor& result = graph.values[output].layout;
  std::vector<bool> reads_twin(graph.nodes.size());
  for (ValueId id = 0; id < std::ssize(passed_); ++id) {
    if (passed_[id].shares != output) continue;
    const Value& twin = graph.values[id];
    if (twin.layout.type != result.type || !have_same_layout(twin.layout, result)) return false;
    for (const int reader : twin.readers) reads_twin[reader] = true;
  }
  for (std::size_t i = 0; i < reads_twin.size(); ++i) {
    if (!reads_twin[i]) continue;
    if (!graph.nodes[i].is_pointwise()) return false;
    if (graph.nodes[i].result() == output) continue;
    const Value& between = graph.values[graph.nodes[i].result()];
    if (!between.is_virtual) return false;
    for (const int reader : between.readers) reads_twin[reader] = true;
  }
  return true;
}

Tensor Lowering::write(ValueId id, const char* name) {
  const Value& value = graph.values[id];
  require_support(value.type != CUDNN_DATA_INT64, "tensor {} is int64, which only a seed or an offset may be",
                  value.uid);
  if (value.is_virtual) {
    require(graph.nodes[value.writer].number("beta") == 0,
            "beta is not 0, but tensor {} is virtual and has no old value", value.uid);
    stored_[id] = temporary_like(value.layout, value.layout.type);  // Its own strides may overlap.
  } else if (may_overwrite_its_twins(id)) {
    stored_[id] = callers_tensor(id);
  } else {
    stored_[id] = temporary_like(value.layout, value.layout.type);
    if (graph.nodes[value.writer].number("beta") != 0) copy(callers_tensor(id), *stored_[id]);
    copies_at_end_.emplace_back(*stored_[id], callers_tensor(id));
  }
  return named(*stored_[id], name);
}

// [defer]
Expression Lowering::term(ValueId id, const Shape& shape) {
  const Value& value = graph.values[id];
  if (value.by_value)
    return Expression(*scalar(id)).as(value.type == CUDNN_DATA_INT64 ? CUDNN_DATA_DOUBLE : value.layout.type);
  lower_group_of(value.writer);
  if (formulas_[id] && !stored_[id] && value.layout.shape == shape) return *formulas_[id];
  return with_leading_axes(read(id), shape.rank);
}

void Lowering::define(ValueId id, const Expression& formula) {
  const Value& value = graph.values[id];
  formulas_[id] = formula.as(value.layout.type, value.writer);
  if (!options.fuse || !value.is_virtual) store(write(id), *formulas_[id], {});
}
// [defer]

std::optional<double> Lowering::scalar(ValueId id) const {
  if (id == none || !graph.values[id].by_value) return std::nullopt;
  if (is_guessing()) return 2;
  const Value& value = graph.values[id];
  if (value.type == CUDNN_DATA_INT64) return static_cast<double>(static_cast<std::int64_t>(passed_[id].scalar));
  double number = 0;
  with_any_type(value.layout.type, [&]<class T>() {
    T own;
    std::memcpy(static_cast<void*>(&own), &passed_[id].scalar, sizeof own);
    number = widen(own);
  });
  return number;
}

Tensor Lowering::eight_bytes(ValueId id, const char* name) {
  const Value& value = graph.values[id];
  require(value.layout.elements() == 1, "{} is {}, but must have one element", name, value.layout.shape);
  if (value.type == CUDNN_DATA_INT32) {
    const Tensor halves = packed(name, CUDNN_DATA_INT32, {2}, nullptr);
    const Expression low = value.by_value ? term(id, {1}) : *reshaped(read(id), {1});
    return computed(halves, CUDNN_DATA_INT32, where(Expression::index(0), 0.0, low));
  }
  require_support(value.type == CUDNN_DATA_INT64, "{} must be int32 or int64", name);
  if (value.by_value) return eight_bytes_of(is_guessing() ? 0 : passed_[id].scalar, name);
  return packed(name, CUDNN_DATA_INT32, {2}, callers_tensor(id).data);
}

Tensor Lowering::eight_bytes_of(std::uint64_t bits, const char* name) {
  const auto half = [&](int shift) -> double { return static_cast<std::int32_t>(bits >> shift); };
  return computed(packed(name, CUDNN_DATA_INT32, {2}, nullptr), CUDNN_DATA_INT32,
                  where(Expression::index(0), half(32), half(0)));
}

Tensor Lowering::temporary(Tensor layout, cudnnDataType_t type) {
  require_countable(layout.shape, "a tensor in the workspace");
  layout.type = type;
  layout.data = Place{program_.first_temporary + program_.temporaries.size(), 0}.stand_in();
  program_.temporaries.push_back({static_cast<std::size_t>(layout.span_bytes())});
  return layout;
}

Tensor Lowering::temporary_like(const Tensor& like, cudnnDataType_t type) {
  return named(temporary(dense_like(like, like.shape), type), like.name);
}

Tensor Lowering::converted(const Tensor& input, cudnnDataType_t type) {
  if (input.type == type || input.shape.rank == 0) return input;
  const Tensor result = temporary_like(input, type);
  copy(input, result);
  return result;
}

Tensor Lowering::staged(const Tensor& output, cudnnDataType_t type, bool keep_contents) {
  if (output.type == type || output.shape.rank == 0) return output;
  return copies_after_group_
      .emplace_back(keep_contents ? converted(output, type) : temporary_like(output, type), output)
      .first;
}

Tensor Lowering::converted_and_packed(const Tensor& input, cudnnDataType_t type) {
  if (input.shape.rank == 0 || (input.type == type && is_packed(input, CUDNN_TENSOR_NCHW))) return input;
  const Tensor result = temporary(packed(input.name, type, input.shape, nullptr), type);
  copy(input, result);
  return result;
}

Tensor Lowering::staged_and_packed(const Tensor& output, cudnnDataType_t type, bool keep_contents) {
  if (output.shape.rank == 0 || (output.type == type && is_packed(output, CUDNN_TENSOR_NCHW))) return output;
  const Tensor result = temporary(packed(output.name, type, output.shape, nullptr), type);
  if (keep_contents) copy(output, result);
  return copies_after_group_.emplace_back(result, output).first;
}

void Lowering::add(const AnyProblem& problem) {
  check_memory(problem);
  program_.steps.push_back({problem, current_nodes_});
}

void Lowering::copy(const Tensor& from, const Tensor& to) { add(TransformTensor{named(from, "x"), named(to, "y")}); }

void Lowering::store(const Tensor& y, const Expression& formula, std::vector<int> nodes) {
  const std::optional<PointwiseChain> chain = formula.chain_for(y, nodes);
  require_support(chain.has_value(), "its formula is longer than a chain may be");
  add(*chain);
  std::ranges::sort(nodes);
  program_.steps.back().nodes = std::move(nodes);
}

void Lowering::assign(const Tensor& y, const Expression& formula) { store(y, formula, current_nodes_); }

Tensor Lowering::computed(const Tensor& like, cudnnDataType_t type, const Expression& formula) {
  const Tensor result = temporary_like(like, type);
  assign(result, formula);
  return result;
}

cudnnMathType_t Lowering::math(cudnnDataType_t type, const Tensor& a, const Tensor& b) {
  if (type != CUDNN_DATA_FLOAT) return CUDNN_TENSOR_OP_MATH;
  const bool fits_tf32 = size_of(a.type) == 2 && size_of(b.type) == 2;
  const cudnnMathType_t allowed = math_for(type, options.strict ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH);
  program_.may_use_tf32 |= allowed != CUDNN_FMA_MATH && !fits_tf32;
  return fits_tf32 ? math_for(type, CUDNN_DEFAULT_MATH) : allowed;
}

}  // namespace tierdnn::graph

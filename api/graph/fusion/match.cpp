#include "api/graph/fusion/match.hpp"

namespace tierdnn::graph {

bool Match::agrees(double scalar, double wanted) const {
  return is_guessing() || (std::isfinite(wanted) && std::abs(scalar - wanted) <= 0x1p-21 * std::abs(wanted));
}

const Node* Match::writer(ValueId id) const {
  return id == none || (*this)[id].writer == none ? nullptr : &graph().nodes[(*this)[id].writer];
}

const Node* Match::only_reader(ValueId id) const {
  return (*this)[id].readers.size() == 1 ? &graph().nodes[(*this)[id].readers[0]] : nullptr;
}

const Node* Match::take(const Node* node) {
  if (node == nullptr || (*spoken_for_)[node - graph().nodes.data()]) return nullptr;
  nodes_.push_back(static_cast<int>(node - graph().nodes.data()));
  return node;
}

const Node* Match::take_exact(ValueId id, cudnnPointwiseMode_t function) {
  const Node* node = writer(id);
  const bool fits = node && node->is(function) && node->number("alpha1", 1) == 1 && node->number("alpha2", 1) == 1;
  return fits ? take(node) : nullptr;
}

const Node* Match::take(ValueId id, cudnnPointwiseMode_t function) {
  return id == none || is_integer((*this)[id].layout.type) ? nullptr : take_exact(id, function);
}

const Node* Match::take(ValueId id, cudnnBackendDescriptorType_t kind) {
  const Node* node = writer(id);
  return node && node->kind == kind && !is_integer((*this)[id].layout.type) ? take(node) : nullptr;
}

const Node* Match::take(ValueId id, cudnnReduceTensorOp_t reduction) {
  const Node* node = writer(id);
  return node && node->mode() == reduction ? take(id, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR) : nullptr;
}

Product Match::take_product(ValueId id) {
  Product product;
  gather(id, product, 0);
  std::ranges::sort(product.factors);
  return product;
}

void Match::gather(ValueId id, Product& product, int depth) {
  constexpr int deepest = 6;  // x * x, squared again and again, would take for ever.
  if (const std::optional<double> number = scalar(id)) {
    product.scalar *= *number;
  } else if (const Node* node = depth < deepest ? take(id, CUDNN_POINTWISE_MUL) : nullptr) {
    gather((*node)["x"], product, depth + 1);
    gather((*node)["b"], product, depth + 1);
  } else {
    product.factors.push_back(id);
  }
}

// [group]
std::optional<Group> Match::group(const std::vector<ValueId>& results, const std::vector<ValueId>& scratch,
                                  std::function<void(Lowering&)> lower) const {
  const auto is_among = [](const std::vector<int>& list, int wanted) { return std::ranges::count(list, wanted) > 0; };
  const auto is_inside = [&](int node) { return is_among(nodes_, node); };
  Group found{{}, std::move(lower)};
  std::vector<bool> comes_after(graph().nodes.size());  // Outside the group, and dependent on it.
  for (int i = 0; i < std::ssize(graph().nodes); ++i) {
    if (is_inside(i)) found.nodes.push_back(i);
    for (const Node::Port& port : graph().nodes[i].ports) {
      const Value& value = (*this)[port.value];
      if (port.written) {
        const bool is_private =
            (value.is_virtual || is_among(scratch, port.value)) && std::ranges::all_of(value.readers, is_inside);
        if (is_inside(i) && !is_private && !is_among(results, port.value)) return std::nullopt;
      } else if (value.writer != none) {
        if (is_inside(i) && comes_after[value.writer]) return std::nullopt;
        if (!is_inside(i) && (is_inside(value.writer) || comes_after[value.writer])) comes_after[i] = true;
      }
    }
  }
  return found;
}
// [group]

}  // namespace tierdnn::graph

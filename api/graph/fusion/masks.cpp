/// @file
/// Reading attention's masks. Clients spell one mask in many ways, so each comparison is first put in a normal form.
#include <map>

#include "api/graph/fusion/scores.hpp"

namespace tierdnn::graph {
namespace {

// [linear]
/// So many times the row, the column and each tensor of lengths, plus a constant.
struct Linear {
  int row = 0, column = 0;
  std::map<ValueId, int> lengths;
  double constant = 0;
};
// [linear]

class MaskReader {
 public:
  MaskReader(Match& match, const Shape& scores) : match_(match), scores_(scores) {}

  /// Adds the inequalities that the condition stands for, each as `form >= 0`.
  bool add_condition(ValueId id, int depth) {
    if (depth > deepest) return false;
    if (const Node* both = match_.take_exact(id, CUDNN_POINTWISE_LOGICAL_AND)) {
      return add_condition((*both)["x"], depth + 1) && add_condition((*both)["b"], depth + 1);
    }
    for (const auto mode :
         {CUDNN_POINTWISE_CMP_GE, CUDNN_POINTWISE_CMP_GT, CUDNN_POINTWISE_CMP_LE, CUDNN_POINTWISE_CMP_LT}) {
      const Node* comparison = match_.take_exact(id, mode);
      if (comparison == nullptr) continue;
      const int sign = mode == CUDNN_POINTWISE_CMP_GE || mode == CUDNN_POINTWISE_CMP_GT ? 1 : -1;
      Linear& form = forms.emplace_back();
      if (!add((*comparison)["x"], sign, form, 0) || !add((*comparison)["b"], -sign, form, 0)) return false;
      if (mode == CUDNN_POINTWISE_CMP_GT || mode == CUDNN_POINTWISE_CMP_LT) form.constant -= 1;
      std::erase_if(form.lengths, [](const auto& term) { return term.second == 0; });
      return true;
    }
    return false;
  }

  std::vector<Linear> forms;

 private:
  static constexpr int deepest = 4;

  bool add(ValueId id, int sign, Linear& form, int depth) {
    // Whole numbers of this size, and sums of a few, are exact even in a float.
    constexpr double largest = 1 << 22;
    if (const std::optional<double> number = match_.scalar(id)) {
      form.constant += sign * *number;
      return std::abs(*number) <= largest && *number == std::trunc(*number);
    }
    const Value& value = match_[id];
    const bool is_exact = value.type == CUDNN_DATA_INT32 ||
                          (value.type == CUDNN_DATA_FLOAT && std::max(scores_[2], scores_[3]) <= largest);
    if (!is_exact || depth > deepest) return false;
    if (value.type == CUDNN_DATA_INT32 && value.writer == none && value.layout.shape == Shape{scores_[0], 1, 1, 1}) {
      form.lengths[id] += sign;
      return true;
    }
    if (const Node* index = match_.take_exact(id, CUDNN_POINTWISE_GEN_INDEX)) {
      const auto axis = static_cast<int>(index->number("axis"));
      (axis == 2 ? form.row : form.column) += sign;
      return value.layout.shape.rank == 4 && axis >= 2 && value.layout.shape[axis] == scores_[axis];
    }
    const Node* sum = match_.take_exact(id, CUDNN_POINTWISE_ADD);
    const Node* node = sum ? sum : match_.take_exact(id, CUDNN_POINTWISE_SUB);
    return node && add((*node)["x"], sign, form, depth + 1) && add((*node)["b"], sum ? sign : -sign, form, depth + 1);
  }

  Match& match_;
  const Shape& scores_;
};

}  // namespace

// [masks]
std::optional<Masks> take_masks(Match& match, const std::vector<ValueId>& conditions, const Shape& scores) {
  MaskReader reader(match, scores);
  for (const ValueId condition : conditions) {
    if (!reader.add_condition(condition, 0)) return std::nullopt;
  }

  Masks masks;
  const Linear *diagonal = nullptr, *window = nullptr;
  for (const Linear& form : reader.forms) {
    const auto has = [&](int row, int column) { return form.row == row && form.column == column; };
    const bool is_length = form.lengths.size() == 1 && form.lengths.begin()->second == 1 && form.constant == -1;
    if (has(-1, 0) && is_length && masks.query_lengths == none) {  // length - row - 1 >= 0
      masks.query_lengths = form.lengths.begin()->first;
    } else if (has(0, -1) && is_length && masks.key_lengths == none) {  // length - column - 1 >= 0
      masks.key_lengths = form.lengths.begin()->first;
    } else if (has(1, -1) && !diagonal) {  // row + shift - column >= 0
      diagonal = &form;
    } else if (has(-1, 1) && !window) {  // column + width - 1 - (row + shift) >= 0
      window = &form;
    } else {
      return std::nullopt;
    }
  }
  if (!diagonal) return window ? std::nullopt : std::optional(masks);

  // From the bottom right, the shift is the number of keys less the number of queries.
  Linear shift;
  masks.key_lengths == none ? shift.constant += scores[3] : shift.lengths[masks.key_lengths] += 1;
  masks.query_lengths == none ? shift.constant -= scores[2] : shift.lengths[masks.query_lengths] -= 1;
  std::erase_if(shift.lengths, [](const auto& term) { return term.second == 0; });
  if (diagonal->lengths.empty() && diagonal->constant == 0) {
    masks.causal = Causal::top_left;
  } else if (diagonal->lengths == shift.lengths && (match.is_guessing() || diagonal->constant == shift.constant)) {
    masks.causal = Causal::bottom_right;
  } else {
    return std::nullopt;
  }
  if (!window) return masks;

  Linear width = *window;
  for (const auto& [lengths, count] : diagonal->lengths) width.lengths[lengths] += count;
  masks.window = match.is_guessing() ? scores[3] : static_cast<int>(window->constant + diagonal->constant + 1);
  const bool is_constant = std::ranges::all_of(width.lengths, [](const auto& term) { return term.second == 0; });
  return is_constant && masks.window > 0 ? std::optional(masks) : std::nullopt;
}
// [masks]

}  // namespace tierdnn::graph

#include "api/operations/common/problem_line.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include "api/operations/common/layout.hpp"

namespace tierdnn {
namespace {

/// A line counts a vector type's strides in vectors, as the interface does.
Tensor in_vectors(Tensor tensor) {
  if (tensor.lanes == 1) return tensor;
  tensor.shape.dims[1] /= tensor.lanes;
  for (std::int64_t& stride : tensor.strides) stride /= tensor.lanes;
  tensor.lanes = 1;
  return tensor;
}

/// Empty for strides that have no name. A tensor that fits both names gets the preferred one.
std::string_view layout_of(const Tensor& tensor, std::string_view preferred) {
  if (tensor.lanes > 1) return layout_of(in_vectors(tensor), preferred);
  const bool nchw = is_packed(tensor, CUDNN_TENSOR_NCHW), nhwc = is_packed(tensor, CUDNN_TENSOR_NHWC);
  if (nchw && nhwc) return preferred;
  if (nchw) return "nchw";
  return nhwc ? "nhwc" : "";
}

}  // namespace

ProblemLine& ProblemLine::start(std::string_view operation) {
  operation_ = operation;
  options_.reserve(16);
  return *this;
}

ProblemLine& ProblemLine::add(std::string_view key, std::string_view word) {
  options_.push_back({std::string(key), std::string(word)});
  return *this;
}

ProblemLine& ProblemLine::add(std::string_view key, double number) {
  // Most scalars came to us as floats, and 0.1 reads better than 0.10000000149011612.
  const auto narrow = static_cast<float>(number);
  return add(key, narrow == number ? fmt::format(FMT_COMPILE("{}"), narrow) : fmt::format(FMT_COMPILE("{}"), number));
}

ProblemLine& ProblemLine::add(std::string_view key, const Shape& shape) {
  std::string sizes = std::to_string(shape[0]);
  for (int axis = 1; axis < shape.rank; ++axis) sizes.append(",").append(std::to_string(shape[axis]));
  return add(key, sizes);
}

ProblemLine& ProblemLine::add(std::string_view key, Point point, int rank) { return add(key, last_axes(point, rank)); }

ProblemLine& ProblemLine::flag(std::string_view key, bool set) { return set ? add(key, "1") : *this; }

ProblemLine& ProblemLine::add(Blend blend, const std::string& prefix) {
  if (blend.alpha != 1) add(prefix + "alpha", blend.alpha);
  return blend.beta != 0 ? add(prefix + "beta", blend.beta) : *this;
}

void ProblemLine::add_tensors(const std::vector<Operand>& operands) {
  const Tensor& first = *operands.front().tensor;
  const std::string_view common_layout = layout_of(first, "nchw") == "nhwc" ? "nhwc" : "nchw";
  add("type", type_name(declared_type(first))).add("layout", common_layout);

  for (const Operand& operand : operands) {
    const Tensor& tensor = *operand.tensor;
    if ((tensor.data == nullptr && operand.optional) || !operand.described) continue;
    const std::string name = tensor.name;
    const auto shares_data = [&](const Operand& other) { return !other.written && other.tensor->data == tensor.data; };
    flag("in_place", operand.written && tensor.data && std::ranges::any_of(operands, shares_data));
    if (declared_type(tensor) != declared_type(first)) add(name + ".type", type_name(declared_type(tensor)));
    if (const std::string_view layout = layout_of(tensor, common_layout); layout.empty()) {
      const Strides strides = in_vectors(tensor).strides;
      add(name + ".strides", fmt::format("{}", fmt::join(strides.begin(), strides.begin() + tensor.shape.rank, ",")));
    } else if (layout != common_layout) {
      add(name + ".layout", layout);
    }
    const auto shift = static_cast<int>(reinterpret_cast<std::uintptr_t>(tensor.data) % 16) / size_of(tensor.type);
    if (shift != 0) add(name + ".shift", shift);
  }
}

std::string ProblemLine::text() const {
  std::string text(operation_);
  for (const auto& [key, value] : options_) text.append(" ").append(key).append("=").append(value);
  return text;
}

}  // namespace tierdnn

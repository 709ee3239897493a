#include "api/runtime/problem_line.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include "api/runtime/errors.hpp"
#include "api/runtime/layout.hpp"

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

template <class Value>
ProblemLine& ProblemLine::write(std::string_view key, const Value& value) {
  fmt::format_to(fmt::appender(text_), FMT_COMPILE(" {}={}"), key, value);
  return *this;
}

ProblemLine& ProblemLine::start(std::string_view operation) {
  text_.append(operation);
  return *this;
}

ProblemLine& ProblemLine::add(std::string_view key, std::string_view word) { return write(key, word); }

ProblemLine& ProblemLine::add(std::string_view key, double number) {
  // Most scalars came to us as floats, and 0.1 reads better than 0.10000000149011612.
  const auto narrow = static_cast<float>(number);
  return narrow == number ? write(key, narrow) : write(key, number);
}

ProblemLine& ProblemLine::add(std::string_view key, const Shape& shape) {
  write(key, shape[0]);
  for (int axis = 1; axis < shape.rank; ++axis) fmt::format_to(fmt::appender(text_), FMT_COMPILE(",{}"), shape[axis]);
  return *this;
}

ProblemLine& ProblemLine::add(std::string_view key, Point point, int rank) { return add(key, last_axes(point, rank)); }

ProblemLine& ProblemLine::flag(std::string_view key, bool set) { return set ? add(key, "1") : *this; }

ProblemLine& ProblemLine::add(Blend blend, const std::string& prefix) {
  if (blend.alpha != 1) add(prefix + "alpha", blend.alpha);
  return blend.beta != 0 ? add(prefix + "beta", blend.beta) : *this;
}

/// The first operand sets the line's type and layout, and each one that differs says how.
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

std::string ProblemLine::of(const Call& call) {
  ProblemLine line;
  call.describe(line);
  line.add_tensors(call.operands);
  return fmt::to_string(line.text_);
}

}  // namespace tierdnn

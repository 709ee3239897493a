#include "api/operations/common/any_problem.hpp"

#include <cstdint>

namespace tierdnn {
namespace {

// [stand_ins]
/// Two stand-ins are equal if their pointers are, and each has its pointer's alignment up to 16 bytes.
void* stand_in_for(const void* pointer, const std::vector<Operand>& operands) {
  alignas(16) static std::array<std::array<std::byte, 16>, 32> places;
  if (pointer == nullptr) return nullptr;
  const auto first = std::ranges::find(operands, pointer, [](const Operand& operand) { return operand.tensor->data; });
  return &places.at(first - operands.begin())[reinterpret_cast<std::uintptr_t>(pointer) % 16];
}

/// A kernel may skip a multiplication by 1, or a read that 0 would multiply. All other values are alike to it.
double stand_in_for(double scalar) {
  const auto in_float = static_cast<float>(scalar);
  return in_float == 0 || in_float == 1 ? scalar : 2;
}
// [stand_ins]

}  // namespace

AnyProblem::AnyProblem(const Operation& operation, const void* fields)
    : operation_(&operation),
      fields_(static_cast<const std::byte*>(fields), static_cast<const std::byte*>(fields) + operation.problem_bytes),
      arguments_(operation.arguments(fields_.data())) {}

ProblemLine AnyProblem::line() const {
  ProblemLine line;
  operation_->describe(line, fields());
  line.add_tensors(operands());
  return line;
}

Bindings AnyProblem::bindings() const {
  const auto& [operands, scalars, tables] = arguments_;
  Bindings bindings{std::vector<void*>(operands.size()), std::vector<double>(scalars.size())};
  for (std::size_t i = 0; i < operands.size(); ++i) bindings.pointers[i] = operands[i].tensor->data;
  for (std::size_t i = 0; i < scalars.size(); ++i) bindings.scalars[i] = *scalars[i];
  for (const int** table : tables) bindings.tables.push_back(*table);
  return bindings;
}

AnyProblem AnyProblem::bound_to(const Bindings& bindings) const {
  AnyProblem bound = *this;
  const auto& [operands, scalars, tables] = bound.arguments_;
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i].tensor->data = bindings.pointers.at(i);
  for (std::size_t i = 0; i < scalars.size(); ++i) *scalars[i] = bindings.scalars.at(i);
  for (std::size_t i = 0; i < tables.size(); ++i) *tables[i] = bindings.tables.at(i);
  return bound;
}

AnyProblem AnyProblem::unbound() const {
  static constexpr int some_table = 0;
  AnyProblem unbound = *this;
  const auto& [operands, scalars, tables] = unbound.arguments_;
  for (const Operand& operand : operands) operand.tensor->data = stand_in_for(operand.tensor->data, this->operands());
  for (double* scalar : scalars) *scalar = stand_in_for(*scalar);
  for (const int** table : tables) *table = *table ? &some_table : nullptr;
  return unbound;
}

}  // namespace tierdnn

#include "api/runtime/registered.hpp"

#include <algorithm>
#include <vector>

namespace tierdnn {
namespace {

tierdnnOperand_t publish(const Operand& operand) {
  const Tensor& tensor = *operand.tensor;
  tierdnnOperand_t published{tensor.name, tensor.type, tensor.shape.rank, {}, {}, tensor.data, operand.written};
  std::ranges::copy(tensor.shape, published.dims);
  std::ranges::copy(tensor.strides, published.strides);
  return published;
}

const char* call_back(tierdnnRungCallback_t callback, void* user, const AnyProblem& problem, simt::Stream stream) {
  std::vector<tierdnnOperand_t> operands(problem.operands().size());
  std::ranges::transform(problem.operands(), operands.begin(), [](const Operand& operand) { return publish(operand); });
  const ProblemLine line = problem.line();
  std::vector<tierdnnOption_t> options;
  for (const auto& [key, value] : line.options()) options.push_back({key.c_str(), value.c_str()});
  const tierdnnCall_t call{static_cast<int>(operands.size()), operands.data(), static_cast<int>(options.size()),
                           options.data(), stream};
  return callback(&call, user);
}

}  // namespace

RegisteredRung::RegisteredRung(const Operation& served, const tierdnnRung_t& about, tierdnnRungCallback_t declines,
                               tierdnnRungCallback_t work, void* user)
    : name_(about.name), idea_(about.idea ? about.idea : ""), tier_(about.tier) {
  operation = served.name;
  info = {.name = name_.c_str(), .idea = idea_.c_str(), .algorithm = any_algorithm, .ask_every_call = true};
  applies = [&served, declines, user](const void* fields, const Context& context) {
    const AnyProblem problem(served, fields);
    const auto has_vectors = [](const Operand& operand) { return operand.tensor->lanes > 1; };
    if (std::ranges::any_of(problem.operands(), has_vectors)) return decline("strides cannot describe a vector layout");
    return declines ? Support{call_back(declines, user, problem, context.stream)} : accept;
  };
  schedule = [this, &served, work, user](const void* fields, Schedule& steps) {
    steps.add(Schedule::no_estimate, [&] {
      const char* failure = call_back(work, user, AnyProblem(served, fields), steps.context.stream);
      if (failure) refuse(CUDNN_STATUS_EXECUTION_FAILED, "the rung {} failed: {}", name_, failure);
    });
  };
}

}  // namespace tierdnn

#include "api/runtime/registered.hpp"

#include <algorithm>
#include <vector>

#include "api/runtime/errors.hpp"
#include "api/runtime/problem_line.hpp"

namespace tierdnn {
namespace {

tierdnnOperand_t publish(const Operand& operand) {
  const Tensor& tensor = *operand.tensor;
  tierdnnOperand_t published{tensor.name, tensor.type, tensor.shape.rank, {}, {}, tensor.data, operand.written};
  std::ranges::copy(tensor.shape, published.dims);
  std::ranges::copy(tensor.strides, published.strides);
  return published;
}

/// Cuts the line into strings, where it lies.
std::vector<tierdnnOption_t> split_options(std::string& line) {
  std::vector<tierdnnOption_t> options;
  for (std::size_t space = line.find(' '); space != std::string::npos; space = line.find(' ', space)) {
    const std::size_t equals = line.find('=', space);
    line[space] = line.at(equals) = '\0';
    options.push_back({&line[space + 1], &line[equals + 1]});
  }
  return options;
}

}  // namespace

RegisteredRung::RegisteredRung(const tierdnnRung_t& about, tierdnnRungCallback_t declines, tierdnnRungCallback_t run,
                               void* user)
    : operation_(about.operation),
      name_(about.name),
      idea_(about.idea ? about.idea : ""),
      tier_(about.tier),
      record_{operation_, {name_.c_str(), idea_.c_str()}},
      declines_(declines),
      run_(run),
      user_(user) {}

const char* RegisteredRung::reason_to_decline(const Call& call, simt::Stream stream) const {
  const auto has_vectors = [](const Operand& operand) { return operand.tensor->lanes > 1; };
  if (std::ranges::any_of(call.operands, has_vectors)) return "strides cannot describe a vector layout";
  return declines_ ? call_back(declines_, call, stream) : nullptr;
}

void RegisteredRung::run(const Call& call, simt::Stream stream) const {
  if (const char* reason = call_back(run_, call, stream)) {
    refuse(CUDNN_STATUS_EXECUTION_FAILED, "the rung {} failed: {}", name_, reason);
  }
}

const char* RegisteredRung::call_back(tierdnnRungCallback_t callback, const Call& call, simt::Stream stream) const {
  std::vector<tierdnnOperand_t> operands(call.operands.size());
  std::ranges::transform(call.operands, operands.begin(), publish);
  std::string line = ProblemLine::of(call);
  const std::vector<tierdnnOption_t> options = split_options(line);
  const tierdnnCall_t published{static_cast<int>(operands.size()), operands.data(), static_cast<int>(options.size()),
                                options.data(), stream};
  return callback(&published, user_);
}

}  // namespace tierdnn

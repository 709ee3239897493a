/// @file
/// A pointwise chain's validation, arguments and description.
#include "api/contract/problems/pointwise.hpp"

#include "api/contract/pointwise_modes.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {
namespace {

/// Such as "mul:a:0": an input goes by its letter, and an earlier step by its number.
std::string chain_step_text(const PointwiseChain& p, const ChainStep& step) {
  if (step.kind != ChainStep::Kind::function) {
    return std::array{"", "const", "bernoulli", "uniform", "normal"}[static_cast<int>(step.kind)];
  }
  const PointwiseMode& mode = *find_pointwise_mode(step.mode);
  std::string text = mode.name;
  for (int i = 0; i < mode.operands; ++i) {
    const int value = std::array{step.x, step.b, step.t}[i];
    text.append(":").append(value < p.input_count ? p.inputs[value].name : std::to_string(value - p.input_count));
  }
  return text;
}

}  // namespace

void validate(const PointwiseChain& p) {
  for (int i = 0; i < p.input_count; ++i) require_broadcast(p.inputs[i], p.y);
}

Arguments arguments(PointwiseChain& p) {
  Arguments all{{writes(p.y)}};
  for (int i = 0; i < p.input_count; ++i) all.operands.push_back(reads(p.inputs[i]));
  if (p.seed.shape.rank > 0) all.operands.insert(all.operands.end(), {reads(p.seed).plain(), reads(p.offset).plain()});
  for (ChainStep& step : p.steps) {
    if (step.kind == ChainStep::Kind::constant) all.scalars.push_back(&step.coef);
  }
  return all;
}

void describe(ProblemLine& line, const PointwiseChain& p) {
  std::string steps;
  for (int i = 0; i < p.step_count; ++i) steps.append(i > 0 ? "," : "").append(chain_step_text(p, p.steps[i]));
  line.start("pointwise").add("x", p.y.shape).add("steps", steps);
  for (int i = 0; i < p.input_count; ++i) {
    if (p.inputs[i].shape != p.y.shape) line.add(std::string(p.inputs[i].name) + ".dims", p.inputs[i].shape);
  }
  for (int i = 0; i < p.step_count; ++i) {
    const ChainStep &step = p.steps[i], usual;
    const std::string prefix = "step" + std::to_string(i) + '.';
    if (i + 1 < p.step_count && step.type != wide_type(p.y.type)) line.add(prefix + "type", type_name(step.type));
    if (step.coef != usual.coef) line.add(prefix + "coef", step.coef);
    if (step.low != usual.low) line.add(prefix + "low", step.low);
    if (step.high != usual.high) line.add(prefix + "high", step.high);
    line.flag(prefix + "ignore_nan", !step.propagate_nan);
  }
}

Numerics numerics(const PointwiseChain& p) { return {static_cast<double>(p.step_count)}; }

Operations pointwise_operations() { return define_operations<PointwiseChain>(); }

}  // namespace tierdnn

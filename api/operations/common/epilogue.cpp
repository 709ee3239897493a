#include "api/operations/common/epilogue.hpp"

#include <span>

#include "api/contract/packing.hpp"
#include "api/operations/activation.hpp"

namespace tierdnn {
namespace {

bool has_operand(const Pointwise& step) { return step.kind != Pointwise::Kind::activation; }

bool reads_result(const Pointwise& step, const Tensor& result) {
  return step.reads_operand() && result.data != nullptr && step.operand.data == result.data;
}

const char* word_for(const Pointwise& step) {
  if (!has_operand(step)) return activation_name(step.f.mode);
  return step.kind == Pointwise::Kind::add ? "add" : "mul";
}

void describe_pointwise(ProblemLine& line, const std::string& name, const Pointwise& step, const Tensor& result) {
  if (has_operand(step)) {
    if (step.operand.shape != result.shape) line.add(name + ".dims", step.operand.shape);
    if (step.scale != 1) line.add(name + ".scale", step.scale);
    line.flag(name + ".in_place", reads_result(step, result));
  } else {
    if (step.f.coef != 0) line.add(name + ".coef", step.f.coef);
    line.flag(name + ".propagate", step.f.propagate_nan);
  }
}

}  // namespace

const char* step_name(int index) {
  return std::array<const char*, Epilogue::most_steps>{"step0", "step1", "step2", "step3", "step4", "step5"}.at(index);
}

void validate_epilogue(const Epilogue& epilogue, const Tensor& factor, const Tensor& result) {
  require_floats(result);
  require_support((factor.type == CUDNN_DATA_DOUBLE) == (result.type == CUDNN_DATA_DOUBLE),
                  "{}Desc is {} and {}Desc is {}, but either both or neither must be double", factor.name,
                  type_name(factor.type), result.name, type_name(result.type));
  for (const Pointwise& step : epilogue) {
    if (!has_operand(step)) continue;
    require_floats(step.operand);
    require_broadcast(step.operand, result);
    // Otherwise one thread would read what another writes.
    require(!reads_result(step, result) || (have_same_layout(step.operand, result) && step.operand.type == result.type),
            "{} is {}, so it must have its type, sizes and strides", step.operand.name, result.name);
  }
}

Arguments epilogue_arguments(Epilogue& epilogue, const Tensor& result, std::vector<Operand> others) {
  Arguments all{std::move(others), {&epilogue.alpha}};
  for (Pointwise& step : std::span(epilogue.steps).first(epilogue.count)) {
    if (!has_operand(step)) continue;
    const Operand operand = reads_result(step, result) ? writes(step.operand).plain() : reads(step.operand);
    all.operands.push_back(step.reads_operand() ? operand : operand.if_given());
    all.scalars.push_back(&step.scale);
  }
  return all;
}

void describe_epilogue(ProblemLine& line, const Epilogue& epilogue, const Tensor& result) {
  const bool has_beta = epilogue.count > 0 && std::string_view(epilogue.steps[0].operand.name) == result.name;
  const std::span<const Pointwise> steps(epilogue.begin() + has_beta, epilogue.end());
  std::string words;
  for (const Pointwise& step : steps) words.append(words.empty() ? "" : ",").append(word_for(step));
  line.add(Blend{epilogue.alpha, has_beta ? epilogue.steps[0].scale : 0}).add("then", words.empty() ? "none" : words);
  for (int i = 0; i < std::ssize(steps); ++i) describe_pointwise(line, step_name(i), steps[i], result);
}

}  // namespace tierdnn

#include "api/entry/epilogue.hpp"

#include "api/entry/activation.hpp"
#include "api/operations/common/epilogue.hpp"

namespace tierdnn {

Epilogue epilogue_of(const tierdnnEpilogue_t* given, const Tensor& result, Tensor (*with_axes)(Tensor, int rank)) {
  if (given == nullptr) return {};
  Epilogue epilogue{given->alpha};
  if (given->beta != 0) epilogue.append({Pointwise::Kind::add, result, given->beta});

  require(given->stepCount >= 0, "epilogue->stepCount is {}, but must not be negative", given->stepCount);
  require_support(given->stepCount <= Epilogue::most_steps - epilogue.count,
                  "epilogue->stepCount is {}, but the limit is {}, or one fewer unless beta is 0", given->stepCount,
                  Epilogue::most_steps);
  require(given->stepCount == 0 || given->steps != nullptr, "epilogue->steps is null");
  for (int i = 0; i < given->stepCount; ++i) {
    const tierdnnPointwise_t& step = given->steps[i];
    require_enumerator(step.kind, TIERDNN_POINTWISE_ACTIVATION, "a step's kind");
    if (step.kind == TIERDNN_POINTWISE_ACTIVATION) {
      epilogue.append({.kind = Pointwise::Kind::activation, .f = activation_of(step.activationDesc)});
    } else {
      const Tensor operand = bind(step_name(i), step.operandDesc, result.data ? step.operand : nullptr);
      const auto kind = step.kind == TIERDNN_POINTWISE_ADD ? Pointwise::Kind::add : Pointwise::Kind::multiply;
      epilogue.append({kind, with_axes(operand, result.shape.rank), step.scale});
    }
  }
  return epilogue;
}

}  // namespace tierdnn

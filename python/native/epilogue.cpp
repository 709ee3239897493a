#include "python/native/epilogue.hpp"

namespace tierdnn::python {

std::vector<Pointwise> steps_of(Call& call, const nb::list& given, const Shape& result) {
  std::vector<Pointwise> steps;
  for (const nb::handle step : given) {
    std::string_view kind;
    if (nb::isinstance<nb::tuple>(step) && nb::len(step) == 2) nb::try_cast(step[0], kind);
    if (kind != "add" && kind != "multiply") {
      steps.push_back(Pointwise::activate(activation_of(step)));
      continue;
    }
    const nb::object array = step[1];
    const Input operand = with_leading_axes(call.read(nb::handle(array), "an operand of the epilogue"), result.rank());
    if (!std::ranges::equal(operand.shape, result, [](int size, int whole) { return size == whole || size == 1; })) {
      detail::refuse("an operand of the epilogue is " + to_string(operand.shape) + ", but the result is " +
                     to_string(result));
    }
    steps.push_back(kind == "add" ? Pointwise::add(operand) : Pointwise::multiply(operand));
  }
  return steps;
}

}  // namespace tierdnn::python

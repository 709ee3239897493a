#include "tools/problems/operations.hpp"

#include <fmt/ranges.h>

#include "api/contract/primitives.hpp"
#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {

#define DECLARE_LINES(primitive) Lines primitive##_lines();
#define MERGE_LINES(primitive) all.merge(primitive##_lines());

TIERDNN_FOR_EACH_PRIMITIVE(DECLARE_LINES)

Work set_up(Trial& trial) {
  static const Lines operations = [] {
    Lines all;
    TIERDNN_FOR_EACH_PRIMITIVE(MERGE_LINES)
    return all;
  }();
  const auto found = operations.find(trial.line.operation());
  if (found == operations.end()) {
    std::vector<std::string> names;
    names.reserve(operations.size());
    for (const auto& [name, operation] : operations) names.push_back(name);
    reject("the operation is '{}', but must be one of {}", trial.line.operation(), fmt::join(names, ", "));
  }
  return found->second(trial);
}

std::size_t spatial_rank(const Dims& x) {
  if (x.size() < 3 || x.size() > 5)
    reject("x={} must be the images, the channels and 1 to 3 spatial sizes", fmt::join(x, ","));
  return x.size() - 2;
}

Dims per_channel(const Dims& dims) {
  Dims result(dims.size(), 1);
  if (dims.size() > 1) result[1] = dims[1];
  return result;
}

cudnnNanPropagation_t nan_option(const Trial& t) {
  return t.line.flag("propagate") ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN;
}

cudnnMathType_t math_type(const Trial& t) {
  const char* fallback = element_type(t.type).bytes == 2 ? "tensor" : "fma";
  const auto math = t.line.choice<int>("math", {"default", "tensor", "fma"}, fallback);
  return std::array{CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH, CUDNN_FMA_MATH}[math];
}

double tf32_tolerance(const Trial& t) {
  return t.type == CUDNN_DATA_FLOAT && math_type(t) != CUDNN_FMA_MATH ? 0x1p-8 : 0;
}

Work forward_or_backward(Trial& t, const LayerCalls& layer) {
  const Scalars scalars(t);
  const bool in_place = layer.works_in_place && t.in_place();
  const auto output = [&](const Argument& source, const char* name, const Dims& dims) {
    return in_place ? t.output_over(source, name, dims) : t.output(name, dims);
  };

  if (!t.line.flag("backward")) {
    const Argument x = t.input("x", layer.x, {.written = in_place});
    const Argument y = output(x, "y", layer.y);
    return {layer.name + "_forward", {[=] { layer.forward(scalars.alpha, x, scalars.beta, y); }}};
  }
  const Argument x = t.input("x", layer.x, {.passes = layer.backward_needs == LayerCalls::Needs::x});
  const Argument y = t.input("y", layer.y, {.data = "unset", .passes = layer.backward_needs == LayerCalls::Needs::y});
  t.prepare([&] { layer.forward(t.scalar(1), x, t.scalar(0), y); });
  const Argument dy = t.input("dy", layer.y, {.data = "normal", .written = in_place});
  const Argument dx = output(dy, "dx", layer.x);
  return {layer.name + "_backward", {[=] { layer.backward(scalars.alpha, y, dy, x, scalars.beta, dx); }}};
}

}  // namespace tierdnn::tools

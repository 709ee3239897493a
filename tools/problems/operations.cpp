#include "tools/problems/operations.hpp"

#include <fmt/ranges.h>

#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {

Work set_up(Trial& trial) {
  static const std::map<std::string, Work (*)(Trial&)> operations{
      {"activation", activation},
      {"add", add},
      {"batch_norm", batch_norm},
      {"batch_to_space", batch_to_space},
      {"binary", binary},
      {"conv_backward_bias", conv_backward_bias},
      {"conv_backward_data", conv_backward_data},
      {"conv_backward_filter", conv_backward_filter},
      {"conv_forward", conv_forward},
      {"conv_fused", conv_fused},
      {"divisive_norm", divisive_norm},
      {"dropout", dropout},
      {"fill", fill},
      {"grid", grid},
      {"im2col", im2col},
      {"lrn", lrn},
      {"pooling", pooling},
      {"reduce", reduce},
      {"resize", resize},
      {"rnn", rnn},
      {"sampler", sampler},
      {"scale", scale},
      {"softmax", softmax},
      {"space_to_batch", space_to_batch},
      {"spread", spread},
      {"transform", transform},
  };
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
  const Argument given_x = t.line.flag("y_as_x") ? y : x;
  return {layer.name + "_backward", {[=] { layer.backward(scalars.alpha, y, dy, given_x, scalars.beta, dx); }}};
}

}  // namespace tierdnn::tools

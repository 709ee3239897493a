/// @file
/// The problem line for layer normalisation and RMS normalisation.
#include "tools/common/bad_input.hpp"
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

Work layer_norm_line(Trial& t) {
  const Dims dims = t.line.integers("x");
  const int axes = t.line.integer("axes", 1);
  if (axes < 1 || axes > std::ssize(dims)) reject("axes is {}, but must be 1 to {}", axes, dims.size());
  const Dims row(dims.end() - axes, dims.end());
  const Dims rows{static_cast<int>(count_of(dims) / count_of(row))};
  const bool rms = t.line.flag("rms"), backward = t.line.flag("backward");
  const bool has_weight = t.line.integer("weight", 1) != 0, has_bias = t.line.integer("bias", rms ? 0 : 1) != 0;
  const tierdnnLayerNormMode_t mode = rms ? TIERDNN_NORM_RMS : TIERDNN_NORM_LAYER;
  const double epsilon = t.line.number("epsilon", 1e-5);

  const cudnnDataType_t parameter_type = type_in(t.line, "parameters", t.type);
  const auto parameter = [&](const char* name, bool wanted, bool written) {
    const Trial::Options options{
        .data = written ? "unset" : "normal", .layout = "nchw", .type = parameter_type, .written = written};
    return wanted ? t.input(name, row, options) : Argument{};
  };
  const auto statistic = [&](const char* name, bool wanted) {
    const Trial::Options options{.data = "unset", .layout = "nchw", .type = t.wide_type, .written = !backward};
    return wanted ? t.input(name, rows, options).data : nullptr;
  };

  const Argument x = t.input("x", dims, {.written = !backward && t.in_place()});
  const Argument weight = parameter("weight", has_weight, false);
  const bool saved = backward || t.line.flag("saved");
  void *mean = statistic("mean", saved && !rms), *inverse_std = statistic("inverse_std", saved);
  const auto forward = [=, &t](Argument bias, Argument y) {
    CALL(t.library, tierdnnLayerNormForward, t.handle, mode, axes, epsilon, x.desc, x.data, weight.desc, weight.data,
         bias.desc, bias.data, y.desc, y.data, mean, inverse_std);
  };
  if (!backward) {
    const Argument bias = parameter("bias", has_bias, false), y = t.output_over(x, "y", dims);
    return {"layer_norm_forward", {[=] { forward(bias, y); }}};
  }

  t.prepare([&] { forward({}, t.spare(dims)); });
  const Argument dy = t.input("dy", dims, {.data = "normal", .written = t.in_place()});
  const Argument dx = t.output_over(dy, "dx", dims);
  const Argument dweight = parameter("dweight", t.line.integer("dweight", has_weight ? 1 : 0) != 0, true);
  const Argument dbias = parameter("dbias", has_bias, true);
  const auto call = [=, &t] {
    CALL(t.library, tierdnnLayerNormBackward, t.handle, mode, axes, x.desc, x.data, weight.desc, weight.data, mean,
         inverse_std, dy.desc, dy.data, dx.desc, dx.data, dweight.desc, dweight.data, dbias.desc, dbias.data);
  };
  return {"layer_norm_backward", {call}};
}

}  // namespace

Lines layer_norm_lines() { return {{"layer_norm", layer_norm_line}}; }

}  // namespace tierdnn::tools

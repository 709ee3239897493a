/// @file
/// Layer normalisation and RMS normalisation, for Python. Their statistics lack a row's axes there.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

/// x's axes, parted into those that count the rows and those that make up one.
struct NormAxes {
  NormAxes(const Array& x, const LayerNorm& options) : statistics(layer_norm_shape(x.shape, options)) {
    const int rank = x.has_axes ? x.shape.rank() : 0;
    if (options.axes < 1 || options.axes > rank) {
      detail::refuse("axes is " + std::to_string(options.axes) + ", but must be from 1 to x's " + std::to_string(rank));
    }
    for (int axis = 0; axis < rank; ++axis) (axis < rank - options.axes ? rows : row).push_back(x.shape[axis]);
  }

  Shape rows, row;
  Shape statistics;  // As the library takes them.
};

nb::tuple normalise(nb::handle x_given, const Optional& weight_given, const Optional& bias_given, bool rms,
                    int row_axes, double epsilon, bool with_statistics) {
  Call call;
  const LayerNorm options{rms, row_axes, epsilon};
  const Array x = call.read(x_given, "x");
  const NormAxes axes(x, options);
  const Array weight = call.read(weight_given, "weight", axes.row), bias = call.read(bias_given, "bias", axes.row);
  const auto statistic = [&](bool wanted) {
    return wanted ? reshaped(call.result(detail::wide_type(x.type), axes.rows), "a result", axes.statistics) : Result{};
  };
  const Result y = call.result(x.type, x.shape);
  const Result mean = statistic(with_statistics && !rms), inverse_std = statistic(with_statistics);
  call.run([&] { layer_norm(call.handle(), x, weight, bias, y, options, {mean, inverse_std}); });
  return nb::make_tuple(y.object, mean.object, inverse_std.object);
}

nb::tuple normalise_backward(nb::handle x_given, const Optional& weight_given, const Optional& bias_given,
                             nb::handle dy_given, const Optional& mean, nb::handle inverse_std, bool rms,
                             int row_axes) {
  Call call;
  const LayerNorm options{rms, row_axes};
  const Array x = call.read(x_given, "x"), dy = call.read(dy_given, "dy", x.shape);
  const NormAxes axes(x, options);
  const Array weight = call.read(weight_given, "weight", axes.row), bias = call.read(bias_given, "bias", axes.row);
  const auto statistic = [&](const Optional& given, const char* name) {
    Output saved;  // It is only read.
    static_cast<Input&>(saved) = reshaped(call.read(given, name, Need::row_major), name, axes.statistics);
    return saved;
  };
  const LayerNormStatistics saved{statistic(mean, "mean"), statistic(inverse_std, "inverse_std")};
  const Result dx = call.result(x.type, x.shape);
  const Result dweight = weight ? call.result(weight.type, axes.row) : Result{};
  const Result dbias = bias ? call.result(bias.type, axes.row) : Result{};
  call.run([&] { layer_norm_backward(call.handle(), x, weight, saved, dy, dx, dweight, dbias, options); });
  return nb::make_tuple(dx.object, dweight.object, dbias.object);
}

const Bindings layer_norm_bindings([](nb::module_& module) {
  module.def("layer_norm", &normalise);
  module.def("layer_norm_backward", &normalise_backward);
});

}  // namespace
}  // namespace tierdnn::python

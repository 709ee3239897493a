/// @file
/// Batch normalisation, for Python. Its parameters and statistics have no axes of size 1 there.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

class BatchNormArrays {
 public:
  BatchNormArrays(Call& call, const Array& x, const BatchNorm& options) : call_(call), x_(x) {
    require_rank(x.shape, "x", 2, CUDNN_DIM_MAX);
    shape_ = batch_norm_shape(x.shape, options);
    for (int axis = 1; axis < (options.per_activation ? x.shape.rank() : 2); ++axis) short_.push_back(x.shape[axis]);
  }

  Input read(const Optional& given, const char* name) { return fitted(call_.read(given, name, Need::row_major), name); }
  Output write(const Optional& given, const char* name) {
    return fitted(call_.write(given, name, Need::row_major), name);
  }
  Result result() { return reshaped(call_.result(detail::wide_type(x_.type), short_), "a result", shape_); }

 private:
  template <class X>
  X fitted(const X& array, const char* name) const {
    if (array && array.type != detail::wide_type(x_.type)) {
      detail::refuse(std::string(name) + " is " + name_of(array.type) + ", but x is " + name_of(x_.type) +
                     ", which needs " + name_of(detail::wide_type(x_.type)));
    }
    return reshaped(array, name, shape_);
  }

  Call& call_;
  const Array& x_;
  Shape shape_, short_;
};

const Bindings batch_norm_bindings([](nb::module_& module) {
  module.def("batch_norm_inference",
             [](nb::handle x_given, nb::handle scale_given, nb::handle bias_given, nb::handle mean_given,
                nb::handle variance_given, bool per_activation, double epsilon) {
               Call call;
               const BatchNorm options{per_activation, epsilon};
               const Array x = call.read(x_given, "x");
               BatchNormArrays small(call, x, options);
               const Input scale = small.read(scale_given, "scale"), bias = small.read(bias_given, "bias");
               const Input mean = small.read(mean_given, "mean"), variance = small.read(variance_given, "variance");
               const Result y = call.result_for(x);
               call.run([&] { batch_norm_inference(call.handle(), x, scale, bias, mean, variance, y, options); });
               return y.object;
             });

  module.def("batch_norm",
             [](nb::handle x_given, nb::handle scale_given, nb::handle bias_given, const Optional& running_mean,
                const Optional& running_variance, bool per_activation, double epsilon, double momentum) {
               Call call;
               const BatchNorm options{per_activation, epsilon, momentum};
               const Array x = call.read(x_given, "x");
               BatchNormArrays small(call, x, options);
               const Input scale = small.read(scale_given, "scale"), bias = small.read(bias_given, "bias");
               const Result y = call.result_for(x), mean = small.result(), inverse_std = small.result();
               const BatchNormExtras extras{small.write(running_mean, "running_mean"),
                                            small.write(running_variance, "running_variance"), mean, inverse_std};
               call.run([&] { batch_norm(call.handle(), x, scale, bias, y, options, extras); });
               return nb::make_tuple(y.object, mean.object, inverse_std.object);
             });

  module.def("batch_norm_backward",
             [](nb::handle x_given, nb::handle scale_given, nb::handle dy_given, const Optional& mean,
                const Optional& inverse_std, bool per_activation, double epsilon) {
               Call call;
               const BatchNorm options{per_activation, epsilon};
               const Array x = call.read(x_given, "x"), dy = call.read(dy_given, "dy", x.shape);
               BatchNormArrays small(call, x, options);
               const Input scale = small.read(scale_given, "scale");
               const BatchNormBackwardExtras extras{small.read(mean, "mean"), small.read(inverse_std, "inverse_std")};
               const Result dx = call.result_for(x), dscale = small.result(), dbias = small.result();
               call.run([&] { batch_norm_backward(call.handle(), x, scale, dy, dx, dscale, dbias, options, extras); });
               return nb::make_tuple(dx.object, dscale.object, dbias.object);
             });
});

}  // namespace
}  // namespace tierdnn::python

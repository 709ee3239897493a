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
  Result result() { return reshaped(call_.result(type(), short_), "a result", shape_); }

  cudnnDataType_t type() const { return detail::wide_type(x_.type); }

  /// The two saved statistics share an array, since making one takes as long as a launch.
  Shape pair_shape() const {
    Shape pair{2};
    for (const int size : short_) pair.push_back(size);
    return pair;
  }
  template <class X>
  X half_of(X pair, int which) const {
    if (!pair) return pair;
    pair.data =
        static_cast<const std::byte*>(pair.data) + which * count_of(short_) * (pair.type == CUDNN_DATA_DOUBLE ? 8 : 4);
    pair.shape = short_;
    return fitted(pair, "saved");
  }

 private:
  template <class X>
  X fitted(const X& array, const char* name) const {
    if (array && array.type != type()) {
      detail::refuse(std::string(name) + " is " + name_of(array.type) + ", but x is " + name_of(x_.type) +
                     ", which needs " + name_of(type()));
    }
    return reshaped(array, name, shape_);
  }

  Call& call_;
  const Array& x_;
  Shape shape_, short_;
};

nb::object call_batch_norm_inference(nb::handle x_given, nb::handle scale_given, nb::handle bias_given,
                                     nb::handle mean_given, nb::handle variance_given, bool per_activation,
                                     double epsilon) {
  Call call;
  const BatchNorm options{per_activation, epsilon};
  const Array x = call.read(x_given, "x");
  BatchNormArrays small(call, x, options);
  const Input scale = small.read(scale_given, "scale"), bias = small.read(bias_given, "bias");
  const Input mean = small.read(mean_given, "mean"), variance = small.read(variance_given, "variance");
  const Result y = call.result_for(x);
  call.run([&] { batch_norm_inference(call.handle(), x, scale, bias, mean, variance, y, options); });
  return y.object;
}

nb::tuple call_batch_norm(nb::handle x_given, nb::handle scale_given, nb::handle bias_given,
                          const Optional& running_mean, const Optional& running_variance, bool per_activation,
                          double epsilon, double momentum) {
  Call call;
  const BatchNorm options{per_activation, epsilon, momentum};
  const Array x = call.read(x_given, "x");
  BatchNormArrays small(call, x, options);
  const Input scale = small.read(scale_given, "scale"), bias = small.read(bias_given, "bias");
  const Result y = call.result_for(x), saved = call.result(small.type(), small.pair_shape());
  const BatchNormExtras extras{small.write(running_mean, "running_mean"),
                               small.write(running_variance, "running_variance"), small.half_of<Output>(saved, 0),
                               small.half_of<Output>(saved, 1)};
  call.run([&] { batch_norm(call.handle(), x, scale, bias, y, options, extras); });
  return nb::make_tuple(y.object, saved.object);
}

const Bindings batch_norm_bindings([](nb::module_& module) {
  module.def("batch_norm_inference", &call_batch_norm_inference);
  module.def("batch_norm", &call_batch_norm);

  module.def("batch_norm_backward", [](nb::handle x_given, nb::handle scale_given, nb::handle dy_given,
                                       const Optional& saved_given, bool per_activation, double epsilon) {
    Call call;
    const BatchNorm options{per_activation, epsilon};
    const Array x = call.read(x_given, "x"), dy = call.read(dy_given, "dy", x.shape);
    BatchNormArrays small(call, x, options);
    const Input scale = small.read(scale_given, "scale");
    const Input saved = call.read(saved_given, "saved", small.pair_shape(), Need::row_major);
    const BatchNormBackwardExtras extras{small.half_of(saved, 0), small.half_of(saved, 1)};
    const Result dx = call.result_for(x), dscale = small.result(), dbias = small.result();
    call.run([&] { batch_norm_backward(call.handle(), x, scale, dy, dx, dscale, dbias, options, extras); });
    return nb::make_tuple(dx.object, dscale.object, dbias.object);
  });
});

}  // namespace
}  // namespace tierdnn::python

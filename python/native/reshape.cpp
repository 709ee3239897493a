/// @file
/// Resizing, tiling and spreading, for Python. Each takes the height and width of its result.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

/// `move(handle, x, y)` fills y, whose batch is `batch(x, size)`.
template <class Batch, class Move>
nb::object move_cells(nb::handle x_given, nb::handle size_given, const Batch& batch, const Move& move) {
  Call call;
  const Array x = call.read(x_given, "the images");
  require_rank(x.shape, "the array of images", 4, 4);
  if (x.shape[2] == 0 || x.shape[3] == 0)
    detail::refuse("the images are " + to_string(x.shape) + ", and have no cells");
  const Shape size = numbers_of(size_given, "size", 2);
  const Result y = call.result_for(x, {batch(x.shape, size), x.shape[1], size[0], size[1]});
  call.run([&] { move(call.handle(), x, y); });
  return y.object;
}

int same_batch(const Shape& x, const Shape& /*size*/) { return x[0]; }

/// How many windows an image is cut into.
int count_windows(int height, int width, const Shape& window, const Shape& stride) {
  int windows = 0, unused = 0;
  check(tierdnnGetSpaceToBatchOutputDim(TensorDescriptor(CUDNN_DATA_FLOAT, {1, 1, height, width}), window[0], window[1],
                                        stride[0], stride[1], &windows, &unused, &unused, &unused, &unused, &unused));
  return windows;
}

const Bindings reshape_bindings([](nb::module_& module) {
  module.def("resize", [](nb::handle x, nb::handle size, std::string_view mode_given, bool backward) {
    const auto mode = choose<Interpolation>("mode", mode_given, {"nearest", "bilinear"});
    return move_cells(x, size, same_batch, [&](const Handle& handle, const Input& from, const Output& to) {
      backward ? resize_backward(handle, from, to, mode) : resize(handle, from, to, mode);
    });
  });

  module.def("spread", [](nb::handle x, nb::handle size, nb::handle stride_given, bool backward) {
    const PerAxis stride = per_axis(stride_given, "stride");
    return move_cells(x, size, same_batch, [&](const Handle& handle, const Input& from, const Output& to) {
      if (backward) return spread_backward(handle, from, to, stride);
      fill(handle, to, 0);
      spread(handle, from, to, stride);
    });
  });

  module.def("space_to_batch", [](nb::handle x, nb::handle window, nb::handle stride_given) {
    const Shape stride = numbers_of(stride_given, "stride", 2);
    const auto batch = [&](const Shape& images, const Shape& size) {
      const std::int64_t windows = std::int64_t{images[0]} * count_windows(images[2], images[3], size, stride);
      if (windows > INT_MAX) detail::refuse("there would be more than 2^31 windows");
      return static_cast<int>(windows);
    };
    return move_cells(x, window, batch, [&](const Handle& handle, const Input& from, const Output& to) {
      space_to_batch(handle, from, to, {stride[0], stride[1]});
    });
  });

  module.def("batch_to_space", [](nb::handle x, nb::handle size, nb::handle stride_given) {
    const Shape stride = numbers_of(stride_given, "stride", 2);
    const auto batch = [&](const Shape& windows, const Shape& image) {
      const int each = count_windows(image[0], image[1], {windows[2], windows[3]}, stride);
      if (windows[0] % each == 0) return windows[0] / each;
      detail::refuse("there are " + std::to_string(windows[0]) + " windows, but each image has " +
                     std::to_string(each));
    };
    return move_cells(x, size, batch, [&](const Handle& handle, const Input& from, const Output& to) {
      batch_to_space(handle, from, to, {stride[0], stride[1]});
    });
  });
});

}  // namespace
}  // namespace tierdnn::python

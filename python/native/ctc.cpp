/// @file
/// The CTC loss, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

const Bindings ctc_bindings([](nb::module_& module) {
  module.def("ctc_loss", [](nb::handle x_given, nb::handle targets_given, nb::handle input_lengths_given,
                            nb::handle target_lengths_given, int blank, bool probabilities, bool with_gradient) {
    Call call;
    const Array x = call.read(x_given, "x"), given = call.read(targets_given, "targets", Need::row_major);
    require_rank(x.shape, "x", 3, 3);
    require_rank(given.shape, "targets", 2, 2);
    const Shape sequences{x.shape[1]};
    detail::require_shape(given, "targets", {x.shape[1], given.shape[1]});
    const Array targets = reshaped(given, "targets", given.shape);  // An empty array's strides may be any.
    const Array input_lengths = call.read(input_lengths_given, "input_lengths", sequences, Need::row_major);
    const Array target_lengths = call.read(target_lengths_given, "target_lengths", sequences, Need::row_major);
    const Result costs = call.result(detail::wide_type(x.type), sequences);
    const Result dx = with_gradient ? call.result(x.type, x.shape) : Result{};
    if (x.shape[1] > 0) call.ignore_empty_inputs();  // An empty target has a cost too.
    call.run(
        [&] { ctc_loss(call.handle(), x, targets, target_lengths, input_lengths, costs, dx, {blank, probabilities}); });
    return nb::make_tuple(costs.object, dx.object);
  });
});

}  // namespace
}  // namespace tierdnn::python

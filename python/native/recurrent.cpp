/// @file
/// Recurrent networks, for Python.
#include "python/native/dropout.hpp"

namespace tierdnn::python {
namespace {

/// From _recurrent.py's Network.
Recurrent network_of(nb::handle given) {
  const auto number = [&](const char* name) { return numbers_of(given.attr(name), name, 1)[0]; };
  const auto flag = [&](const char* name) { return is_true(given.attr(name)); };
  const auto text = [&](const char* name) { return text_of(given.attr(name)); };
  return {.cell = choose<RecurrentCell>("cell", text("cell"), {"relu", "tanh", "lstm", "gru"}),
          .inputs = number("inputs"),
          .hidden = number("hidden"),
          .projection = number("projection"),
          .layers = number("layers"),
          .bidirectional = flag("bidirectional"),
          .bias = choose<RecurrentBias>("bias", text("bias"), {"none", "input", "both", "recurrent"}),
          .skip_input = flag("skip_input"),
          .batch_first = flag("batch_first"),
          .clip = nb::cast<double>(given.attr("clip")),
          .allow_tf32 = flag("allow_tf32")};
}

/// The shapes that go with a batch of sequences.
struct RecurrentShapes {
  RecurrentShapes(const Recurrent& net, const Shape& sequences, const char* name) {
    require_rank(sequences, name, 3, 3);
    if (sequences[net.batch_first ? 1 : 0] == 0) detail::refuse(name + std::string(" has no steps"));
    const int directions = net.bidirectional ? 2 : 1, outputs = net.projection != 0 ? net.projection : net.hidden;
    const int batch = sequences[net.batch_first ? 0 : 1];
    x = {sequences[0], sequences[1], net.inputs};
    y = {sequences[0], sequences[1], directions * outputs};
    h = {directions * net.layers, batch, outputs};
    c = {directions * net.layers, batch, net.hidden};
  }
  Shape x, y, h, c;
};

/// The C interface has one descriptor for a state's two ends, so both get the same strides.
Input read_state(Call& call, const Optional& given, const char* name, const Shape& shape) {
  return reshaped(call.read(given, name, shape, Need::row_major), name, shape);
}

/// The reserve is an array of the data's type, so that the library's `fill` can clear it.
int reserve_elements(const Handle& handle, const Recurrent& net, cudnnDataType_t type, const Shape& x) {
  if (count_of(x) == 0) return 0;
  Input sequences;
  sequences.type = type;
  sequences.shape = x;
  sequences.strides = packed_strides(x);
  std::size_t bytes = 0;
  check(cudnnGetRNNTempSpaceSizes(handle, RecurrentDescriptor(net, type), CUDNN_FWD_MODE_TRAINING,
                                  SequenceDescriptor(sequences, net.batch_first), nullptr, &bytes));
  const std::size_t each = TensorDescriptor(type, {1}).bytes(), elements = (bytes + each - 1) / each;
  if (elements > INT_MAX) detail::refuse("the reserve would have more than 2^31 elements");
  return static_cast<int>(elements);
}

nb::tuple run_forward(nb::handle x_given, nb::handle w_given, nb::handle network, const Optional& hx,
                      const Optional& cx, const std::vector<int>& lengths, bool training, float rate, nb::handle seed) {
  Call call;
  Recurrent net = network_of(network);
  const Array x = call.read(x_given, "x", Need::row_major), w = call.read(w_given, "w", Need::row_major);
  detail::require_weights(call.handle(), net, w, "w", x.type);
  const RecurrentShapes shapes(net, x.shape, "x");
  detail::require_shape(x, "x", shapes.x);
  if (cx && net.cell != RecurrentCell::lstm) detail::refuse("cx is given, but only an LSTM has that state");
  std::optional<Dropout> masks;
  if (training && rate != 0) net.dropout = &masks.emplace(masks_of(call, rate, seed));

  const Result y = call.result(x.type, shapes.y), hy = call.result(x.type, shapes.h);
  const Result cy = net.cell == RecurrentCell::lstm ? call.result(x.type, shapes.c) : Result{};
  const Result kept =
      training ? call.result(x.type, {reserve_elements(call.handle(), net, x.type, x.shape)}) : Result{};
  RecurrentExtras extras{read_state(call, hx, "hx", shapes.h), read_state(call, cx, "cx", shapes.c), hy, cy, lengths};
  call.run([&] {
    Reserve reserve(borrow, kept.writable(), TensorDescriptor(kept).bytes());
    extras.reserve = training ? &reserve : nullptr;
    if (training) fill(call.handle(), kept, 0);  // The pass leaves gaps, and results must repeat.
    recurrent(call.handle(), x, w, y, net, extras);
  });
  return nb::make_tuple(y.object, hy.object, cy.object, kept.object);
}

nb::tuple run_backward(nb::handle w_given, nb::handle dy_given, nb::handle reserve_given, nb::handle network,
                       const Optional& dhy, const Optional& dcy, const std::vector<int>& lengths, float rate) {
  Call call;
  Recurrent net = network_of(network);
  const Array dy = call.read(dy_given, "dy", Need::row_major), w = call.read(w_given, "w", Need::row_major);
  detail::require_weights(call.handle(), net, w, "w", dy.type);
  const RecurrentShapes shapes(net, dy.shape, "dy");
  detail::require_shape(dy, "dy", shapes.y);
  std::optional<Dropout> masks;
  if (rate != 0) net.dropout = &masks.emplace(masks_of(call, rate, {}));
  const Array kept = call.read(reserve_given, "reserve", Need::own_copy);  // The pass writes in it.
  detail::require_packed(kept, "reserve", dy.type, {reserve_elements(call.handle(), net, dy.type, shapes.x)});

  const Result dx = call.result(dy.type, shapes.x), dw = call.result(w.type, w.shape);
  const Result dhx = call.result(dy.type, shapes.h);
  const Result dcx = net.cell == RecurrentCell::lstm ? call.result(dy.type, shapes.c) : Result{};
  const RecurrentBackwardExtras extras{read_state(call, dhy, "dhy", shapes.h), read_state(call, dcy, "dcy", shapes.c),
                                       dhx, dcx, lengths};
  call.run([&] {
    Reserve reserve(borrow, const_cast<void*>(kept.data), TensorDescriptor(kept).bytes());
    recurrent_backward(call.handle(), w, dy, dx, dw, net, reserve, extras);
  });
  return nb::make_tuple(dx.object, dw.object, dhx.object, dcx.object);
}

const Bindings recurrent_bindings([](nb::module_& module) {
  module.def("recurrent", &run_forward);
  module.def("recurrent_backward", &run_backward);
  module.def("weight_count",
             [](const Handle& handle, nb::handle net) { return weight_count(handle, network_of(net)); });
  module.def("reserve_elements", [](const Handle& handle, nb::handle net, std::string_view dtype, nb::handle x_shape) {
    return reserve_elements(handle, network_of(net), type_named(dtype, {}), numbers_of(x_shape, "x_shape"));
  });
});

}  // namespace
}  // namespace tierdnn::python

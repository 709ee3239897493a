/// @file
/// Attention, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

/// What both passes read. `given` comes from _options() in _attention.py.
struct AttentionInputs {
  AttentionInputs(Call& call, nb::handle q_given, nb::handle k_given, nb::handle v_given, const nb::dict& given)
      : q(call.read(q_given, "q")), k(call.read(k_given, "k")), v(call.read(v_given, "v")) {
    require_fitting_shapes();
    const auto optional = [&](const char* name) {
      const nb::object value = given[name];
      return value.is_none() ? Optional{} : Optional{value};
    };
    options.scale = nb::cast<std::optional<double>>(given["scale"]);
    options.causal =
        choose<Causal>("causal", nb::cast<std::string>(given["causal"]), {"none", "top_left", "bottom_right"});
    options.window = numbers_of(given["window"], "window", 1)[0];
    options.query_lengths = call.read(optional("query_lengths"), "query_lengths", Need::row_major);
    options.key_lengths = call.read(optional("key_lengths"), "key_lengths", Need::row_major);
    bias = call.read(optional("bias"), "bias");
    options.bias = with_leading_axes(bias, 4);
    options.dropout = nb::cast<double>(given["dropout"]);
    options.allow_tf32 = is_true(given["allow_tf32"]);
    if (options.dropout != 0) read_seed(call, given["seed"]);
  }

  Shape y_shape() const { return {q.shape[0], q.shape[1], q.shape[2], v.shape[3]}; }
  Shape lse_shape() const { return {q.shape[0], q.shape[1], q.shape[2]}; }

  Array q, k, v, bias;
  Attention options;

 private:
  /// The library never sees empty arrays, so it cannot check them.
  void require_fitting_shapes() const {
    require_rank(q.shape, "q", 4, 4);
    require_rank(k.shape, "k", 4, 4);
    require_rank(v.shape, "v", 4, 4);
    detail::require_shape(k, "k", {q.shape[0], k.shape[1], k.shape[2], q.shape[3]});
    detail::require_shape(v, "v", {k.shape[0], k.shape[1], k.shape[2], v.shape[3]});
    if (q.shape[3] == 0 || v.shape[3] == 0) detail::refuse("a head's width must be at least 1");
    if (k.shape[1] == 0 && q.shape[1] > 0) detail::refuse("q has heads, but k has none");
  }

  void read_seed(Call& call, const nb::object& seed) {
    if (!nb::hasattr(seed, "__dlpack__")) {
      if (nb::try_cast(seed, options.seed)) return;
      detail::refuse("dropout needs a seed: a whole number from 0 to 2^64, or an array of two int64");
    }
    const std::span<const std::byte> words = call.read_bytes(seed, "seed");
    if (words.size() != 2 * sizeof(std::uint64_t)) detail::refuse("seed is an array, but not of two int64");
    options.seed_and_offset = reinterpret_cast<const std::uint64_t*>(words.data());
  }
};

/// A result that keeps each token's heads together if x does, so that the next layer can join them without a copy.
/// torch/_attention.py has the same rule, for tracing.
Result heads_like(Call& call, const Array& x, const Shape& shape) {
  const bool is_token_major = x.shape[1] > 1 && x.shape[2] > 1 && x.strides[1] < x.strides[2];
  if (!is_token_major) return call.result(x.type, shape);
  Strides strides = packed_strides({shape[0], shape[2], shape[1], shape[3]});
  std::swap(strides[1], strides[2]);
  return call.result_with_strides(x.type, shape, strides);
}

nb::tuple attend(nb::handle q, nb::handle k, nb::handle v, const nb::dict& options, bool with_lse) {
  Call call;
  const AttentionInputs in(call, q, k, v, options);
  const Result y = heads_like(call, in.q, in.y_shape());
  const Result lse = with_lse ? call.result(detail::wide_type(y.type), in.lse_shape()) : Result{};
  if (count_of(y.shape) > 0) call.ignore_empty_inputs();
  call.run([&] {
    if (in.k.shape[2] > 0) return attention(call.handle(), in.q, in.k, in.v, y, lse, in.options);
    fill(call.handle(), y, 0);
    if (lse) fill(call.handle(), lse, -std::numeric_limits<double>::infinity());
  });
  return nb::make_tuple(y.object, lse.object);
}

nb::tuple attend_backward(nb::handle q, nb::handle k, nb::handle v, nb::handle y_given, nb::handle lse_given,
                          nb::handle dy_given, const nb::dict& options, bool deterministic, bool with_dbias) {
  Call call;
  AttentionInputs in(call, q, k, v, options);
  in.options.deterministic = deterministic;
  if (with_dbias && !in.bias) detail::refuse("the bias's gradient is wanted, but there is no bias");
  const Array y = call.read(y_given, "y", in.y_shape()), dy = call.read(dy_given, "dy", in.y_shape());
  const Array lse = call.read(lse_given, "lse", in.lse_shape());
  const Result dq = heads_like(call, in.q, in.q.shape);
  const Result dk = heads_like(call, in.k, in.k.shape), dv = heads_like(call, in.v, in.v.shape);
  const Result bare = with_dbias ? call.result(in.bias.type, in.bias.has_axes ? in.bias.shape : Shape{}) : Result{};
  const Result dbias = reshaped(bare, "dbias", in.options.bias.shape);
  call.run([&] { attention_backward(call.handle(), in.q, in.k, in.v, y, lse, dy, {dq, dk, dv, dbias}, in.options); });
  return nb::make_tuple(dq.object, dk.object, dv.object, dbias.object);
}

const Bindings attention_bindings([](nb::module_& module) {
  module.def("attention", &attend);
  module.def("attention_backward", &attend_backward);
});

}  // namespace
}  // namespace tierdnn::python

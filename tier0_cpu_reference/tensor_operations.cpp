/// @file
/// Arithmetic on whole tensors, by its definition.
#include "api/contract/problems/tensor_operations.hpp"

#include <cmath>

#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [add]
/// The blend does the adding. With alpha 0, a is left unread so that its NaNs stay out.
template <class T>
void add(std::int64_t count, FlatView<const T> a, FlatView<T> c, Blend blend) {
  for (std::int64_t i = 0; i < count; ++i) blend.store(c[i], blend.alpha == 0 ? 0 : double{a[i]});
}
// [add]

// [transform]
/// The views do the change of layout, and the store the change of type.
template <class X, class Y>
void transform(std::int64_t count, FlatView<const X> x, FlatView<Y> y, Blend blend) {
  for (std::int64_t i = 0; i < count; ++i) blend.store(y[i], static_cast<double>(x[i]));
}
// [transform]

template <class T>
void fill(std::int64_t count, FlatView<T> y, double value) {
  for (std::int64_t i = 0; i < count; ++i) y[i] = narrow<T>(value);
}

// [binary]
double combine(const BinaryOperation& f, double a, double b) {
  if (f.propagate_nan && (std::isnan(a) || std::isnan(b))) return a + b;  // Otherwise fmin and fmax drop it.
  switch (f.op) {
    case CUDNN_OP_TENSOR_ADD: return a + b;
    case CUDNN_OP_TENSOR_MUL: return a * b;
    case CUDNN_OP_TENSOR_MIN: return std::fmin(a, b);
    case CUDNN_OP_TENSOR_MAX: return std::fmax(a, b);
    case CUDNN_OP_TENSOR_SQRT: return std::sqrt(a);
    default: return 1 - a;
  }
}

template <class T>
void binary(const BinaryOperation& f, std::int64_t count, FlatView<const T> a, FlatView<const T> b, FlatView<T> c,
            Blend blend) {
  for (std::int64_t i = 0; i < count; ++i) blend.store(c[i], combine(f, f.alpha1 * a[i], f.alpha2 * b[i]));
}
// [binary]

void run(const TransformTensor& p, const Context&) {
  with_any_types(p.x.type, p.y.type, [&]<class X, class Y>() {
    transform<X, Y>(p.y.elements(), p.x.broadcast_to(p.y.shape), p.y, p.blend);
  });
}

void run(const SetTensor& p, const Context&) {
  with_type(p.y.type, [&]<class T>() { fill<T>(p.y.elements(), p.y, p.value); });
}

void run(const ScaleTensor& p, const Context&) {
  with_type(p.y.type, [&]<class T>() { transform<T, T>(p.y.elements(), p.y, p.y, {.alpha = p.alpha}); });
}

void run(const OpTensor& p, const Context&) {
  with_type(p.c.type, [&]<class T>() {
    binary<T>(p.f, p.c.elements(), p.a.broadcast_to(p.c.shape), p.b.broadcast_to(p.c.shape), p.c, p.blend);
  });
}

void run(const AddTensor& p, const Context&) {
  with_type(p.c.type, [&]<class T>() { add<T>(p.c.elements(), p.a.broadcast_to(p.c.shape), p.c, p.blend); });
}

}  // namespace

Rungs tensor_operations_rungs() {
  return {reference<AddTensor>(run), reference<TransformTensor>(run), reference<SetTensor>(run),
          reference<ScaleTensor>(run), reference<OpTensor>(run)};
}

}  // namespace tierdnn::tier0

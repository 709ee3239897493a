/// @file
/// cuBLAS's level 1. A call on no elements does nothing, and so does one on a single vector whose step is not positive.
#include <cmath>
#include <utility>

#include "simt/cuda/libraries/cublas_call.hpp"

namespace simt::cublas {
namespace {

/// The first of the elements whose size no other's `beats`, counted from 1.
template <class T, class Beats>
cublasStatus_t find_extreme(Call call, int n, const T* x_data, int incx, int* result, Beats beats) {
  if (incx <= 0) n = 0;
  const View x = call.vector("x", x_data, n, incx);
  return call.run_for(result, [=] {
    int best = 0;
    for (int i = 1; i < n; ++i) {
      if (beats(std::abs(x(i)), std::abs(x(best)))) best = i;
    }
    return n > 0 ? best + 1 : 0;
  });
}

template <class T>
cublasStatus_t asum(Call call, int n, const T* x_data, int incx, T* result) {
  if (incx <= 0) n = 0;
  const View x = call.vector("x", x_data, n, incx);
  return call.run_for(result, [=] {
    double sum = 0;
    for (int i = 0; i < n; ++i) sum += std::abs(x(i));
    return sum;
  });
}

template <class T>
cublasStatus_t nrm2(Call call, int n, const T* x_data, int incx, T* result) {
  if (incx <= 0) n = 0;
  const View x = call.vector("x", x_data, n, incx);
  return call.run_for(result, [=] {
    long double squares = 0;  // Its range holds the square of any double.
    for (int i = 0; i < n; ++i) squares += static_cast<long double>(x(i)) * x(i);
    return std::sqrt(squares);
  });
}

template <class T>
cublasStatus_t dot(Call call, int n, const T* x_data, int incx, const T* y_data, int incy, T* result) {
  const View x = call.vector("x", x_data, n, incx), y = call.vector("y", y_data, n, incy);
  return call.run_for(result, [=] {
    double sum = 0;
    for (int i = 0; i < n; ++i) sum += 1.0 * x(i) * y(i);
    return sum;
  });
}

template <class T>
cublasStatus_t axpy(Call call, int n, const T* alpha_at, const T* x_data, int incx, T* y_data, int incy) {
  const Scalar alpha = call.scalar("alpha", alpha_at);
  const View x = call.vector("x", x_data, n, incx);
  const View y = call.vector("y", y_data, n, incy);
  return call.run([=] {
    for (int i = 0; i < n; ++i) blend<T>(y(i), x(i), *alpha, 1);
  });
}

template <class T>
cublasStatus_t scal(Call call, int n, const T* alpha_at, T* x_data, int incx) {
  if (incx <= 0) n = 0;
  const Scalar alpha = call.scalar("alpha", alpha_at);
  const View x = call.vector("x", x_data, n, incx);
  return call.run([=] {
    const T factor = *alpha;  // It may be one of the elements.
    for (int i = 0; i < n; ++i) x(i) *= factor;
  });
}

/// Calls `change(x[i], y[i])` for each i. X is const if x is only read.
template <class X, class T, class Change>
cublasStatus_t for_each_pair(Call call, int n, X* x_data, int incx, T* y_data, int incy, Change change) {
  const View x = call.vector("x", x_data, n, incx);
  const View y = call.vector("y", y_data, n, incy);
  return call.run([=] {
    for (int i = 0; i < n; ++i) change(x(i), y(i));
  });
}

template <class T>
cublasStatus_t rot(Call call, int n, T* x, int incx, T* y, int incy, const T* c_at, const T* s_at) {
  const Scalar c = call.scalar("c", c_at), s = call.scalar("s", s_at);
  return for_each_pair(call, n, x, incx, y, incy,
                       [=](T& a, T& b) { b = *c * b - *s * std::exchange(a, *c * a + *s * b); });
}

}  // namespace
}  // namespace simt::cublas

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DEFINE_LEVEL_1(X, x_, T)                                                                                   \
  cublasStatus_t cublasI##x_##amax(cublasHandle_t h, int n, const T* x, int incx, int* result) {                   \
    return simt::cublas::find_extreme({__func__, h}, n, x, incx, result, std::greater());                          \
  }                                                                                                                \
  cublasStatus_t cublasI##x_##amin(cublasHandle_t h, int n, const T* x, int incx, int* result) {                   \
    return simt::cublas::find_extreme({__func__, h}, n, x, incx, result, std::less());                             \
  }                                                                                                                \
  cublasStatus_t cublas##X##asum(cublasHandle_t h, int n, const T* x, int incx, T* result) {                       \
    return simt::cublas::asum({__func__, h}, n, x, incx, result);                                                  \
  }                                                                                                                \
  cublasStatus_t cublas##X##nrm2(cublasHandle_t h, int n, const T* x, int incx, T* result) {                       \
    return simt::cublas::nrm2({__func__, h}, n, x, incx, result);                                                  \
  }                                                                                                                \
  cublasStatus_t cublas##X##dot(cublasHandle_t h, int n, const T* x, int incx, const T* y, int incy, T* result) {  \
    return simt::cublas::dot({__func__, h}, n, x, incx, y, incy, result);                                          \
  }                                                                                                                \
  cublasStatus_t cublas##X##axpy(cublasHandle_t h, int n, const T* alpha, const T* x, int incx, T* y, int incy) {  \
    return simt::cublas::axpy({__func__, h}, n, alpha, x, incx, y, incy);                                          \
  }                                                                                                                \
  cublasStatus_t cublas##X##scal(cublasHandle_t h, int n, const T* alpha, T* x, int incx) {                        \
    return simt::cublas::scal({__func__, h}, n, alpha, x, incx);                                                   \
  }                                                                                                                \
  cublasStatus_t cublas##X##copy(cublasHandle_t h, int n, const T* x, int incx, T* y, int incy) {                  \
    return simt::cublas::for_each_pair({__func__, h}, n, x, incx, y, incy, [](T from, T& to) { to = from; });      \
  }                                                                                                                \
  cublasStatus_t cublas##X##swap(cublasHandle_t h, int n, T* x, int incx, T* y, int incy) {                        \
    return simt::cublas::for_each_pair({__func__, h}, n, x, incx, y, incy, std::ranges::swap);                     \
  }                                                                                                                \
  cublasStatus_t cublas##X##rot(cublasHandle_t h, int n, T* x, int incx, T* y, int incy, const T* c, const T* s) { \
    return simt::cublas::rot({__func__, h}, n, x, incx, y, incy, c, s);                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LEVEL_1(S, s, float)
DEFINE_LEVEL_1(D, d, double)

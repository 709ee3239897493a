/// @file
/// cuBLAS's levels 2 and 3, but for gemm. A vector is a matrix of one column, so the two levels share their loops.
#include "simt/cuda/libraries/cublas_call.hpp"

namespace simt::cublas {
namespace {

bool in_triangle(cublasFillMode_t uplo, int i, int j) { return uplo == CUBLAS_FILL_MODE_LOWER ? i >= j : i <= j; }

/// Only one triangle of it is stored.
template <class T>
auto symmetric(View<const T> A, cublasFillMode_t uplo) {
  return [=](int i, int j) { return in_triangle(uplo, i, j) ? A(i, j) : A(j, i); };
}

/// C = alpha A B + beta C, in the cells that are `wanted`. A and B are anything that can be called with two indices.
template <class T, class Left, class Right>
cublasStatus_t multiply(Call& call, int m, int n, int k, const T* alpha_at, Left A, Right B, const T* beta_at,
                        View<T> C, cublasFillMode_t wanted = CUBLAS_FILL_MODE_FULL) {
  const Scalar alpha = call.scalar("alpha", alpha_at), beta = call.scalar("beta", beta_at);
  return call.run([=] {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) {
        if (wanted != CUBLAS_FILL_MODE_FULL && !in_triangle(wanted, i, j)) continue;
        double sum = 0;
        for (int l = 0; l < k; ++l) sum += 1.0 * A(i, l) * B(l, j);
        blend(C(i, j), sum, *alpha, *beta);
      }
    }
  });
}

/// Replaces B (m x n) by the X for which A X = alpha B, by substitution.
template <class T>
void solve(bool is_lower, cublasDiagType_t diag, int m, int n, T alpha, View<const T> A, View<T> B) {
  const auto row = [&](int step) { return is_lower ? step : m - 1 - step; };
  for (int j = 0; j < n; ++j) {
    for (int step = 0; step < m; ++step) {
      const int i = row(step);
      double rest = 1.0 * alpha * B(i, j);
      for (int known = 0; known < step; ++known) rest -= 1.0 * A(i, row(known)) * B(row(known), j);
      B(i, j) = static_cast<T>(alpha == 0 ? 0 : diag == CUBLAS_DIAG_UNIT ? rest : rest / A(i, i));
    }
  }
}

/// Checks the three options of a triangular matrix, and returns whether op(A) is a lower one.
bool is_lower_after(Call& call, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag) {
  call.require_triangle(uplo), call.require_operation(trans), call.require_diagonal(diag);
  return (uplo == CUBLAS_FILL_MODE_LOWER) == (trans == CUBLAS_OP_N);
}

template <class T>
cublasStatus_t gemv(Call call, cublasOperation_t trans, int m, int n, const T* alpha, const T* A, int lda, const T* x,
                    int incx, const T* beta, T* y, int incy) {
  call.require_operation(trans), call.require_sizes({m, n});
  call.require_step("incx", incx), call.require_step("incy", incy);
  if (trans != CUBLAS_OP_N) std::swap(m, n);
  const View a = call.matrix("A", A, lda, m, n, trans);
  if (m == 0 || n == 0) return call.status();
  return multiply(call, m, 1, n, alpha, a, call.vector("x", x, n, incx), beta, call.vector("y", y, m, incy));
}

template <class T>
cublasStatus_t symv(Call call, cublasFillMode_t uplo, int n, const T* alpha, const T* A, int lda, const T* x, int incx,
                    const T* beta, T* y, int incy) {
  call.require_triangle(uplo), call.require_sizes({n});
  call.require_step("incx", incx), call.require_step("incy", incy);
  const auto a = symmetric(call.matrix("A", A, lda, n, n), uplo);
  return multiply(call, n, 1, n, alpha, a, call.vector("x", x, n, incx), beta, call.vector("y", y, n, incy));
}

template <class T>
cublasStatus_t ger(Call call, int m, int n, const T* alpha_at, const T* x_data, int incx, const T* y_data, int incy,
                   T* A, int lda) {
  call.require_sizes({m, n}), call.require_step("incx", incx), call.require_step("incy", incy);
  const View a = call.matrix("A", A, lda, m, n);
  const View x = call.vector("x", x_data, m, incx), y = call.vector("y", y_data, n, incy);
  const Scalar alpha = call.scalar("alpha", alpha_at);
  return call.run([=] {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) blend<T>(a(i, j), 1.0 * x(i) * y(j), *alpha, 1);
    }
  });
}

template <class T>
cublasStatus_t trsv(Call call, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, int n, const T* A,
                    int lda, T* x_data, int incx) {
  const bool is_lower = is_lower_after(call, uplo, trans, diag);
  call.require_sizes({n}), call.require_step("incx", incx);
  const View a = call.matrix("A", A, lda, n, n, trans);
  const View x = call.vector("x", x_data, n, incx);
  return call.run([=] { solve<T>(is_lower, diag, n, 1, 1, a, x); });
}

template <class T>
cublasStatus_t symm(Call call, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n, const T* alpha, const T* A,
                    int lda, const T* B, int ldb, const T* beta, T* C, int ldc) {
  call.require_side(side), call.require_triangle(uplo), call.require_sizes({m, n});
  const int k = side == CUBLAS_SIDE_LEFT ? m : n;
  const auto a = symmetric(call.matrix("A", A, lda, k, k), uplo);
  const View b = call.matrix("B", B, ldb, m, n);
  const View c = call.matrix("C", C, ldc, m, n);
  return side == CUBLAS_SIDE_LEFT ? multiply(call, m, n, k, alpha, a, b, beta, c)
                                  : multiply(call, m, n, k, alpha, b, a, beta, c);
}

template <class T>
cublasStatus_t syrk(Call call, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k, const T* alpha, const T* A,
                    int lda, const T* beta, T* C, int ldc) {
  call.require_triangle(uplo), call.require_operation(trans), call.require_sizes({n, k});
  const View a = call.matrix("A", A, lda, n, k, trans);
  return multiply(call, n, n, k, alpha, a, a.transposed(), beta, call.matrix("C", C, ldc, n, n), uplo);
}

template <class T>
cublasStatus_t trsm(Call call, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                    cublasDiagType_t diag, int m, int n, const T* alpha_at, const T* A, int lda, T* B, int ldb) {
  const bool is_lower = is_lower_after(call, uplo, trans, diag), on_left = side == CUBLAS_SIDE_LEFT;
  call.require_side(side), call.require_sizes({m, n});
  const View a = call.matrix("A", A, lda, on_left ? m : n, on_left ? m : n, trans);
  const View b = call.matrix("B", B, ldb, m, n);
  const Scalar alpha = call.scalar("alpha", alpha_at);
  return call.run([=] {
    on_left ? solve(is_lower, diag, m, n, *alpha, a, b)
            : solve(!is_lower, diag, n, m, *alpha, a.transposed(), b.transposed());
  });
}

template <class T>
cublasStatus_t geam(Call call, cublasOperation_t transa, cublasOperation_t transb, int m, int n, const T* alpha_at,
                    const T* A, int lda, const T* beta_at, const T* B, int ldb, T* C, int ldc) {
  call.require_operation(transa), call.require_operation(transb), call.require_sizes({m, n});
  call.require((A != C || (transa == CUBLAS_OP_N && lda == ldc)) && (B != C || (transb == CUBLAS_OP_N && ldb == ldc)),
               "C", "may lie over an input only if that is not transposed and has C's leading dimension");
  const Scalar alpha = call.scalar("alpha", alpha_at), beta = call.scalar("beta", beta_at);
  // An input whose factor is 0 need not exist, which is how programs transpose a matrix.
  const auto input = [&](const char* name, const T* data, int ld, cublasOperation_t op, Scalar<T> factor) {
    if (factor.on_device ? data != nullptr : factor.value != 0) return call.matrix(name, data, ld, m, n, op);
    call.span_of(name, ld, m, n, op);
    return View<const T>{};
  };
  const View a = input("A", A, lda, transa, alpha), b = input("B", B, ldb, transb, beta);
  const View c = call.matrix("C", C, ldc, m, n);
  return call.run([=] {
    const auto term = [](T factor, View<const T> x, int i, int j) {
      return factor != 0 && x.data ? 1.0 * factor * x(i, j) : 0;
    };
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) c(i, j) = static_cast<T>(term(*alpha, a, i, j) + term(*beta, b, i, j));
    }
  });
}

template <class T>
cublasStatus_t dgmm(Call call, cublasSideMode_t side, int m, int n, const T* A, int lda, const T* x_data, int incx,
                    T* C, int ldc) {
  call.require_side(side), call.require_sizes({m, n});
  const View a = call.matrix("A", A, lda, m, n), x = call.vector("x", x_data, side == CUBLAS_SIDE_LEFT ? m : n, incx);
  const View c = call.matrix("C", C, ldc, m, n);
  return call.run([=] {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) c(i, j) = a(i, j) * x(side == CUBLAS_SIDE_LEFT ? i : j);
    }
  });
}

}  // namespace
}  // namespace simt::cublas

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DEFINE_LEVELS_2_AND_3(X, T)                                                                                   \
  cublasStatus_t cublas##X##gemv(cublasHandle_t h, cublasOperation_t trans, int m, int n, const T* alpha, const T* A, \
                                 int lda, const T* x, int incx, const T* beta, T* y, int incy) {                      \
    return simt::cublas::gemv({__func__, h}, trans, m, n, alpha, A, lda, x, incx, beta, y, incy);                     \
  }                                                                                                                   \
  cublasStatus_t cublas##X##symv(cublasHandle_t h, cublasFillMode_t uplo, int n, const T* alpha, const T* A, int lda, \
                                 const T* x, int incx, const T* beta, T* y, int incy) {                               \
    return simt::cublas::symv({__func__, h}, uplo, n, alpha, A, lda, x, incx, beta, y, incy);                         \
  }                                                                                                                   \
  cublasStatus_t cublas##X##ger(cublasHandle_t h, int m, int n, const T* alpha, const T* x, int incx, const T* y,     \
                                int incy, T* A, int lda) {                                                            \
    return simt::cublas::ger({__func__, h}, m, n, alpha, x, incx, y, incy, A, lda);                                   \
  }                                                                                                                   \
  cublasStatus_t cublas##X##trsv(cublasHandle_t h, cublasFillMode_t uplo, cublasOperation_t trans,                    \
                                 cublasDiagType_t diag, int n, const T* A, int lda, T* x, int incx) {                 \
    return simt::cublas::trsv({__func__, h}, uplo, trans, diag, n, A, lda, x, incx);                                  \
  }                                                                                                                   \
  cublasStatus_t cublas##X##symm(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n,        \
                                 const T* alpha, const T* A, int lda, const T* B, int ldb, const T* beta, T* C,       \
                                 int ldc) {                                                                           \
    return simt::cublas::symm({__func__, h}, side, uplo, m, n, alpha, A, lda, B, ldb, beta, C, ldc);                  \
  }                                                                                                                   \
  cublasStatus_t cublas##X##syrk(cublasHandle_t h, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k,      \
                                 const T* alpha, const T* A, int lda, const T* beta, T* C, int ldc) {                 \
    return simt::cublas::syrk({__func__, h}, uplo, trans, n, k, alpha, A, lda, beta, C, ldc);                         \
  }                                                                                                                   \
  cublasStatus_t cublas##X##trsm(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t uplo,                      \
                                 cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const T* alpha,        \
                                 const T* A, int lda, T* B, int ldb) {                                                \
    return simt::cublas::trsm({__func__, h}, side, uplo, trans, diag, m, n, alpha, A, lda, B, ldb);                   \
  }                                                                                                                   \
  cublasStatus_t cublas##X##geam(cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb, int m, int n,  \
                                 const T* alpha, const T* A, int lda, const T* beta, const T* B, int ldb, T* C,       \
                                 int ldc) {                                                                           \
    return simt::cublas::geam({__func__, h}, transa, transb, m, n, alpha, A, lda, beta, B, ldb, C, ldc);              \
  }                                                                                                                   \
  cublasStatus_t cublas##X##dgmm(cublasHandle_t h, cublasSideMode_t side, int m, int n, const T* A, int lda,          \
                                 const T* x, int incx, T* C, int ldc) {                                               \
    return simt::cublas::dgmm({__func__, h}, side, m, n, A, lda, x, incx, C, ldc);                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LEVELS_2_AND_3(S, float)
DEFINE_LEVELS_2_AND_3(D, double)

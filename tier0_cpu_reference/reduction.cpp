/// @file
/// Reduction, by its definition.
#include "api/contract/problems/reduction.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [fold]
double fold(cudnnReduceTensorOp_t op, const std::vector<double>& terms) {
  double sum = 0, magnitudes = 0, squares = 0, product = 1;
  for (const double term : terms) {
    sum += term;
    magnitudes += std::abs(term);
    squares += term * term;
    if (term != 0 || op != CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS) product *= term;
  }
  switch (op) {
    case CUDNN_REDUCE_TENSOR_ADD: return sum;
    case CUDNN_REDUCE_TENSOR_AVG: return sum / terms.size();
    case CUDNN_REDUCE_TENSOR_NORM1: return magnitudes;
    case CUDNN_REDUCE_TENSOR_NORM2: return std::sqrt(squares);
    default: return product;
  }
}
// [fold]

// [winner]
/// Where the first least or greatest term is. A NaN beats every number if it propagates, and otherwise none.
std::int64_t winner(const Reduction& reduction, const std::vector<double>& terms) {
  const auto beats = [&](double challenger, double holder) {
    if (std::isnan(challenger) != std::isnan(holder)) return std::isnan(challenger) == reduction.propagate_nan;
    return reduction.op == CUDNN_REDUCE_TENSOR_MIN ? challenger < holder : challenger > holder;
  };
  return std::ranges::min_element(terms, beats) - terms.begin();
}
// [winner]

template <class T>
void reduce(const Reduction& reduction, FlatView<const T> rows, FlatView<T> c, FlatView<std::int32_t> indices,
            Blend blend) {
  std::vector<double> terms(reduction.terms);
  for (std::int64_t i = 0; i < reduction.outputs; ++i) {
    for (std::int64_t t = 0; t < reduction.terms; ++t) {
      const double term = rows[i * reduction.terms + t];
      terms[t] = reduction.op == CUDNN_REDUCE_TENSOR_AMAX ? std::abs(term) : term;
    }
    if (reduction.selects()) {
      const std::int64_t t = winner(reduction, terms);
      blend.store(c[i], terms[t]);
      if (indices) indices[i] = static_cast<std::int32_t>(t);
    } else {
      blend.store(c[i], fold(reduction.op, terms));
    }
  }
}

void run(const ReduceTensor& p, const Context&) {
  with_type(p.a.type, [&]<class T>() { reduce<T>(p.reduction, p.rows(), p.c, p.indices, p.blend); });
}

}  // namespace

Rungs reduction_rungs() { return {reference<ReduceTensor>(run)}; }

}  // namespace tierdnn::tier0

/// @file
/// What all recurrent rungs share: the work that does not wait for the step before, done for all steps at once.
/// A rung supplies the rest, which is the recurrence.
#pragma once

#include "device_math/recurrent_cell.cuh"
#include "device_math/recurrent_pass.cuh"
#include "simt/blas.hpp"

namespace tierdnn::tier2::recurrent {

template <class T>
using Pass = math::RecurrentPass<T>;
template <class T>
using Layer = std::span<const Sweep<T>>;
template <class T>
using Recurrence = void (*)(const Pass<T>&, Layer<T>);

/// The recurrence finds W x for every step in the sweep's `gates`, which it overwrites step by step.
template <class T>
void forward_layers(const RecurrentForward& p, const Context& context, Recurrence<T> recurrence);

/// The recurrence stops once it has the first step's da and db. It leaves their product with R undone.
template <class T>
void backward_layers(const RecurrentBackwardData& p, const Context& context, Recurrence<T> recurrence);

/// The layer's sweeps as a kernel takes them, to run both directions in one launch.
template <class T>
struct Directions {
  Sweep<T> sweeps[2];
};

template <class T>
Directions<T> directions_of(Layer<T> layer) {
  return {{layer.front(), layer.back()}};
}

/// The same with each R transposed, in the workspace. Then the backward pass too multiplies a vector by rows.
template <class T>
Directions<T> with_transposed_R(const Pass<T>& pass, Layer<T> layer);

/// One factor of a matrix product.
struct Factor {
  template <class Element>
  Factor(Table<Element> table) : matrix(table.data, table.columns), rows(table.rows), columns(table.columns) {}

  Factor transposed() const {
    Factor result = *this;
    result.matrix = matrix.transposed();
    std::swap(result.rows, result.columns);
    return result;
  }

  simt::Matrix matrix;
  int rows, columns;
};

enum class Store { set, add };

/// c = a b, or c += a b. c's rows may be longer than the product's.
template <class T>
void multiply(const Pass<T>& pass, Table<Accumulator<T>> c, Store store, const Factor& a, const Factor& b) {
  // nvcc 12.0 garbles designators in braces without a type, if the call depends on a template parameter.
  const simt::Gemm product{.m = a.rows,
                           .n = b.columns,
                           .k = a.columns,
                           .a = a.matrix,
                           .b = b.matrix,
                           .c = {c.data, c.columns},
                           .accumulate = store == Store::add,
                           .allow_tf32 = pass.net.math != CUDNN_FMA_MATH};
  pass.context.blas->gemm(pass.context.stream, product);
}

/// Unit j's W x.
template <class T>
__device__ math::Gates<Accumulator<T>> input_products(const math::Cell<T>& cell, const Sweep<T>& sweep, int t, int n,
                                                      int j) {
  return cell.gather(&sweep.gates(t, n, 0), cell.gates * cell.H, j);
}

}  // namespace tierdnn::tier2::recurrent

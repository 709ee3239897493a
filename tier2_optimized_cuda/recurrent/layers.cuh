/// @file
/// What all recurrent rungs share: the work that does not wait for the step before, done for all steps at once.
/// A rung supplies the rest, which is the recurrence.
#pragma once

#include <functional>

#include "device_math/recurrent_copies.cuh"
#include "simt/blas.hpp"
#include "tier2_optimized_cuda/recurrent/cell.cuh"

namespace tierdnn::tier2::recurrent {

/// A call launches a GEMM for every step, so it takes cuBLAS's workspace once for them all.
template <class T>
struct RnnPass : math::RecurrentPass<T> {
  RnnPass(const RecurrentProblem& p, const Context& context)
      : math::RecurrentPass<T>(p, context), gemm_workspace(context.stream, context.blas->workspace_bytes()) {}

  const simt::Scratch gemm_workspace;
};

template <class T>
using Layer = std::span<const LayerDirection<T>>;
template <class T>
using Recurrence = std::function<void(const RnnPass<T>&, Layer<T>)>;

/// The recurrence finds W x for every step in each direction's `gates`, which it overwrites step by step.
template <class T>
void forward_layers(const RecurrentForward& p, const Context& context, const Recurrence<T>& recurrence);

/// The recurrence stops once it has the first step's da and db. It leaves their product with R undone.
template <class T>
void backward_layers(const RecurrentBackwardData& p, const Context& context, const Recurrence<T>& recurrence);

/// The layer's directions as a kernel takes them, to run both directions in one launch.
template <class T>
using Directions = std::array<LayerDirection<T>, 2>;

template <class T>
Directions<T> directions_of(Layer<T> layer) {
  return {layer.front(), layer.back()};
}

/// The same with each R transposed, in the workspace. Then the backward pass too multiplies a vector by rows.
template <class T>
Directions<T> with_transposed_R(const RnnPass<T>& pass, Layer<T> layer);

/// One factor of a matrix product.
struct GemmOperand {
  template <class Element>
  GemmOperand(Table<Element> table) : matrix(table.data, table.columns), rows(table.rows), columns(table.columns) {}

  GemmOperand transposed() const {
    GemmOperand result = *this;
    result.matrix = matrix.transposed();
    std::swap(result.rows, result.columns);
    return result;
  }

  simt::Matrix matrix;
  int rows, columns;
};

enum class GemmStore { set, add };

/// c = a b, or c += a b. c's rows may be longer than the product's.
template <class T>
void multiply(const RnnPass<T>& pass, Table<Accumulator<T>> c, GemmStore store, const GemmOperand& a,
              const GemmOperand& b) {
  // nvcc 12.0 garbles designators in braces without a type, if the call depends on a template parameter.
  const simt::Gemm product{.m = a.rows,
                           .n = b.columns,
                           .k = a.columns,
                           .a = a.matrix,
                           .b = b.matrix,
                           .c = {c.data, c.columns},
                           .accumulate = store == GemmStore::add,
                           .allow_tf32 = pass.net.math != CUDNN_FMA_MATH};
  pass.context.blas->gemm_with_workspace(pass.context.stream, product, pass.gemm_workspace.data());
}

/// Unit j's W x.
template <class T>
__device__ Gates<Accumulator<T>> input_products(const RnnCell<T>& cell, const LayerDirection<T>& dir, int t, int n,
                                                int j) {
  return cell.gather(&dir.gates(t, n, 0), cell.gates * cell.H, j);
}

}  // namespace tierdnn::tier2::recurrent

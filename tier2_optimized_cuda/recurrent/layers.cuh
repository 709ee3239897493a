/// @file
/// What all recurrent rungs share: the work that does not wait for the step before, done for all steps at once.
/// A rung supplies the rest, which is the recurrence.
#pragma once

#include <functional>

#include "device_math/recurrent_copies.cuh"
#include "simt/blas.hpp"
#include "tier2_optimized_cuda/recurrent/cell.cuh"

namespace tierdnn::tier2::recurrent {

template <class T>
using RnnPass = math::RecurrentPass<T>;
template <class T>
using Layer = std::span<const LayerDirection<T>>;
template <class T>
using Recurrence = std::function<void(const RnnPass<T>&, Layer<T>)>;

/// Whether the caller's rows lie just as a series does, so that a kernel can use them where they are.
inline bool rows_are_a_series(const Sequences& batch) {
  return batch.lengths == nullptr && batch.layout != CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
}

/// Copies all that leaves the layer below `layer` and all that enters this one, and returns the layer's x. Past the
/// last layer that is y, unless the caller already `has_y`.
template <class T>
Table<T> enter_layer(const RnnPass<T>& pass, const RecurrentForward& p, int layer, bool has_y = false);

/// Leaves W x for every step in each direction's `gates`.
template <class T>
void multiply_inputs(const RnnPass<T>& pass, Layer<T> layer, Table<T> x);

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

/// One matrix of a product.
struct GemmOperand {
  template <class Element>
  GemmOperand(Table<Element> table)
      : matrix(table.data, table.columns), rows(table.rows), columns(table.columns), element_bytes(sizeof(Element)) {}

  GemmOperand transposed() const {
    GemmOperand result = *this;
    result.matrix = matrix.transposed();
    std::swap(result.rows, result.columns);
    return result;
  }

  simt::Matrix matrix;
  int rows, columns, element_bytes;
};

enum class GemmStore { set, add };

/// c = a b. c's rows may be longer than the product's.
struct Product {
  GemmOperand c, a, b;
};

template <class T>
simt::Gemm gemm_of(const RnnPass<T>& pass, GemmStore store, const Product& product) {
  // nvcc 12.0 garbles designators in braces without a type, if the call depends on a template parameter.
  const simt::Gemm gemm{.m = product.a.rows,
                        .n = product.b.columns,
                        .k = product.a.columns,
                        .a = product.a.matrix,
                        .b = product.b.matrix,
                        .c = product.c.matrix,
                        .accumulate = store == GemmStore::add,
                        .allow_tf32 = pass.net.math != CUDNN_FMA_MATH};
  return gemm;
}

template <class T>
void multiply(const RnnPass<T>& pass, GemmStore store, const Product& product) {
  pass.context.blas->gemm(pass.context.stream, gemm_of(pass, store, product));
}

/// Both directions' `product_of(dir)` in one call, as a batch whose strides lead from the first's matrices to the
/// second's.
template <class T, class ProductOf>
void multiply_each(const RnnPass<T>& pass, Layer<T> layer, GemmStore store, const ProductOf& product_of) {
  simt::Gemm both = gemm_of(pass, store, product_of(layer.front()));
  const Product last = product_of(layer.back());
  both.batch = pass.net.directions;
  both.a.batch_stride = static_cast<T*>(last.a.matrix.data) - static_cast<T*>(both.a.data);
  both.b.batch_stride = static_cast<T*>(last.b.matrix.data) - static_cast<T*>(both.b.data);
  both.c.batch_stride =
      (static_cast<char*>(last.c.matrix.data) - static_cast<char*>(both.c.data)) / last.c.element_bytes;
  pass.context.blas->gemm(pass.context.stream, both);
}

/// Returns `body<net.gates()>()`, for kernels that are compiled for each kind of cell.
template <class Body>
auto with_gate_count(const Recurrent& net, const Body& body) {
  switch (net.gates()) {
    case 4: return body.template operator()<4>();
    case 3: return body.template operator()<3>();
    default: return body.template operator()<1>();
  }
}

inline Support has_tensor_core_type(const Recurrent& net) {
  const bool plain_float = net.type == CUDNN_DATA_FLOAT && net.math == CUDNN_FMA_MATH;
  return net.type == CUDNN_DATA_DOUBLE || plain_float ? decline("it needs a 16-bit type, or float with TF32 allowed")
                                                      : accept;
}

/// What the rungs ask that have one kernel for all steps.
inline Support takes_all_steps_at_once(const RecurrentProblem& p) {
  if (p.net.projects()) return decline("it has no projection");
  return (p.batch.steps + 1.0) * p.batch.N * 4 * p.net.H > 0x1p31 ? decline("its offsets have 31 bits") : accept;
}

/// Unit j's W x.
template <class T>
__device__ Gates<Accumulator<T>> input_products(const RnnCell<T>& cell, const LayerDirection<T>& dir, int t, int n,
                                                int j) {
  return cell.gather(&dir.gates(t, n, 0), cell.gates * cell.H, j);
}

}  // namespace tierdnn::tier2::recurrent

/// @file
/// Layer normalisation's tensors as matrices of rows, and its problems as the kernels take them.
#pragma once

#include "api/contract/problems/layer_norm.hpp"
#include "api/contract/rung.hpp"
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2 {

/// One row. Where a vector holds several elements, they are neighbours.
template <class T, int Width>
struct NormRow {
  __device__ T* at(int column) const { return data + (Width > 1 ? column : column * stride); }
  __device__ Vector<T, Width> load(int column) const { return Vector<T, Width>::load(at(column)); }
  __device__ void store(int column, const Floats<Width>& values) const {
    Vector<T, Width>::pack(values).store(at(column));
  }

  T* data;
  int stride;
};

/// Two strides may lead from row to row, as they do through the heads of a slice of a larger tensor.
struct NormMatrix {
  template <class T, int Width>
  __device__ NormRow<T, Width> row(int i) const {
    const auto [outer, inner] = inner_rows.divide(i);
    return {static_cast<T*>(data) + outer * outer_stride + inner * inner_stride, column_stride};
  }

  void* data;
  FastDivmod inner_rows;
  std::int64_t outer_stride, inner_stride;
  int column_stride;
};

/// Eight floats take two instructions.
template <int Width>
__device__ Floats<Width> load_floats(const float* from) {
  constexpr int part = std::min(Width, 4);
  Floats<Width> values;
#pragma unroll
  for (int e = 0; e < Width; e += part) {
    const Floats<part> loaded = Vector<float, part>::load(from + e).unpack();
    for (int i = 0; i < part; ++i) values[e + i] = loaded[i];
  }
  return values;
}

template <int Width>
__device__ void store_floats(float* to, const Floats<Width>& values) {
  constexpr int part = std::min(Width, 4);
#pragma unroll
  for (int e = 0; e < Width; e += part) {
    Floats<part> some;
    for (int i = 0; i < part; ++i) some[i] = values[e + i];
    Vector<float, part>::pack(some).store(to + e);
  }
}

/// A weight, a bias or a gradient for one. Its type is tested at run time, which halves the number of kernels.
struct NormParameter {
  template <class T, int Width>
  __device__ Floats<Width> load(int column, float absent) const {
    const int offset = Width > 1 ? column : column * stride;
    if (data == nullptr) return each_element([&](float) { return absent; }, Floats<Width>{});
    if (sizeof(T) == 4 || type == CUDNN_DATA_FLOAT) return load_floats<Width>(static_cast<const float*>(data) + offset);
    return Vector<T, Width>::load(static_cast<const T*>(data) + offset).unpack();
  }

  void* data;
  cudnnDataType_t type;
  int stride;
};

struct NormRows {
  int rows, width;
  bool centred;
  NormMatrix x;
  NormParameter weight;
  float *mean, *inverse_std;  ///< Either may be null.
};

struct NormForward : NormRows {
  /// Stores the outputs for some of a row's distances from its mean.
  template <class T, int Width>
  __device__ void finish(const NormRow<T, Width>& out, int column, const auto& distances, float scale) const {
    const auto output = [&](float distance, float w, float b) { return distance * scale * w + b; };
    out.store(column,
              each_element(output, distances, weight.load<T, Width>(column, 1), bias.load<T, Width>(column, 0)));
  }

  __device__ void save(int row, float row_mean, float row_inverse_std) const {
    if (mean) mean[row] = row_mean;
    if (inverse_std) inverse_std[row] = row_inverse_std;
  }

  NormParameter bias;
  NormMatrix y;
  float epsilon;
};

struct NormBackward : NormRows {
  NormMatrix dy, dx;
  NormParameter dweight, dbias;
};

/// What every rung asks: float or 16-bit data, one stride through a row and at most two between rows.
Support fits_matrices(const LayerNormForward& p);
Support fits_matrices(const LayerNormBackward& p);

NormForward matrices_of(const LayerNormForward& p);
NormBackward matrices_of(const LayerNormBackward& p);

/// The elements in a vector: 16 bytes of them, or one if any stride or pointer rules that out.
int vector_width(const LayerNormForward& p);
int vector_width(const LayerNormBackward& p);

/// Calls `body<T, Width>()`.
template <class Problem, class Body>
void with_norm_vectors(const Problem& p, const Body& body) {
  with_small_type(p.x.type, [&]<class T>() {
    vector_width(p) > 1 ? body.template operator()<T, full_width<T>>() : body.template operator()<T, 1>();
  });
}

}  // namespace tierdnn::tier2

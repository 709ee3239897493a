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
  __device__ T* at(unsigned column) const { return data + (Width > 1 ? column : column * stride); }
  __device__ Vector<T, Width> load(int column) const { return Vector<T, Width>::load(at(column)); }
  __device__ void store(int column, const Floats<Width>& values) const {
    Vector<T, Width>::pack(values).store(at(column));
  }

  T* data;
  unsigned stride;
};

/// Two strides may lead from row to row, as they do through the heads of a slice of a larger tensor.
struct NormMatrix {
  template <class T, int Width>
  __device__ NormRow<T, Width> row(int i) const {
    const auto [outer, inner] = inner_rows.divide(i);
    const auto times = [](unsigned index, unsigned stride) { return std::uint64_t{index} * stride; };
    return {static_cast<T*>(data) + times(outer, outer_stride) + times(inner, inner_stride), column_stride};
  }

  void* data;
  FastDivmod inner_rows;
  unsigned outer_stride, inner_stride, column_stride;
};

/// A Vector of a parameter. Beside eight 16-bit elements, floats take two loads.
template <class P, int Width>
struct ParameterVector {
  static constexpr int part = std::min(Width, full_width<P>);

  __device__ Floats<Width> unpack() const {
    Floats<Width> values;
#pragma unroll
    for (int e = 0; e < Width; ++e) values[e] = parts[e / part].unpack()[e % part];
    return values;
  }

  Vector<P, part> parts[Width / part];
};

/// A weight, a bias or a gradient for one.
struct NormParameter {
  /// For a kernel that is compiled for its type. `absent` stands in if there is no parameter, or it is not `wanted`.
  template <class P, int Width>
  __device__ ParameterVector<P, Width> load_as(unsigned column, float absent, bool wanted = true) const {
    constexpr int part = ParameterVector<P, Width>::part;
    const P* from = static_cast<const P*>(data) + (Width > 1 ? column : column * stride);
    ParameterVector<P, Width> vector;
#pragma unroll
    for (int i = 0; i < Width / part; ++i) {
      vector.parts[i] = Vector<P, part>::pack(each_element([&](float) { return absent; }, Floats<part>{}));
      if (wanted && data != nullptr) vector.parts[i] = Vector<P, part>::load(from + i * part);
    }
    return vector;
  }

  /// For one that knows only the data's type, T.
  template <class T, int Width>
  __device__ Floats<Width> load(int column, float absent) const {
    if (sizeof(T) == 2 && type == CUDNN_DATA_FLOAT) return load_as<float, Width>(column, absent).unpack();
    return load_as<T, Width>(column, absent).unpack();
  }

  void* data;
  cudnnDataType_t type;
  unsigned stride;
};

struct NormRows {
  /// sum / width, in three instructions. The last two correct the first, so that a constant row has an exact mean.
  __device__ float mean_of(float sum) const {
    const float guess = sum * inverse_width;
    return fma(fma(-guess, static_cast<float>(width), sum), inverse_width, guess);
  }

  int rows, width;
  float inverse_width;
  bool centred;
  NormMatrix x;
  NormParameter weight;
  float *mean, *inverse_std;  ///< Either may be null.
};

struct NormForward : NormRows {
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

/// What a kernel asks that is compiled for the parameters' type.
inline Support parameters_are_alike(const LayerNormForward& p) {
  const bool has_both = p.weight.shape.rank > 0 && p.bias.shape.rank > 0;
  return has_both && p.weight.type != p.bias.type ? decline("the weight and the bias have different types") : accept;
}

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

/// Calls `body<T, P, Width>()`, where P is float if `has_floats`, and otherwise T.
template <class Problem, class Body>
void with_norm_types(const Problem& p, bool has_floats, const Body& body) {
  with_norm_vectors(p, [&]<class T, int Width>() {
    has_floats ? body.template operator()<T, float, Width>() : body.template operator()<T, T, Width>();
  });
}

inline bool is_float(const NormParameter& parameter) { return parameter.data && parameter.type == CUDNN_DATA_FLOAT; }

}  // namespace tierdnn::tier2

/// @file
/// What the backward rungs share: the arithmetic for one vector, and the last step of the parameters' gradients.
#pragma once

#include "simt/scratch.hpp"
#include "tier2_optimized_cuda/common/long_sums.hpp"
#include "tier2_optimized_cuda/layer_norm/matrices.cuh"

namespace tierdnn::tier2 {

/// Eight floats take two instructions.
template <int Width>
__device__ Floats<Width> load_floats(const float* from) {
  using Parts = ParameterVector<float, Width>;
  Parts loaded;
  for (int e = 0; e < Width; e += Parts::part)
    loaded.parts[e / Parts::part] = Vector<float, Parts::part>::load(from + e);
  return loaded.unpack();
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

template <int Width>
__device__ void add_floats(float* to, const Floats<Width>& values) {
  store_floats<Width>(to, each_element([](float a, float b) { return a + b; }, load_floats<Width>(to), values));
}

/// A row's two sums: of g, which is weight times dy, and of g times the normalised x.
struct NormSums {
  __device__ NormSums operator+(NormSums other) const {
    return {through_mean + other.through_mean, through_variance + other.through_variance};
  }

  float through_mean, through_variance;
};

struct SavedStatistics {
  __device__ SavedStatistics(const NormBackward& p, int row)
      : mean(p.centred ? p.mean[row] : 0), inverse_std(p.inverse_std[row]) {}

  float mean, inverse_std;
};

// [vector]
template <int Width>
struct NormTerms {
  __device__ static NormTerms of(const Floats<Width>& x, const Floats<Width>& dy, const Floats<Width>& weight,
                                 SavedStatistics row) {
    return {each_element([&](float value) { return (value - row.mean) * row.inverse_std; }, x),
            each_element([](float a, float b) { return a * b; }, dy, weight)};
  }

  __device__ void add_to(NormSums& sums) const {
    for (int e = 0; e < Width; ++e) sums = sums + NormSums{g[e], g[e] * normalised[e]};
  }

  /// `means` are the row's sums over its width.
  __device__ Floats<Width> dx(NormSums means, SavedStatistics row) const {
    const auto gradient = [&](float g_e, float normalised_e) {
      return row.inverse_std * (g_e - means.through_mean - normalised_e * means.through_variance);
    };
    return each_element(gradient, g, normalised);
  }

  Floats<Width> normalised, g;
};
// [vector]

__device__ inline NormSums means_of(const NormBackward& p, NormSums sums) {
  return {p.centred ? sums.through_mean * p.inverse_width : 0, sums.through_variance * p.inverse_width};
}

/// One for each SM, unless a block would then take so many turns that its sums drift.
inline int persistent_blocks(int turns, const simt::DeviceProperties& device) {
  return std::max(std::min(turns, device.multiprocessors), simt::divide_up(turns, longest_float_sum));
}

/// The parameters' gradients over some of the rows: `parts` rows of floats for each. Null for one that is not wanted.
struct PartialGradients {
  float *dweight, *dbias;
  int parts;
};

/// Owns partial gradients, from the kernel that writes them to the one that adds them up.
class ColumnSums {
 public:
  ColumnSums(const NormBackward& p, int parts, simt::Stream stream);

  PartialGradients partial() const { return partial_; }
  /// Launches the kernel that adds the parts, always in one order, and stores dweight and dbias.
  void finish() const;

 private:
  const NormBackward& p_;
  simt::Stream stream_;
  simt::Scratch memory_;
  PartialGradients partial_;
};

}  // namespace tierdnn::tier2

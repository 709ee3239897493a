/// @file
/// From a thread's number to its offset in each tensor.
#pragma once

#include "tier2_optimized_cuda/common/axes.hpp"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"

namespace tierdnn::tier2 {

/// For up to `Rank` axes. The compiler drops the offsets that a kernel does not use.
template <int Rank = max_rank>
class Indexer {
 public:
  explicit Indexer(const Axes& axes) : inner_count_(static_cast<int>(axes.size()) - 1), outer_(axes.back().strides) {
    for (int axis = 0; axis < inner_count_; ++axis) inner_[axis] = {axes[axis].size, axes[axis].strides};
  }

  // [offsets]
  __device__ Offsets operator()(int i) const {
    Offsets at{};
    // Two axes are quicker without a loop: an unused one has size 1.
#pragma unroll 1
    for (int axis = 0; axis < (Rank == 2 ? 1 : inner_count_); ++axis) {
      const auto [rest, digit] = inner_[axis].size.divide(i);
      for (int k = 0; k < max_tensors; ++k) at[k] += digit * inner_[axis].strides[k];
      i = rest;
    }
    for (int k = 0; k < max_tensors; ++k) at[k] += i * outer_[k];
    return at;
  }
  // [offsets]

 private:
  struct Inner {
    FastDivmod size;
    Offsets strides{};
  };

  int inner_count_;
  Offsets outer_;
  std::array<Inner, Rank - 1> inner_;
};

}  // namespace tierdnn::tier2

/// @file
/// A packed float tensor that lives where the handle computes.
#pragma once

#include <array>
#include <vector>

#include "tools/common/handle.hpp"

namespace tierdnn::tools {

using Sizes = std::array<int, 4>;  ///< N, C, H, W.

inline constexpr float one = 1, zero = 0;

class Tensor {
 public:
  /// It starts as zeros.
  Tensor(cudnnHandle_t handle, Sizes sizes)
      : sizes(sizes), handle_(handle), memory_(handle, sizeof(float) * sizes[0] * sizes[1] * sizes[2] * sizes[3]) {
    check(cudnnSetTensorNdDescriptorEx(desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 4, sizes.data()));
    write(std::vector<float>(count()));
  }

  void* data() const { return memory_.data(); }
  std::size_t count() const { return memory_.bytes() / sizeof(float); }
  void write(const std::vector<float>& values) const { memory_.upload(values.data()); }

  std::vector<float> read() const {
    std::vector<float> values(count());
    memory_.download(values.data());
    return values;
  }

  /// this = alpha * other + beta * this
  void add(float alpha, const Tensor& other, float beta) const {
    check(cudnnAddTensor(handle_, &alpha, other.desc, other.data(), &beta, desc, data()));
  }

  const Sizes sizes;
  const Owned<cudnnTensorStruct> desc{cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor};

 private:
  cudnnHandle_t handle_;
  Memory memory_;
};

/// A tensor of the network with the loss's gradient for it.
struct Variable {
  Variable(cudnnHandle_t handle, Sizes sizes) : value(handle, sizes), gradient(handle, sizes) {}
  Tensor value, gradient;
};

}  // namespace tierdnn::tools

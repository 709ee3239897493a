/// @file
/// Any Epilogue, interpreted for one element at a time. All threads take the same branches, so none diverges.
#pragma once

#include "api/contract/epilogue.hpp"
#include "device_math/activation.cuh"

namespace tierdnn::math {

/// A tensor of rank 3 to 5 whose element type is known only at run time. It is indexed as an ImageView is.
class AnyFloatView {
 public:
  AnyFloatView() = default;
  explicit AnyFloatView(const Tensor& tensor) : data_(tensor.data), type_(tensor.type) {
    const ImageView<const float> view(tensor);
    strides_ = {view.stride_n, view.stride_c, view.stride_d, view.stride_h, view.stride_w};
  }

  template <class Real>
  __device__ Real load(int n, int c, Point at) const {
    switch (type_) {
      case CUDNN_DATA_HALF: return widen(element<Half>(n, c, at));
      case CUDNN_DATA_BFLOAT16: return widen(element<BFloat16>(n, c, at));
      case CUDNN_DATA_FLOAT: return element<float>(n, c, at);
      default: return static_cast<Real>(element<double>(n, c, at));
    }
  }

  template <class Real>
  __device__ void store(Real value, int n, int c, Point at) const {
    switch (type_) {
      case CUDNN_DATA_HALF: element<Half>(n, c, at) = narrow<Half>(value); break;
      case CUDNN_DATA_BFLOAT16: element<BFloat16>(n, c, at) = narrow<BFloat16>(value); break;
      case CUDNN_DATA_FLOAT: element<float>(n, c, at) = narrow<float>(value); break;
      default: element<double>(n, c, at) = value;
    }
  }

 private:
  struct AxisStrides {
    std::int64_t n, c, d, h, w;
  };

  template <class T>
  __device__ T& element(int n, int c, Point at) const {
    const auto& s = strides_;
    return static_cast<T*>(data_)[n * s.n + c * s.c + at.d * s.d + at.h * s.h + at.w * s.w];
  }

  void* data_ = nullptr;
  AxisStrides strides_{};
  cudnnDataType_t type_{};
};

/// A kernel's parameter, which computes in `Real`. Element (i, j) of matrix (b0, b1) is at `b0, b1, {0, i, j}`.
template <class Real>
class DeviceEpilogue {
 public:
  DeviceEpilogue(const Epilogue& epilogue, const Tensor& result)
      : result_(result), alpha_(static_cast<Real>(epilogue.alpha)) {
    for (const Pointwise& step : epilogue) {
      if (step.kind == Kind::activation) {
        steps_[count_++] = Step{step.kind, 1, AnyFloatView(), step.f};
      } else if (step.reads_operand()) {
        const AnyFloatView operand(step.operand.broadcast_to(result.shape));
        steps_[count_++] = Step{step.kind, static_cast<Real>(step.scale), operand};
      }
    }
  }

  // [apply]
  __device__ Real apply(Real sum, int n, int c, Point at) const {
    Real value = alpha_ * sum;
    for (int i = 0; i < count_; ++i) {
      const Step& step = steps_[i];
      if (step.kind == Kind::activation) {
        value = activate(step.f, value);
      } else {
        const Real term = step.scale * step.operand.template load<Real>(n, c, at);
        value = step.kind == Kind::add ? value + term : value * term;
      }
    }
    return value;
  }

  __device__ void store(Real sum, int n, int c, Point at) const { result_.store(apply(sum, n, c, at), n, c, at); }
  // [apply]

 private:
  using Kind = Pointwise::Kind;

  struct Step {
    Kind kind;
    Real scale;
    AnyFloatView operand;
    Activation f;
  };

  AnyFloatView result_;
  Real alpha_;
  int count_ = 0;
  Step steps_[Epilogue::most_steps]{};
};

}  // namespace tierdnn::math

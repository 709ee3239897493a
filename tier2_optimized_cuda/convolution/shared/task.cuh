/// @file
/// A flat convolution, in the one form that the faster rungs take for every pass.
#pragma once

#include "api/contract/problems/convolution.hpp"
#include "device_math/activation.cuh"
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/common/dispatch.cuh"
#include "tier2_optimized_cuda/common/long_sums.hpp"
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/convolution/indexing.cuh"

namespace tierdnn::tier2 {

/// Four axes of memory, without a type. A filter is an image too: N counts filters, and H and W its taps.
struct Image {
  Image() = default;
  Image(const Tensor& tensor) : data(tensor.data), element_bytes(size_of(tensor.type)), lanes(tensor.lanes) {
    const ImageView<const float> view(tensor);
    const int rank = tensor.shape.rank;
    N = tensor.shape[0], C = tensor.shape[1], H = rank > 3 ? tensor.shape[rank - 2] : 1, W = tensor.shape[rank - 1];
    stride_n = view.stride_n, stride_c = view.stride_c, stride_h = view.stride_h, stride_w = view.stride_w;
  }

  constexpr std::int64_t offset(int n, int c, int h, int w) const {
    return n * stride_n + c * stride_c + h * stride_h + w * stride_w;
  }
  template <class T>
  constexpr T& at(int n, int c, int h, int w) const {
    return static_cast<T*>(data)[offset(n, c, h, w)];
  }
  constexpr bool contains(int h, int w) const {
    return static_cast<unsigned>(h) < static_cast<unsigned>(H) && static_cast<unsigned>(w) < static_cast<unsigned>(W);
  }

  constexpr int pixels() const { return N * H * W; }
  double bytes() const { return 1.0 * pixels() * C * element_bytes; }

  /// Whether a pixel's channels are adjacent and form whole, aligned groups of `bytes`.
  bool has_channel_vectors(int bytes) const {
    const auto whole = [&](std::int64_t elements) { return elements * element_bytes % bytes == 0; };
    return stride_c == 1 && is_aligned(data, bytes) && whole(C) && (N == 1 || whole(stride_n)) &&
           (H == 1 || whole(stride_h)) && (W == 1 || whole(stride_w));
  }
  /// Whether one stride, stride_w, leads from each pixel of an image to the next.
  bool has_even_rows() const { return H == 1 || stride_h == W * stride_w; }
  /// The same through the whole batch.
  bool has_even_pixels() const { return has_even_rows() && (N == 1 || stride_n == stride_w * H * W); }

  /// The same memory with the roles of N and C exchanged.
  Image swapped() const {
    Image other = *this;
    std::swap(other.N, other.C);
    std::swap(other.stride_n, other.stride_c);
    return other;
  }
  /// The same memory as (N, W, C, H). Making these channels innermost gives the order of NCHW.
  Image with_columns_as_channels() const {
    Image other = *this;
    other.H = C, other.W = H, other.C = W;
    other.stride_h = stride_c, other.stride_w = stride_h, other.stride_c = stride_w;
    return other;
  }
  /// The same memory, back to front in H and W.
  Image flipped_if(bool flip) const {
    if (!flip) return *this;
    Image other = *this;
    if (data) other.data = static_cast<std::byte*>(data) + offset(0, 0, H - 1, W - 1) * element_bytes;
    other.stride_h = -stride_h, other.stride_w = -stride_w;
    return other;
  }

  void* data = nullptr;  ///< Null in a size query.
  int element_bytes = 0;
  int lanes = 1;  ///< As in Tensor. Only the dp4a rung meets another value.
  int N = 0, C = 0, H = 0, W = 0;
  std::int64_t stride_n = 0, stride_c = 0, stride_h = 0, stride_w = 0;
};

// [epilogue]
/// What happens to a sum on its way out. Blending with beta is the case in which z is the result itself.
struct Epilogue {
  constexpr bool changes_nothing() const { return alpha == 1 && z_scale == 0 && !bias && !relu; }

  /// For a rung that is repaired. A path that does not go through `store` calls it by itself.
  __device__ void watch(float sum) const {
    if (saw_nan && isnan(sum)) atomicExch(saw_nan, 1);
  }

  /// `offset` is the sum's place in the result, and so in z.
  template <class T>
  __device__ float apply(float sum, std::int64_t offset, int channel) const {
    sum *= alpha;
    if (z_scale != 0) sum += z_scale * widen(static_cast<const T*>(z)[offset]);
    if (bias) sum += widen(static_cast<const T*>(bias)[channel * bias_stride]);
    return relu ? math::activate({CUDNN_ACTIVATION_RELU, propagate_nan}, sum) : sum;
  }

  template <class T>
  __device__ void store(const Image& result, int n, int c, int h, int w, float sum) const {
    watch(sum);
    result.at<T>(n, c, h, w) = narrow<T>(apply<T>(sum, result.offset(n, c, h, w), c));
  }

  float alpha = 1, z_scale = 0;
  const void *z = nullptr, *bias = nullptr;
  std::int64_t bias_stride = 0;
  bool relu = false, propagate_nan = false;
  int* saw_nan = nullptr;  ///< A flag for repair.cuh, if the rung needs that.
};
// [epilogue]

enum class Pass { forward, backward_data, backward_filter };

struct Task {
  Task(const ConvolutionForward& p) : Task(Pass::forward, p, p.y) {}
  Task(const ConvolutionBackwardData& p) : Task(Pass::backward_data, p, p.dx) {}
  Task(const ConvolutionBackwardFilter& p) : Task(Pass::backward_filter, p, p.dw) {}
  Task(const IntegerConvolution& p) : Task(Pass::forward, p, p.y) {}
  /// Takes cuDNN's three steps: add z, add bias, activate.
  Task(const FusedConvolution& p) : Task(Pass::forward, p, p.epilogue.steps[0].operand) {
    const auto& steps = p.epilogue.steps;
    epilogue.z_scale = static_cast<float>(steps[0].scale);
    epilogue.bias = steps[1].operand.data;
    epilogue.bias_stride = steps[1].operand.strides[1];
    epilogue.relu = steps[2].f.mode == CUDNN_ACTIVATION_RELU;
    epilogue.propagate_nan = steps[2].f.propagate_nan;
  }

  /// The forward and backward-data passes both slide the filter over one image to make another.
  const Image& source() const { return pass == Pass::forward ? x : y; }
  const Image& result() const { return pass == Pass::forward ? y : x; }
  /// Whether sums may wait in the result's type. In 16 bits, adding to them afterwards would round a second time.
  bool may_round_early() const { return size_of(type) > 2 || epilogue.z_scale == 0; }

  /// The terms of one result's sum.
  constexpr int depth() const {
    if (pass == Pass::backward_filter) return conv.N * conv.P.h * conv.P.w;
    return (pass == Pass::forward ? conv.Cg : conv.Kg) * conv.R.h * conv.R.w;
  }
  /// The most terms that one accumulator may take.
  int longest_sum() const {
    return type == CUDNN_DATA_FLOAT && conv.math == CUDNN_FMA_MATH ? longest_float_sum : longest_coarse_sum;
  }
  /// The filter's gradient shares out its sums instead.
  Support sums_are_short() const {
    return pass == Pass::backward_filter ? accept : sum_is_short(depth(), longest_sum());
  }

  double bytes() const { return x.bytes() + w.bytes() + y.bytes(); }
  /// No rung asks for more workspace than this.
  double workspace_budget() const { return 2 * bytes() + (64 << 20); }

  Pass pass;
  Convolution conv;
  cudnnDataType_t type;
  Image x, w, y;  ///< dw may be float whatever the type, when one rung hands its sums to another.
  Epilogue epilogue;

 private:
  Task(Pass pass, const ConvolutionProblem& p, const Tensor& z)
      : pass(pass),
        conv(p.conv),
        type(p.x.type),
        x(p.x),
        w(p.w),
        y(p.y),
        epilogue{static_cast<float>(p.blend.alpha), static_cast<float>(p.blend.beta), z.data} {}
};

}  // namespace tierdnn::tier2

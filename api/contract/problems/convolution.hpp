/// @file
/// Convolution, as the tiers see it.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/problems/activation.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

// [convolution]
struct Convolution {
  int N, C, K;  ///< Images, input channels, output channels.
  int groups;   ///< The channels split into this many convolutions that share nothing,
  int Cg, Kg;   ///< each with this many inputs and outputs.
  Point H;      ///< The size of an input image,
  Point R;      ///< of a filter,
  Point P;      ///< and of an output image.
  Point pad, stride, dilation;
  bool flip;  ///< Whether the filter is applied back to front.
  cudnnMathType_t math;
};
// [convolution]

/// The three passes share their tensors' shapes. A gradient takes the place of the tensor that it belongs to.
struct ConvolutionProblem {
  Convolution conv;
  Tensor x, w, y;
  Blend blend;
};

/// y from x and w.
struct ConvolutionForward : ConvolutionProblem {
  static constexpr const char* operation = "conv_forward";
};

/// dx from w and dy.
struct ConvolutionBackwardData : ConvolutionProblem {
  static constexpr const char* operation = "conv_backward_data";
};

/// dw from x and dy.
struct ConvolutionBackwardFilter : ConvolutionProblem {
  static constexpr const char* operation = "conv_backward_filter";
};

/// y = f(blend.alpha * (x convolved with w) + z_scale * z + bias). blend.beta is 0.
/// Callers size its workspace by the forward pass's query.
struct FusedConvolution : ConvolutionProblem {
  static constexpr const char* operation = "conv_fused";
  Tensor z;  ///< Has y's shape and may be y. It must not be read if z_scale is 0.
  double z_scale;
  Tensor bias;  ///< One element for each channel of y.
  Activation f;
};

/// The forward pass with int8 or uint8 x, int8 w and int32 sums. y is int8 or float.
struct IntegerConvolution : ConvolutionProblem {
  static constexpr const char* operation = "conv_forward_int8";
};

/// Calls `body<X, Y>()` with the types of x and y.
template <class Body>
void with_types(const IntegerConvolution& p, const Body& body) {
  const auto with_y = [&]<class X>(X) {
    p.y.type == CUDNN_DATA_FLOAT ? body.template operator()<X, float>() : body.template operator()<X, std::int8_t>();
  };
  p.x.type == CUDNN_DATA_INT8 ? with_y(std::int8_t{}) : with_y(std::uint8_t{});
}

struct ConvolutionBackwardBias {
  static constexpr const char* operation = "conv_backward_bias";
  Planes planes;
  Tensor dy, db;
  Blend blend;
};

struct Im2Col {
  static constexpr const char* operation = "im2col";
  Convolution conv;
  Tensor x;
  Tensor columns;  ///< Packed and row-major: (c, r) by (n, p).
};

}  // namespace tierdnn

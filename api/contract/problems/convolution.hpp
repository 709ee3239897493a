/// @file
/// Convolution, as the tiers see it.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/epilogue.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

// [convolution]
struct Convolution {
  int N, C, K;    ///< Images, input channels, output channels.
  int groups;     ///< The channels split into this many convolutions that share nothing,
  int Cg, Kg;     ///< each with this many inputs and outputs.
  Point H;        ///< The size of an input image,
  Point R;        ///< of a filter,
  Point P;        ///< and of an output image.
  Point pad;      ///< The zeros before an image,
  Point pad_end;  ///< and after it. They only decide P.
  Point stride, dilation;
  bool flip;  ///< Whether the filter is applied back to front.
  cudnnMathType_t math;

  bool operator==(const Convolution&) const = default;
};
// [convolution]

/// fprop.
struct ConvolutionForward {
  static constexpr const char* operation = "conv_forward";
  Convolution conv;
  Tensor x, w, y;
  Blend blend;

  bool operator==(const ConvolutionForward&) const = default;
};

/// dgrad.
struct ConvolutionBackwardData {
  static constexpr const char* operation = "conv_backward_data";
  Convolution conv;
  Tensor w, dy, dx;
  Blend blend;

  bool operator==(const ConvolutionBackwardData&) const = default;
};

/// wgrad.
struct ConvolutionBackwardFilter {
  static constexpr const char* operation = "conv_backward_filter";
  Convolution conv;
  Tensor x, dy, dw;
  Blend blend;

  bool operator==(const ConvolutionBackwardFilter&) const = default;
};

/// y = epilogue(x convolved with w). cuDNN's callers size its workspace by the forward pass's query.
struct FusedConvolution {
  static constexpr const char* operation = "conv_fused";
  Convolution conv;
  Tensor x, w;  ///< Of one float type.
  Tensor y;     ///< Double if they are, and otherwise any of float, half and bfloat16.
  Epilogue epilogue;

  bool operator==(const FusedConvolution&) const = default;
};

/// The forward pass with int8 or uint8 x, int8 w and int32 sums. y is int8 or float.
struct IntegerConvolution {
  static constexpr const char* operation = "conv_forward_int8";
  Convolution conv;
  Tensor x, w, y;
  Blend blend;

  bool operator==(const IntegerConvolution&) const = default;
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

  bool operator==(const ConvolutionBackwardBias&) const = default;
};

struct Im2Col {
  static constexpr const char* operation = "im2col";
  Convolution conv;
  Tensor x;
  Tensor columns;  ///< Packed and row-major: (c, r) by (n, p).

  bool operator==(const Im2Col&) const = default;
};

}  // namespace tierdnn

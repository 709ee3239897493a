#include "api/entry/convolution/descriptor.hpp"

#include <climits>

#include "api/entry/math_type.hpp"

namespace tierdnn {
namespace {

Shape output_shape(const Convolution& conv, int rank) {
  Shape y{conv.N, conv.K};
  for (const int size : last_axes(conv.P, rank - 2)) y.dims[y.rank++] = size;
  return y;
}

Shape output_shape(cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
                   int rank) {
  const Tensor x = bind_any("x", xDesc, nullptr);
  require(x.shape.rank == rank, "xDesc is {}, but the result has room for rank {}", x.shape, rank);
  return output_shape(convolution_of(convDesc, x, bind_any("w", wDesc, nullptr)), rank);
}

void set(cudnnConvolutionDescriptor_t convDesc, int rank, const int* pad, const int* stride, const int* dilation,
         cudnnConvolutionMode_t mode, cudnnDataType_t computeType) {
  REQUIRE_NON_NULL(convDesc);
  require_enumerator(mode, CUDNN_CROSS_CORRELATION, "mode");
  require_known_type(computeType, "computeType");
  convDesc->settings = {read_array(rank, 3, pad, 0, "pad"), read_array(rank, 3, stride, 1, "stride"),
                        read_array(rank, 3, dilation, 1, "dilation"), mode, computeType};
}

}  // namespace

Convolution convolution_of(cudnnConvolutionDescriptor_t convDesc, const Tensor& x, const Tensor& w) {
  const auto& [pad, stride, dilation, mode, compute_type] = settings_of(convDesc, "conv");
  const int groups = convDesc->groups;
  require(x.shape.rank == pad.rank + 2 && w.shape.rank == pad.rank + 2,
          "{}Desc is {} and {}Desc is {}, but convDesc is for tensors of rank {}", x.name, x.shape, w.name, w.shape,
          pad.rank + 2);
  require(x.shape[1] % groups == 0 && w.shape[0] % groups == 0,
          "{} groups do not divide {} input and {} output channels", groups, x.shape[1], w.shape[0]);
  require(w.shape[1] == x.shape[1] / groups, "{}Desc is {}, but {}Desc, {}, has {} channels for each group", w.name,
          w.shape, x.name, x.shape, x.shape[1] / groups);

  Shape outputs = pad;
  for (int axis = 0; axis < pad.rank; ++axis) {
    const std::int64_t padded = x.shape[axis + 2] + std::int64_t{2} * pad[axis];
    const std::int64_t reach = std::int64_t{dilation[axis]} * (w.shape[axis + 2] - 1) + 1;
    require(reach <= padded, "{}Desc is {}, which with dilation {} is larger than {}Desc, {}, with pad {}", w.name,
            w.shape, dilation, x.name, x.shape, pad);
    require_support(padded <= INT_MAX, "{}Desc is {}, which with pad {} reaches past 2^31", x.name, x.shape, pad);
    outputs.dims[axis] = static_cast<int>((padded - reach) / stride[axis] + 1);
  }
  return {.N = x.shape[0],
          .C = x.shape[1],
          .K = w.shape[0],
          .groups = groups,
          .Cg = w.shape[1],
          .Kg = w.shape[0] / groups,
          .H = to_point(x.shape, 2, 1),
          .R = to_point(w.shape, 2, 1),
          .P = to_point(outputs, 0, 1),
          .pad = to_point(pad, 0, 0),
          .pad_end = to_point(pad, 0, 0),
          .stride = to_point(stride, 0, 1),
          .dilation = to_point(dilation, 0, 1),
          .flip = mode == CUDNN_CONVOLUTION,
          .math = math_for(x.type, convDesc->math)};
}

ConvolutionForward problem_of(cudnnConvolutionDescriptor_t convDesc, const Tensor& x, const Tensor& w,
                              const Tensor& y) {
  const Convolution conv = convolution_of(convDesc, x, w);
  const ConvolutionSettings& settings = settings_of(convDesc, "conv");
  const Shape expected = output_shape(conv, x.shape.rank);
  require(y.shape == expected, "{}Desc is {}, but {} filters with pad {}, stride {} and dilation {} over {} give {}",
          y.name, y.shape, w.shape, settings.pad, settings.stride, settings.dilation, x.shape, expected);
  if (is_integer(x.type)) {
    require_support(
        size_of(x.type) == 1 && w.type == CUDNN_DATA_INT8 && (y.type == CUDNN_DATA_INT8 || y.type == CUDNN_DATA_FLOAT),
        "x, w and y are {}, {} and {}, but with integers they must be int8 or uint8, int8, and int8 or float",
        type_name(x.type), type_name(w.type), type_name(y.type));
    require_support(w.shape.elements(1) <= INT_MAX / (255 * 128),
                    "wDesc is {}, and so many taps could overflow an int32 sum", w.shape);
  } else {
    require_same_type(x, w);
    require_same_type(x, y);
  }
  return {conv, x, w, y};
}

void describe_convolution(ProblemLine& line, const Convolution& conv, const Tensor& x) {
  const int rank = x.shape.rank - 2;
  constexpr Point ones{1, 1, 1};
  line.add("x", x.shape).add("k", conv.K).add("r", conv.R, rank);
  if (conv.pad != Point{}) line.add("pad", conv.pad, rank);
  if (conv.stride != ones) line.add("stride", conv.stride, rank);
  if (conv.dilation != ones) line.add("dilation", conv.dilation, rank);
  if (conv.groups != 1) line.add("groups", conv.groups);
  line.flag("flip", conv.flip).add("math", std::array{"default", "tensor", "tensor", "fma"}[conv.math]);
}

}  // namespace tierdnn

using namespace tierdnn;

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convDesc) { return create(convDesc); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convDesc) { return destroy(convDesc); }

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int padH, int padW, int strideH,
                                              int strideW, int dilationH, int dilationW, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  return entry([&] {
    const std::array pad{padH, padW}, stride{strideH, strideW}, dilation{dilationH, dilationW};
    set(convDesc, 2, pad.data(), stride.data(), dilation.data(), mode, computeType);
  });
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convDesc, int rank, const int pad[],
                                              const int stride[], const int dilation[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  return entry([&] { set(convDesc, rank, pad, stride, dilation, mode, computeType); });
}

cudnnStatus_t cudnnGetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int* padH, int* padW, int* strideH,
                                              int* strideW, int* dilationH, int* dilationW,
                                              cudnnConvolutionMode_t* mode, cudnnDataType_t* computeType) {
  return entry([&] {
    const ConvolutionSettings conv = settings_or_zeros(convDesc, "conv");
    require(conv.pad.rank == 2 || !convDesc->settings, "convDesc has {} spatial axes; use the Nd getter",
            conv.pad.rank);
    REQUIRE_NON_NULL(padH, padW, strideH, strideW, dilationH, dilationW, mode, computeType);
    write_each(conv.pad, {padH, padW});
    write_each(conv.stride, {strideH, strideW});
    write_each(conv.dilation, {dilationH, dilationW});
    *mode = conv.mode;
    *computeType = conv.compute_type;
  });
}

cudnnStatus_t cudnnGetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convDesc, int capacity, int* rank, int pad[],
                                              int stride[], int dilation[], cudnnConvolutionMode_t* mode,
                                              cudnnDataType_t* computeType) {
  return entry([&] {
    const ConvolutionSettings conv = settings_or_zeros(convDesc, "conv");
    REQUIRE_NON_NULL(rank, pad, stride, dilation, mode, computeType);
    *rank = conv.pad.rank;
    write_array(conv.pad, capacity, pad);
    write_array(conv.stride, capacity, stride);
    write_array(conv.dilation, capacity, dilation);
    *mode = conv.mode;
    *computeType = conv.compute_type;
  });
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int groups) {
  return entry([&] {
    REQUIRE_NON_NULL(convDesc);
    require(groups >= 1, "groups is {}, but must be at least 1", groups);
    convDesc->groups = groups;
  });
}

cudnnStatus_t cudnnGetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int* groups) {
  return entry([&] {
    REQUIRE_NON_NULL(convDesc, groups);
    *groups = convDesc->groups;
  });
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc, cudnnMathType_t mathType) {
  return entry([&] {
    REQUIRE_NON_NULL(convDesc);
    require_enumerator(mathType, CUDNN_FMA_MATH, "mathType");
    convDesc->math = mathType;
  });
}

cudnnStatus_t cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc, cudnnMathType_t* mathType) {
  return entry([&] {
    REQUIRE_NON_NULL(convDesc, mathType);
    *mathType = convDesc->math;
  });
}

cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(cudnnConvolutionDescriptor_t convDesc,
                                                    cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
                                                    int* n, int* c, int* h, int* w) {
  return entry([&] {
    REQUIRE_NON_NULL(n, c, h, w);
    write_each(output_shape(convDesc, xDesc, wDesc, 4), {n, c, h, w});
  });
}

cudnnStatus_t cudnnGetConvolutionNdForwardOutputDim(cudnnConvolutionDescriptor_t convDesc,
                                                    cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
                                                    int rank, int dims[]) {
  return entry([&] {
    REQUIRE_NON_NULL(dims);
    write_array(output_shape(convDesc, xDesc, wDesc, rank), rank, dims);
  });
}

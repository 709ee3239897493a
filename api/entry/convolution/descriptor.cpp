#include "api/entry/convolution/descriptor.hpp"

#include "api/include/tierdnn.h"

namespace tierdnn {
namespace {

Shape output_shape(cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
                   int rank) {
  const Tensor x = bind_any("x", xDesc, nullptr);
  require(x.shape.rank == rank, "xDesc is {}, but the result has room for rank {}", x.shape, rank);
  return convolved_shape(convolution_of(convDesc, x, bind_any("w", wDesc, nullptr)), rank);
}

void set(cudnnConvolutionDescriptor_t convDesc, int rank, const int* pad, const int* stride, const int* dilation,
         cudnnConvolutionMode_t mode, cudnnDataType_t computeType) {
  REQUIRE_NON_NULL(convDesc);
  require_enumerator(mode, CUDNN_CROSS_CORRELATION, "mode");
  require_known_type(computeType, "computeType");
  const Shape both_ends = read_array(rank, 3, pad, 0, "pad");
  convDesc->settings = {
      both_ends, both_ends,  read_array(rank, 3, stride, 1, "stride"), read_array(rank, 3, dilation, 1, "dilation"),
      mode,      computeType};
}

}  // namespace

Convolution convolution_of(cudnnConvolutionDescriptor_t convDesc, const Tensor& x, const Tensor& w) {
  const auto& [pad, pad_end, stride, dilation, mode, compute_type] = settings_of(convDesc, "conv");
  return convolution_of({pad, pad_end, stride, dilation, convDesc->groups, mode == CUDNN_CONVOLUTION, convDesc->math},
                        x, w);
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

cudnnStatus_t tierdnnSetConvolutionEndPadding(cudnnConvolutionDescriptor_t convDesc, int rank, const int padEnd[]) {
  return entry([&] {
    const int axes = settings_of(convDesc, "conv").pad.rank;
    require(rank == axes, "rank is {}, but convDesc has {} spatial axes", rank, axes);
    convDesc->settings->pad_end = read_array(rank, 3, padEnd, 0, "padEnd");
  });
}

cudnnStatus_t tierdnnGetConvolutionEndPadding(cudnnConvolutionDescriptor_t convDesc, int capacity, int padEnd[]) {
  return entry([&] {
    REQUIRE_NON_NULL(padEnd);
    write_array(settings_of(convDesc, "conv").pad_end, capacity, padEnd);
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

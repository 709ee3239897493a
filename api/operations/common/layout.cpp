#include "api/operations/common/layout.hpp"

#include <algorithm>

namespace tierdnn {

Tensor packed(const char* name, cudnnDataType_t type, const Shape& shape, const void* data) {
  return {type, shape, packed_strides(shape, CUDNN_TENSOR_NCHW), const_cast<void*>(data), name};
}

Tensor with_trailing_axes(Tensor tensor, int rank) {
  for (; tensor.shape.rank < rank; ++tensor.shape.rank) {
    tensor.shape.dims[tensor.shape.rank] = 1;
    tensor.strides[tensor.shape.rank] = 1;
  }
  return tensor;
}

Tensor with_leading_axes(Tensor tensor, int rank) {
  const int own_axes = tensor.shape.rank;
  return own_axes < rank ? with_trailing_axes(tensor, rank).with_axes_last((1U << own_axes) - 1) : tensor;
}

Point to_point(const Shape& shape, int first_axis, int filler) {
  const auto from_end = [&](int back) { return shape.rank - back >= first_axis ? shape[shape.rank - back] : filler; };
  return {from_end(3), from_end(2), from_end(1)};
}

Shape last_axes(Point point, int rank) {
  if (rank == 1) return {point.w};
  return rank == 2 ? Shape{point.h, point.w} : Shape{point.d, point.h, point.w};
}

cudnnDataType_t declared_type(const Tensor& tensor) {
  if (tensor.lanes == 1) return tensor.type;
  return tensor.type == CUDNN_DATA_INT8 ? CUDNN_DATA_INT8x4 : CUDNN_DATA_UINT8x4;
}

const char* type_name(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT: return "float";
    case CUDNN_DATA_DOUBLE: return "double";
    case CUDNN_DATA_HALF: return "half";
    case CUDNN_DATA_BFLOAT16: return "bf16";
    case CUDNN_DATA_INT8: return "int8";
    case CUDNN_DATA_UINT8: return "uint8";
    case CUDNN_DATA_INT32: return "int32";
    case CUDNN_DATA_INT8x4: return "int8x4";
    case CUDNN_DATA_UINT8x4: return "uint8x4";
    default: return nullptr;
  }
}

}  // namespace tierdnn

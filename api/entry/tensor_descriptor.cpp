/// @file
/// Setting and reading tensor and filter descriptors.
#include <climits>

#include "api/entry/tensor.hpp"

using namespace tierdnn;

namespace {

/// A tensor without its strides. INT8x4 becomes INT8 in four lanes, unless the format has none. cuDNN then counts a
/// whole vector as one element, in a descriptor that can be read back but that no operation takes.
Tensor sized_tensor(cudnnDataType_t type, int rank, const int* dims, bool has_lanes = true) {
  require_known_type(type, "dataType");
  Tensor tensor{type, read_array(rank, max_rank, dims, 1, "dims")};
  require_countable(tensor.shape, "dims");
  if (has_lanes && (type == CUDNN_DATA_INT8x4 || type == CUDNN_DATA_UINT8x4)) {
    require(tensor.shape[1] % 4 == 0 && rank < max_rank,
            "dims is {}, but {} needs channels in fours, and a rank below 8", tensor.shape, type_name(type));
    tensor.type = type == CUDNN_DATA_INT8x4 ? CUDNN_DATA_INT8 : CUDNN_DATA_UINT8;
    tensor.lanes = 4;
  }
  return tensor;
}

Tensor packed_tensor(cudnnTensorFormat_t format, cudnnDataType_t type, int rank, const int* dims) {
  Tensor tensor = sized_tensor(type, rank, dims, format == CUDNN_TENSOR_NCHW_VECT_C);
  require_enumerator(format, CUDNN_TENSOR_NCHW_VECT_C, "format");
  require(format != CUDNN_TENSOR_NCHW_VECT_C || tensor.lanes > 1,
          "dataType is {}, but NCHW_VECT_C goes only with the x4 types", type_name(type));
  Shape vectors = tensor.shape;
  vectors.dims[1] /= tensor.lanes;
  tensor.strides = packed_strides(vectors, format);
  for (std::int64_t& stride : tensor.strides) stride *= tensor.lanes;
  return tensor;
}

/// The interface counts a vector type's strides in vectors.
Tensor strided_tensor(cudnnDataType_t type, int rank, const int* dims, const int* strides) {
  Tensor tensor = sized_tensor(type, rank, dims);
  const Shape steps = read_array(rank, max_rank, strides, 0, "strides");
  double span = 1;
  for (int axis = 0; axis < rank; ++axis) {
    tensor.strides[axis] = std::int64_t{steps[axis]} * tensor.lanes;
    span += (tensor.shape[axis] - 1.0) * steps[axis];
  }
  require(span <= max_elements, "dims {} and strides {} span more than 2^56 elements", tensor.shape, steps);
  return tensor;
}

/// A packed tensor's strides can outgrow the getters' `int`.
Shape narrow_strides(const Tensor& tensor) {
  Shape strides = tensor.shape;
  for (int axis = 0; axis < strides.rank; ++axis) {
    const std::int64_t stride = tensor.strides[axis] / tensor.lanes;
    require_support(stride <= INT_MAX, "stride {} does not fit in an int", stride);
    strides.dims[axis] = static_cast<int>(stride);
  }
  return strides;
}

std::size_t size_in_bytes(const Descriptor<Tensor>* descriptor, const char* name) {
  const Tensor tensor = settings_or_zeros(descriptor, name);
  return tensor.shape.rank == 0 ? 0 : tensor.span_bytes();
}

Tensor of_rank_4(const Descriptor<Tensor>* descriptor, const char* name) {
  const Tensor tensor = settings_or_zeros(descriptor, name);
  require(tensor.shape.rank <= 4, "{}Desc is {}; use the Nd getter above rank 4", name, tensor.shape);
  return tensor;
}

void set_filter(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t type, cudnnTensorFormat_t format, int rank,
                const int* dims) {
  REQUIRE_NON_NULL(filterDesc);
  filterDesc->settings = packed_tensor(format, type, rank, dims);
  filterDesc->format = format;
}

}  // namespace

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensorDesc) { return create(tensorDesc); }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) { return destroy(tensorDesc); }

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnTensorFormat_t format,
                                         cudnnDataType_t dataType, int n, int c, int h, int w) {
  return entry([&] {
    REQUIRE_NON_NULL(tensorDesc);
    tensorDesc->settings = packed_tensor(format, dataType, 4, std::array{n, c, h, w}.data());
  });
}

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t tensorDesc, cudnnDataType_t dataType, int n, int c,
                                           int h, int w, int nStride, int cStride, int hStride, int wStride) {
  return entry([&] {
    REQUIRE_NON_NULL(tensorDesc);
    const std::array strides{nStride, cStride, hStride, wStride};
    tensorDesc->settings = strided_tensor(dataType, 4, std::array{n, c, h, w}.data(), strides.data());
  });
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnDataType_t dataType, int rank,
                                         const int dims[], const int strides[]) {
  return entry([&] {
    REQUIRE_NON_NULL(tensorDesc);
    tensorDesc->settings = strided_tensor(dataType, rank, dims, strides);
  });
}

cudnnStatus_t cudnnSetTensorNdDescriptorEx(cudnnTensorDescriptor_t tensorDesc, cudnnTensorFormat_t format,
                                           cudnnDataType_t dataType, int rank, const int dims[]) {
  return entry([&] {
    REQUIRE_NON_NULL(tensorDesc);
    tensorDesc->settings = packed_tensor(format, dataType, rank, dims);
  });
}

cudnnStatus_t cudnnGetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnDataType_t* dataType, int* n, int* c,
                                         int* h, int* w, int* nStride, int* cStride, int* hStride, int* wStride) {
  return entry([&] {
    const Tensor tensor = of_rank_4(tensorDesc, "tensor");
    REQUIRE_NON_NULL(dataType, n, c, h, w, nStride, cStride, hStride, wStride);
    write_each(narrow_strides(tensor), {nStride, cStride, hStride, wStride});
    write_each(tensor.shape, {n, c, h, w});
    *dataType = declared_type(tensor);
  });
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc, int capacity, cudnnDataType_t* dataType,
                                         int* rank, int dims[], int strides[]) {
  return entry([&] {
    const Tensor tensor = settings_or_zeros(tensorDesc, "tensor");
    REQUIRE_NON_NULL(dataType, rank, dims, strides);
    write_array(narrow_strides(tensor), capacity, strides);
    write_array(tensor.shape, capacity, dims);
    *dataType = declared_type(tensor);
    *rank = tensor.shape.rank;
  });
}

cudnnStatus_t cudnnGetTensorSizeInBytes(cudnnTensorDescriptor_t tensorDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(bytes);
    *bytes = size_in_bytes(tensorDesc, "tensor");
  });
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filterDesc) { return create(filterDesc); }
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filterDesc) { return destroy(filterDesc); }

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return entry([&] { set_filter(filterDesc, dataType, format, 4, std::array{k, c, h, w}.data()); });
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int rank, const int dims[]) {
  return entry([&] { set_filter(filterDesc, dataType, format, rank, dims); });
}

cudnnStatus_t cudnnGetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t* dataType,
                                         cudnnTensorFormat_t* format, int* k, int* c, int* h, int* w) {
  return entry([&] {
    const Tensor filter = of_rank_4(filterDesc, "filter");
    REQUIRE_NON_NULL(dataType, format, k, c, h, w);
    write_each(filter.shape, {k, c, h, w});
    *dataType = declared_type(filter);
    *format = filterDesc->format;
  });
}

cudnnStatus_t cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t filterDesc, int capacity, cudnnDataType_t* dataType,
                                         cudnnTensorFormat_t* format, int* rank, int dims[]) {
  return entry([&] {
    const Tensor filter = settings_or_zeros(filterDesc, "filter");
    REQUIRE_NON_NULL(dataType, format, rank, dims);
    write_array(filter.shape, capacity, dims);
    *dataType = declared_type(filter);
    *format = filterDesc->format;
    *rank = filter.shape.rank;
  });
}

cudnnStatus_t cudnnGetFilterSizeInBytes(cudnnFilterDescriptor_t filterDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(bytes);
    *bytes = size_in_bytes(filterDesc, "filter");
  });
}

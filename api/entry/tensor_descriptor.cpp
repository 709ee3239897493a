/// @file
/// Setting and reading tensor and filter descriptors.
#include <climits>

#include "api/entry/tensor.hpp"

using namespace tierdnn;

namespace {

Shape read_dims(int rank, const int* dims) {
  const Shape shape = read_array(rank, max_rank, dims, 1, "dims");
  require_countable(shape, "dims");
  return shape;
}

Tensor packed_tensor(cudnnTensorFormat_t format, cudnnDataType_t type, int rank, const int* dims) {
  require_known_type(type, "dataType");
  require_enumerator(format, CUDNN_TENSOR_NCHW_VECT_C, "format");
  require_support(format != CUDNN_TENSOR_NCHW_VECT_C, "CUDNN_TENSOR_NCHW_VECT_C is for vectors of 8-bit integers");
  const Shape shape = read_dims(rank, dims);
  return {type, shape, packed_strides(shape, format)};
}

Tensor strided_tensor(cudnnDataType_t type, int rank, const int* dims, const int* strides) {
  require_known_type(type, "dataType");
  Tensor tensor{type, read_dims(rank, dims)};
  const Shape steps = read_array(rank, max_rank, strides, 0, "strides");
  double span = 1;
  for (int axis = 0; axis < rank; ++axis) {
    tensor.strides[axis] = steps[axis];
    span += (tensor.shape[axis] - 1.0) * steps[axis];
  }
  require(span <= max_elements, "dims {} and strides {} span more than 2^56 elements", tensor.shape, steps);
  return tensor;
}

/// A packed tensor's strides can outgrow the getters' `int`.
Shape narrow_strides(const Tensor& tensor) {
  Shape strides = tensor.shape;
  for (int axis = 0; axis < strides.rank; ++axis) {
    require_support(tensor.strides[axis] <= INT_MAX, "stride {} does not fit in an int", tensor.strides[axis]);
    strides[axis] = static_cast<int>(tensor.strides[axis]);
  }
  return strides;
}

const Tensor& of_rank_4(const Descriptor<Tensor>* descriptor, const char* name) {
  const Tensor& tensor = settings_of(descriptor, name);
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
    const Tensor& tensor = of_rank_4(tensorDesc, "tensor");
    REQUIRE_NON_NULL(dataType, n, c, h, w, nStride, cStride, hStride, wStride);
    write_each(narrow_strides(tensor), {nStride, cStride, hStride, wStride});
    write_each(tensor.shape, {n, c, h, w});
    *dataType = tensor.type;
  });
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc, int capacity, cudnnDataType_t* dataType,
                                         int* rank, int dims[], int strides[]) {
  return entry([&] {
    const Tensor& tensor = settings_of(tensorDesc, "tensor");
    REQUIRE_NON_NULL(dataType, rank, dims, strides);
    write_array(narrow_strides(tensor), capacity, strides);
    write_array(tensor.shape, capacity, dims);
    *dataType = tensor.type;
    *rank = tensor.shape.rank;
  });
}

cudnnStatus_t cudnnGetTensorSizeInBytes(cudnnTensorDescriptor_t tensorDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(bytes);
    *bytes = settings_of(tensorDesc, "tensor").span_bytes();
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
    const Tensor& filter = of_rank_4(filterDesc, "filter");
    REQUIRE_NON_NULL(dataType, format, k, c, h, w);
    write_each(filter.shape, {k, c, h, w});
    *dataType = filter.type;
    *format = filterDesc->format;
  });
}

cudnnStatus_t cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t filterDesc, int capacity, cudnnDataType_t* dataType,
                                         cudnnTensorFormat_t* format, int* rank, int dims[]) {
  return entry([&] {
    const Tensor& filter = settings_of(filterDesc, "filter");
    REQUIRE_NON_NULL(dataType, format, rank, dims);
    write_array(filter.shape, capacity, dims);
    *dataType = filter.type;
    *format = filterDesc->format;
    *rank = filter.shape.rank;
  });
}

cudnnStatus_t cudnnGetFilterSizeInBytes(cudnnFilterDescriptor_t filterDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(bytes);
    *bytes = settings_of(filterDesc, "filter").span_bytes();
  });
}

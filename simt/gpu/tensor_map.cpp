#include "simt/tensor_map.hpp"

#include <stdexcept>
#include <string>

#include "simt/gpu/driver.hpp"

namespace simt::hopper {
namespace {

using gpu::driver_function;

/// The two encoders differ only in the arguments that give the tile's shape.
template <class Encoder, class Tensor, class... Shape>
CUtensorMap encode(Encoder* encoder, const Tensor& tensor, Shape... shape) {
  const CUtensorMapDataType type = tensor.element == Element::float16    ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16
                                   : tensor.element == Element::bfloat16 ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16
                                                                         : CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  CUtensorMap map;
  const CUresult result =
      encoder(&map, type, tensor.sizes.size(), tensor.data, tensor.sizes.data(), tensor.strides.data(), shape...,
              CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
              CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS)
    throw std::runtime_error("CUDA refused a tensor map, with error " + std::to_string(result));
  return map;
}

auto* im2col_encoder() {
  static const auto encoder = driver_function<decltype(cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col");
  return encoder;
}

}  // namespace

CUtensorMap map_boxes(const GlobalTensor& tensor, unsigned along_w, unsigned along_n) {
  static const auto encoder = driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  const unsigned box[] = {tensor.row_length(), along_w, 1, along_n}, steps[] = {1, 1, 1, 1};
  return encode(encoder, tensor, box, steps);
}

CUtensorMap map_windows(const GlobalTensor& tensor, WindowRange w, WindowRange h, unsigned windows) {
  const int lower[] = {w.lower_corner, h.lower_corner}, upper[] = {w.upper_corner, h.upper_corner};
  const unsigned steps[] = {1, w.stride, h.stride, 1};
  return encode(im2col_encoder(), tensor, lower, upper, tensor.row_length(), windows, steps);
}

CUtensorMap map_deep_windows(const GlobalTensor& tensor, WindowRange w, WindowRange h, const Depth& d,
                             unsigned windows) {
  const auto& [element, data, sizes, strides] = tensor;
  const struct {
    Element element;
    void* data;
    std::array<std::uint64_t, 5> sizes;
    std::array<std::uint64_t, 4> strides;
  } deep{
      element, data, {sizes[0], sizes[1], sizes[2], d.size, sizes[3]}, {strides[0], strides[1], d.stride, strides[2]}};
  const int lower[] = {w.lower_corner, h.lower_corner, d.range.lower_corner};
  const int upper[] = {w.upper_corner, h.upper_corner, d.range.upper_corner};
  const unsigned steps[] = {1, w.stride, h.stride, d.range.stride, 1};
  return encode(im2col_encoder(), deep, lower, upper, tensor.row_length(), windows, steps);
}

}  // namespace simt::hopper

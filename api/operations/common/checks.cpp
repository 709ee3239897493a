#include "api/operations/common/checks.hpp"

#include <algorithm>

namespace tierdnn {

void require_known_type(cudnnDataType_t type, const char* name) {
  require_enumerator(type, CUDNN_DATA_COMPLEX_FP64, name);
  require_support(type_name(type) != nullptr, "{} is {}, a type that TierDNN does not have", name,
                  static_cast<int>(type));
}

void require_floating_point(cudnnDataType_t type, const char* name) {
  require_known_type(type, name);
  require_support(!is_integer(type) && type != CUDNN_DATA_INT8x4 && type != CUDNN_DATA_UINT8x4,
                  "{} is {}, but here it must be float, double, half or bfloat16", name, type_name(type));
}

void require_floats(const Tensor& tensor) { require_floating_point(declared_type(tensor), tensor.name); }

void require_same_type(const Tensor& first, const Tensor& second) {
  require(first.type == second.type, "{}Desc is {}, but {}Desc is {}", second.name, type_name(second.type), first.name,
          type_name(first.type));
}

void require_alike(const Tensor& first, std::initializer_list<Tensor> others) {
  for (const Tensor& other : others) {
    require(first.shape == other.shape, "{}Desc is {}, but {}Desc is {}", other.name, other.shape, first.name,
            first.shape);
    require_same_type(first, other);
  }
}

void require_broadcast(const Tensor& small, const Tensor& large) {
  const auto fits = [](int size, int full) { return size == full || size == 1; };
  require(std::ranges::equal(small.shape, large.shape, fits),
          "{}Desc is {}, but each size must be 1 or that of {}Desc, {}", small.name, small.shape, large.name,
          large.shape);
}

void require_per_channel(const Tensor& small, const Tensor& large) {
  const int channels = large.shape[1];
  require(small.shape[1] == channels && small.elements() == channels,
          "{}Desc is {}, but must be 1x{}x1..., one element for each channel of {}Desc, {}", small.name, small.shape,
          channels, large.name, large.shape);
}

void require_same_images(const Tensor& x, const Tensor& y) {
  require_same_type(x, y);
  require(y.shape.rank == x.shape.rank && y.shape[0] == x.shape[0] && y.shape[1] == x.shape[1],
          "{}Desc is {}, but must have the rank, images and channels of {}Desc, {}", y.name, y.shape, x.name, x.shape);
}

void require_apart(const Tensor& output, std::initializer_list<Tensor> inputs) {
  for (const Tensor& input : inputs) {
    require(output.data == nullptr || output.data != input.data, "{} is {}, but this operation cannot work in place",
            output.name, input.name);
  }
}

void require_countable(const Shape& shape, const char* name) {
  double elements = 1;
  for (const int size : shape) elements *= size;
  require(elements <= max_elements, "{} is {}, which is more than 2^56 elements", name, shape);
}

}  // namespace tierdnn

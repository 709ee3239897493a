#include "api/graph/layouts.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "api/graph/program.hpp"

namespace tierdnn::graph {

Tensor dense_like(const Tensor& like, const Shape& shape) {
  std::vector<int> innermost_first(shape.rank);
  std::iota(innermost_first.begin(), innermost_first.end(), 0);
  std::ranges::sort(innermost_first, {}, [&](int axis) { return std::pair(like.strides[axis], -axis); });
  Tensor dense{like.type, shape};
  std::int64_t step = 1;
  for (const int axis : innermost_first) {
    dense.strides[axis] = step;
    step *= shape[axis];
  }
  return dense;
}

std::optional<Tensor> reshaped(const Tensor& tensor, const Shape& shape) {
  if (tensor.elements() != shape.elements()) return std::nullopt;
  Tensor view{tensor.type, shape, {}, tensor.data, tensor.name};
  // From the inside out, the new axes are cut from a run of old ones that follow on in memory.
  std::int64_t run = 1, stride = 1;
  int old_axis = tensor.shape.rank;
  for (int axis = shape.rank - 1; axis >= 0; --axis) {
    while (run % shape[axis] != 0) {
      if (tensor.shape[--old_axis] == 1) continue;
      if (run == 1) stride = tensor.strides[old_axis];
      if (tensor.strides[old_axis] != run * stride) return std::nullopt;
      run *= tensor.shape[old_axis];
    }
    view.strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return view;
}

Tensor with_axis_split(const Tensor& tensor, int axis, int inner) {
  require_support(tensor.shape.rank < max_rank, "{} is {}, and sharing out an axis needs one more than {}", tensor.name,
                  tensor.shape, max_rank);
  Tensor split = tensor;
  for (int later = split.shape.rank++; later > axis; --later) {
    split.shape.dims[later] = tensor.shape[later - 1];
    split.strides[later] = tensor.strides[later - 1];
  }
  split.shape.dims[axis] /= inner;
  split.shape.dims[axis + 1] = inner;
  split.strides[axis] *= inner;
  return split;
}

Tensor transposed(Tensor tensor) {
  const int last = tensor.shape.rank - 1;
  std::swap(tensor.shape.dims[last], tensor.shape.dims[last - 1]);
  std::swap(tensor.strides[last], tensor.strides[last - 1]);
  return tensor;
}

Tensor part_of(Tensor tensor, const Shape& first, const Shape& shape) {
  require_support(tensor.span_bytes() < std::int64_t{1} << (Place::offset_bits - 1),
                  "a part of a tensor can be taken only if that has less than 2^47 bytes");
  Place place = Place::of(tensor.data);
  for (int axis = 0; axis < first.rank; ++axis)
    place.offset += first[axis] * tensor.strides[axis] * size_of(tensor.type);
  tensor.data = place.stand_in();
  tensor.shape = shape;
  return tensor;
}

cudnnDataType_t common_type(std::initializer_list<Tensor> tensors) {
  cudnnDataType_t common = tensors.begin()->type;
  for (const Tensor& tensor : tensors) {
    if (tensor.shape.rank == 0) continue;
    if (tensor.type == CUDNN_DATA_DOUBLE || is_integer(tensor.type)) return CUDNN_DATA_DOUBLE;
    if (tensor.type != common) common = CUDNN_DATA_FLOAT;
  }
  return common;
}

Shape sizes_in(const Node& node, const char* option, int rank, int least) {
  const std::vector<double>& numbers = node.numbers(option);
  require(std::ssize(numbers) == rank, "{} has {} numbers, but there are {} spatial axes", option, numbers.size(),
          rank);
  Shape sizes;
  for (const double number : numbers) {
    require(number >= least && number <= INT_MAX, "{} has {}, but each must be from {} to 2^31 - 1", option, number,
            least);
    require_support(number == std::trunc(number), "{} has {}, which is not whole", option, number);
    sizes.dims[sizes.rank++] = static_cast<int>(number);
  }
  return sizes;
}

}  // namespace tierdnn::graph

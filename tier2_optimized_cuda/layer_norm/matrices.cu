#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/layer_norm/matrices.cuh"

namespace tierdnn::tier2 {
namespace {

/// Some of a tensor's axes, innermost first. Those that follow on in memory have become one.
struct AxisRuns {
  AxisRuns(const Tensor& tensor, int first, int end) {
    for (int axis = end - 1; axis >= first; --axis) {
      if (tensor.shape[axis] == 1) continue;
      if (count > 0 && tensor.strides[axis] == sizes[count - 1] * strides[count - 1]) {
        sizes[count - 1] *= tensor.shape[axis];
      } else {
        sizes[count] = tensor.shape[axis];
        strides[count++] = tensor.strides[axis];
      }
    }
  }

  int count = 0;
  Strides sizes{1}, strides{};
};

/// A parameter has only these.
AxisRuns column_runs(const LayerNorm& p, const Tensor& tensor) {
  return {tensor, std::max(tensor.shape.rank - p.axes, 0), tensor.shape.rank};
}

AxisRuns row_runs(const LayerNorm& p, const Tensor& tensor) { return {tensor, 0, tensor.shape.rank - p.axes}; }

Support fit_matrices(const LayerNorm& p, std::initializer_list<const Tensor*> tensors) {
  constexpr std::int64_t limit = 1 << 30;  // A loop's counter may run past the end.
  if (p.x.type == CUDNN_DATA_DOUBLE) return decline("the type is not float, half or bfloat16");
  if (std::max(p.rows(), p.width()) > limit) return decline("there are more than 2^30 rows or columns");
  for (const Tensor* tensor : tensors) {
    const AxisRuns columns = column_runs(p, *tensor);
    if (columns.count > 1) return decline("no one stride leads through a row");
    if (columns.strides[0] * p.width() > limit) return decline("a row spans more than 2^30 elements");
    const AxisRuns rows = row_runs(p, *tensor);
    if (rows.count > 2) return decline("no two strides lead from row to row");
    if (std::max(rows.strides[0], rows.strides[1]) > UINT32_MAX) return decline("a stride does not fit in 32 bits");
  }
  return accept;
}

int widest_vector(const LayerNorm& p, std::initializer_list<const Tensor*> tensors) {
  const int width = 16 / size_of(p.x.type);
  const auto holds_whole_vectors = [&](const Tensor* tensor) {
    const AxisRuns rows = row_runs(p, *tensor);
    return tensor->shape.rank == 0 || (column_runs(p, *tensor).strides[0] == 1 && is_aligned(tensor->data, 16) &&
                                       rows.strides[0] % width == 0 && rows.strides[1] % width == 0);
  };
  return p.width() % width == 0 && std::ranges::all_of(tensors, holds_whole_vectors) ? width : 1;
}

NormMatrix norm_matrix(const LayerNorm& p, const Tensor& tensor) {
  const AxisRuns rows = row_runs(p, tensor);
  return {tensor.data, static_cast<int>(rows.sizes[0]), static_cast<unsigned>(rows.strides[1]),
          static_cast<unsigned>(rows.strides[0]), static_cast<unsigned>(column_runs(p, tensor).strides[0])};
}

NormParameter norm_parameter(const LayerNorm& p, const Tensor& tensor) {
  return {tensor.data, tensor.type, static_cast<unsigned>(column_runs(p, tensor).strides[0])};
}

NormRows norm_rows(const LayerNorm& p) {
  return {static_cast<int>(p.rows()),
          static_cast<int>(p.width()),
          1 / static_cast<float>(p.width()),
          p.centred,
          norm_matrix(p, p.x),
          norm_parameter(p, p.weight),
          static_cast<float*>(p.mean.data),
          static_cast<float*>(p.inverse_std.data)};
}

}  // namespace

Support fits_matrices(const LayerNormForward& p) { return fit_matrices(p, {&p.x, &p.weight, &p.bias, &p.y}); }

Support fits_matrices(const LayerNormBackward& p) {
  return fit_matrices(p, {&p.x, &p.weight, &p.dy, &p.dx, &p.dweight, &p.dbias});
}

int vector_width(const LayerNormForward& p) { return widest_vector(p, {&p.x, &p.weight, &p.bias, &p.y}); }
int vector_width(const LayerNormBackward& p) { return widest_vector(p, {&p.x, &p.weight, &p.dy, &p.dx}); }

NormForward matrices_of(const LayerNormForward& p) {
  return {norm_rows(p), norm_parameter(p, p.bias), norm_matrix(p, p.y), static_cast<float>(p.epsilon)};
}

NormBackward matrices_of(const LayerNormBackward& p) {
  return {norm_rows(p), norm_matrix(p, p.dy), norm_matrix(p, p.dx), norm_parameter(p, p.dweight),
          norm_parameter(p, p.dbias)};
}

}  // namespace tierdnn::tier2

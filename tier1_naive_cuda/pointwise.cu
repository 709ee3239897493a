/// @file
/// A pointwise chain with one thread per element. It computes in double, which holds every type's values.
#include "api/contract/random_values.hpp"
#include "device_math/pointwise.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

/// Element i of the tensor, once that is broadcast to `shape`.
template <class T>
__device__ T& broadcast_element(const Tensor& tensor, const Shape& shape, std::int64_t i) {
  std::int64_t offset = 0;
  for (int axis = shape.rank - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] > 1) offset += i % shape[axis] * tensor.strides[axis];
    i /= shape[axis];
  }
  return static_cast<T*>(tensor.data)[offset];
}

using StepCoefficients = std::array<math::Coefficients<double>, PointwiseChain::most_steps>;

/// The whole program is the kernel's parameter. All threads take the same branches, so none diverges.
__global__ void pointwise_kernel(const __grid_constant__ PointwiseChain p, const __grid_constant__ StepCoefficients f) {
  const Shape& shape = p.y.shape;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < shape.elements(); i += gridDim.x * blockDim.x) {
    double values[PointwiseChain::most_inputs + PointwiseChain::most_steps];
    int count = 0;
    for (int k = 0; k < p.input_count; ++k) {
      math::with_value_of(p.inputs[k].type,
                          [&]<class T>(T) { values[count++] = widen(broadcast_element<T>(p.inputs[k], shape, i)); });
    }
    for (int s = 0; s < p.step_count; ++s) {
      const ChainStep& step = p.steps[s];
      double exact = step.coef;
      if (step.mode == CUDNN_POINTWISE_GEN_INDEX) {
        const int axis = static_cast<int>(step.coef);
        const std::int64_t index = i / shape.elements(axis + 1) % shape[axis];
        exact = static_cast<double>(index);
      } else if (step.kind == ChainStep::Kind::function) {
        exact = math::any_function(step.mode, f[s], values[step.x], values[step.b], values[step.t]);
      } else if (step.kind != ChainStep::Kind::constant) {
        exact = math::random_value(step, p.seed.data, p.offset.data, shape, i);
      }
      math::with_value_of(step.type, [&]<class T>(T) { values[count++] = widen(narrow<T>(exact)); });
    }
    math::with_value_of(p.y.type,
                        [&]<class T>(T) { broadcast_element<T>(p.y, shape, i) = narrow<T>(values[count - 1]); });
  }
}

void run(const PointwiseChain& p, const Context& context) {
  StepCoefficients coefficients;
  for (int s = 0; s < p.step_count; ++s) coefficients[s] = p.steps[s];
  pointwise_kernel<<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(p, coefficients);
}

}  // namespace

Rungs pointwise_rungs() { return {naive<PointwiseChain>(run)}; }

}  // namespace tierdnn::tier1

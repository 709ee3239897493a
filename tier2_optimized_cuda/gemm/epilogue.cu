#include <numeric>

#include "api/contract/packing.hpp"
#include "device_math/epilogue.cuh"
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"
#include "tier2_optimized_cuda/gemm/epilogue.cuh"
#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::gemm {
namespace {

constexpr int epilogue_threads = 256, elements_per_thread = 4;

/// The result's axes after the outermost, in the order of its memory.
struct InnerAxes {
  FastDivmod c, d, h, w;
};

/// The floats are packed in that order too, so a warp reads and writes neighbours.
__global__ void __launch_bounds__(epilogue_threads)
    epilogue_kernel(const float* floats, int count, InnerAxes by,
                    const __grid_constant__ math::DeviceEpilogue<float> epilogue) {
  const int first = blockIdx.x * elements_per_thread * epilogue_threads + threadIdx.x;
  simt::wait_for_previous_kernel();

  float sums[elements_per_thread];  // Loading them all before storing any keeps four loads in flight.
  for (int i = 0; i < elements_per_thread; ++i) sums[i] = floats[min(first + i * epilogue_threads, count - 1)];
#pragma unroll
  for (int i = 0; i < elements_per_thread; ++i) {
    if (first + i * epilogue_threads >= count) return;
    const auto [row, w] = by.w.divide(first + i * epilogue_threads);
    const auto [slice, h] = by.h.divide(row);
    const auto [map, d] = by.d.divide(slice);
    const auto [n, c] = by.c.divide(map);
    epilogue.store(sums[i], n, c, {d, h, w});
  }
}

/// A tensor's five axes, outermost first. Those past its rank have size 1.
using AxisOrder = std::array<int, 5>;

AxisOrder memory_order(const Tensor& tensor) {
  AxisOrder order;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](int axis) { return std::pair(tensor.strides[axis], -axis); });
  return order;
}

Tensor reordered(const Tensor& tensor, const AxisOrder& order) {
  Tensor result{tensor.type, {1, 1, 1, 1, 1}, {}, tensor.data};
  for (int i = 0; i < std::ssize(order); ++i) {
    result.shape.dims[i] = tensor.shape[order[i]];
    result.strides[i] = tensor.strides[order[i]];
  }
  return result;
}

std::optional<FusedEpilogue> fuse(const Epilogue& epilogue, const Tensor& result, cudnnDataType_t type,
                                  int channel_axis) {
  FusedEpilogue fused{static_cast<float>(epilogue.alpha)};
  for (const Pointwise& step : epilogue) {
    const bool activates = step.kind == Pointwise::Kind::activation;
    if (activates ? step.f.mode == CUDNN_ACTIVATION_IDENTITY : !step.reads_operand()) continue;
    if (fused.relu) return std::nullopt;  // It must come last.

    const Tensor& operand = step.operand;
    const bool adds = step.kind == Pointwise::Kind::add && operand.type == type;
    if (activates && step.f.mode == CUDNN_ACTIVATION_RELU) {
      fused.relu = true;
      fused.propagate_nan = step.f.propagate_nan;
    } else if (adds && fused.residual_scale == 0 && have_same_layout(operand, result)) {
      fused.residual = operand.data;
      fused.residual_scale = static_cast<float>(step.scale);
    } else if (adds && !fused.has_bias && step.scale == 1 && operand.elements() == operand.shape[channel_axis]) {
      fused.has_bias = true;
      fused.bias = operand.data;
      fused.bias_stride = operand.elements() > 1 ? operand.strides[channel_axis] : 0;
    } else {
      return std::nullopt;
    }
  }
  const bool can_store = result.type == type || (result.type == CUDNN_DATA_FLOAT && fused.is_identity());
  return can_store ? std::optional(fused) : std::nullopt;
}

}  // namespace

EpiloguePlan::EpiloguePlan(const Epilogue& epilogue, const Tensor& result, cudnnDataType_t type, int channel_axis)
    : target(result), epilogue_(epilogue), result_(result) {
  if (const std::optional<FusedEpilogue> whole = fuse(epilogue, result, type, channel_axis)) {
    fused = *whole;
  } else {
    leave_all_to_the_interpreter();
  }
}

void EpiloguePlan::leave_all_to_the_interpreter() {
  is_fused_ = false;
  fused = {};
  target = {CUDNN_DATA_FLOAT, result_.shape};
  const AxisOrder order = memory_order(result_);
  std::int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    target.strides[*axis] = stride;
    stride *= target.shape[*axis];
  }
}

void EpiloguePlan::schedule_interpreter(Schedule& schedule) const {
  const auto count = static_cast<int>(result_.elements());
  schedule.add(tuning::copy(schedule.context.device, (4.0 + size_of(result_.type)) * count), [&] {
    const AxisOrder order = memory_order(result_);
    const Tensor result = reordered(result_, order);
    Epilogue epilogue = epilogue_;
    for (Pointwise& step : epilogue.steps) step.operand = reordered(step.operand, order);
    simt::launch_dependent(epilogue_kernel, simt::divide_up(count, elements_per_thread * epilogue_threads),
                           epilogue_threads, 0, schedule.context.stream, static_cast<const float*>(target.data), count,
                           InnerAxes{result.shape[1], result.shape[2], result.shape[3], result.shape[4]},
                           math::DeviceEpilogue<float>(epilogue, result));
  });
}

}  // namespace tierdnn::tier2::gemm

/// @file
/// The last step of the parameters' gradients. Atomic additions would spare it, but their order varies from run to run.
#include <bit>

#include "tier2_optimized_cuda/layer_norm/gradient.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int column_sums_threads = 512;

// [kernel]
/// A block's x runs along the columns, and its y shares out the parts. The grid's y picks dweight or dbias.
__global__ void __launch_bounds__(column_sums_threads)
    column_sums_kernel(PartialGradients partial, int width, NormParameter dweight, NormParameter dbias) {
  __shared__ float shares[column_sums_threads];
  const bool is_bias = blockIdx.y == 1 || partial.dweight == nullptr;
  const float* parts = is_bias ? partial.dbias : partial.dweight;
  const NormParameter result = is_bias ? dbias : dweight;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  simt::wait_for_previous_kernel();

  constexpr int batch = 12;
  float sum = 0;
  for (int first = threadIdx.y; first < partial.parts && column < width; first += batch * blockDim.y) {
    float loaded[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const std::int64_t part = first + i * blockDim.y;
      loaded[i] = part < partial.parts ? parts[part * width + column] : 0;
    }
#pragma unroll
    for (const float part : loaded) sum += part;
  }
  shares[threadIdx.y * blockDim.x + threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || column >= width) return;

  for (unsigned y = 1; y < blockDim.y; ++y) sum += shares[y * blockDim.x + threadIdx.x];
  const unsigned at = column * result.stride;
  if (result.type == CUDNN_DATA_FLOAT) static_cast<float*>(result.data)[at] = sum;
  if (result.type == CUDNN_DATA_HALF) static_cast<Half*>(result.data)[at] = sum;
  if (result.type == CUDNN_DATA_BFLOAT16) static_cast<BFloat16*>(result.data)[at] = sum;
}
// [kernel]

int gradients_wanted(const NormBackward& p) { return (p.dweight.data ? 1 : 0) + (p.dbias.data ? 1 : 0); }

}  // namespace

ColumnSums::ColumnSums(const NormBackward& p, int parts, simt::Stream stream)
    : p_(p), stream_(stream), memory_(stream, sizeof(float) * gradients_wanted(p) * parts * p.width) {
  auto* first = memory_.data<float>();
  float* second = p.dweight.data ? first + std::int64_t{parts} * p.width : first;
  partial_ = {p.dweight.data ? first : nullptr, p.dbias.data ? second : nullptr, parts};
}

void ColumnSums::finish() const {
  if (gradients_wanted(p_) == 0) return;
  const unsigned shares = std::min(std::bit_ceil<unsigned>(simt::divide_up(partial_.parts, 8)), 16U);
  const dim3 block(column_sums_threads / shares, shares);
  const dim3 grid(simt::divide_up(p_.width, block.x), gradients_wanted(p_));
  simt::launch_dependent(column_sums_kernel, grid, block, 0, stream_, partial_, p_.width, p_.dweight, p_.dbias);
}

}  // namespace tierdnn::tier2

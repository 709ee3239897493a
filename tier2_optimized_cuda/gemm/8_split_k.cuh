/// @file
/// GEMM, rung 8: split-K.
///
/// @par Bottleneck
/// Every rung so far gives a block a tile of C and the whole of K. If C is small and K long, there are far fewer tiles
/// than SMs, and most of the GPU is idle.
/// @par Idea
/// Cut K into *splits*, and give each tile of each split to a block of its own. That needs no new main loop, only a
/// loader that starts further along K and stores floats in a workspace: see DenseGemm::locate in
/// matmul/dense_gemm.cuh. The kernel here then adds the splits up.
/// @par Applies when
/// The workspace holds a C of floats for each split. `Result` says what becomes of their sum:
/// - `entry(i)` finds its i-th entry, which has an `offset` within each split, and `exists` unless it is past the end;
/// - `store(entry, sums)` takes `Width` neighbouring entries, and finishes them with any bias or activation.
/// @par Numerics and ceiling
/// Deterministic, since the splits are added in a fixed order, which atomics would not be. Shorter sums also drift
/// less. Each split writes and reads C once more, so this pays only while C is small.
#pragma once

#include <bit>

#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2::gemm::split_k {

// [kernel]
inline constexpr int threads = 256, batch = 8;

/// What the main loop has left in the workspace.
struct Partials {
  float* data;
  int splits;
  std::int64_t split_stride;
};

/// threadIdx.x picks `Width` neighbouring entries of C. Those are so few that a thread for each might not keep memory
/// busy, so threadIdx.y shares out the splits. A Vector is floats that one instruction moves, and Floats an array.
template <int Width, class Result>
__global__ void __launch_bounds__(threads) split_k_kernel(Partials partials, const __grid_constant__ Result result) {
  __shared__ Vector<float, Width> shares[threads];
  const auto entry = result.entry((blockIdx.x * blockDim.x + threadIdx.x) * Width);
  simt::wait_for_previous_kernel();  // This launch may start before the main loop's kernel has ended.

  Floats<Width> sums{};
  const auto add = [&](Vector<float, Width> vector) {
    const Floats<Width> terms = vector.unpack();
    for (int i = 0; i < Width; ++i) sums[i] += terms[i];
  };
  for (int first = threadIdx.y; entry.exists && first < partials.splits; first += batch * blockDim.y) {
    Vector<float, Width> terms[batch] = {};  // All are asked for before any is added.
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const int split = first + i * blockDim.y;
      if (split >= partials.splits) continue;
      terms[i] = Vector<float, Width>::load(partials.data + split * partials.split_stride + entry.offset);
    }
    for (const Vector<float, Width>& term : terms) add(term);
  }
  shares[threadIdx.y * blockDim.x + threadIdx.x] = Vector<float, Width>::pack(sums);
  __syncthreads();  // Every share is there.
  if (threadIdx.y > 0 || !entry.exists) return;

  for (unsigned row = 1; row < blockDim.y; ++row) add(shares[row * blockDim.x + threadIdx.x]);
  result.store(entry, sums);
}
// [kernel]

/// `entries` is a multiple of `Width`. A thread takes about one batch of splits, whose loads can be in flight at once.
template <int Width, class Result>
void launch(const Partials& partials, const Result& result, std::int64_t entries, simt::Stream stream) {
  const unsigned rows = std::min(std::bit_ceil(simt::divide_up<unsigned>(partials.splits, batch)), 32U);
  const dim3 block(threads / rows, rows);
  simt::launch_dependent(split_k_kernel<Width, Result>, simt::divide_up<unsigned>(entries / Width, block.x), block, 0,
                         stream, partials, result);
}

}  // namespace tierdnn::tier2::gemm::split_k

/// @file
/// The GEMM kernels' cost models. Constants are cycles of one SM, unless they multiply a time.
#include "tier2_optimized_cuda/tuning/gemm.hpp"

#include "tier2_optimized_cuda/tuning/matmul.hpp"

namespace tierdnn::tier2::tuning {
namespace {

/// A family of cuBLAS's kernels.
struct LibraryKernels {
  double tile;     ///< The side of the least.
  double store;    ///< What storing a result costs, in multiply-adds.
  double rate;     ///< Multiply-adds in a cycle.
  double term;     ///< What each term of K adds to a lone block's time.
  double split;    ///< The microseconds beyond which it shares out K instead.
  double traffic;  ///< Multiplies the time of a copy.
  double start;    ///< In microseconds.
};

/// Hopper's own kernels need 16-bit rows that TMA can read. The rest are Ampere's, or Turing's for rows of odd length.
LibraryKernels library_kernels(const LibraryGemm& gemm, int alignment) {
  if (gemm.element_bytes > 2 && !gemm.allow_tf32) return {64, 16, 95, 10, 6, 1, 3.6};
  if (gemm.element_bytes > 2) {
    return {
        alignment > 4 ? 64.0 : 128.0, fitted(53), fitted(380), fitted(7.4), fitted(5.45), fitted(0.93), fitted(4.2)};
  }
  if (alignment == 16) return {32, fitted(90), fitted(1830), fitted(2.43), fitted(4.8), fitted(0.96), fitted(3.45)};
  if (alignment >= 4) return {64, fitted(85), fitted(413), fitted(8.1), fitted(7.8), fitted(1.11), fitted(3.6)};
  return {64, fitted(53), fitted(244), fitted(45), fitted(4.9), fitted(1.44), fitted(2.9)};
}

}  // namespace

double cublas(const Device& device, const LibraryGemm& gemm) {
  const auto& [m, n, k, batch, element_bytes, allow_tf32, rows_are_aligned, shared_operand_bytes] = gemm;
  // Multiply-adds in a cycle of one SM, on whole tiles.
  const double on_tensor_cores = (rows_are_aligned ? fitted(2600) : fitted(700)) / element_bytes;
  const double rate = element_bytes > 2 && !allow_tf32 ? fitted(95) : on_tensor_cores;
  constexpr double tile = 64;
  const double tiles = batch * std::ceil(m / tile) * std::ceil(n / tile);
  const double tile_cycles = tile * tile * (k + fitted(16)) / rate;
  // It splits K for a single product with few tiles, but not for a batch.
  const double arithmetic =
      batch == 1 ? microseconds(tiles * tile_cycles / device.multiprocessors) : waves(device, tiles, tile_cycles);
  const double bytes = batch * ((m + n) * k * element_bytes + m * n * 4);
  return 2 * launch_microseconds +
         std::max(arithmetic, memory(device, shared_operand_bytes > 0 ? shared_operand_bytes : bytes));
}

/// Many of these take a few microseconds, so it matters that a block walks a long K in turn, unless cuBLAS splits it.
double cublas_pointwise(const Device& device, const LibraryGemm& gemm, int alignment) {
  const LibraryKernels kernels = library_kernels(gemm, alignment);
  const auto in_tiles = [&](double size) { return std::ceil(size / kernels.tile) * kernels.tile; };
  const double products = gemm.batch * in_tiles(gemm.m) * in_tiles(gemm.n) * (gemm.k + kernels.store);
  const double walk = microseconds(gemm.k * kernels.term);
  return kernels.start + std::hypot(microseconds(products / kernels.rate / device.multiprocessors),
                                    gemm.batch == 1 ? std::min(walk, kernels.split) : walk,
                                    kernels.traffic * memory(device, gemm.bytes));
}

double cublas_matmul(const Device& device, const LibraryGemm& gemm) {
  const double handicap = device.compute_capability == 90 ? outclassed : 1;
  return handicap * std::max(fitted(0.65) * cublas(device, gemm), copy(device, gemm.bytes));
}

double shared_tiles(const Device& device, double blocks, int k_tiles) {
  return fitted(3.3) + waves(device, blocks, k_tiles * fitted(2400));
}

double double_buffered(const Device& device, Arithmetic arithmetic, double blocks, double k_tiles, double most_k_tiles,
                       double bytes) {
  const double step = arithmetic == Arithmetic::fma    ? fitted(3500)
                      : arithmetic == Arithmetic::dp4a ? fitted(4400)
                                                       : fitted(1250);
  const double store = arithmetic == Arithmetic::mma_sync ? fitted(1800) : fitted(0.7) * step;
  const double busy = waves(device, blocks, k_tiles * step + store);
  // A block that is alone on its SM has nothing to hide its waits behind.
  const double alone = microseconds((most_k_tiles + fitted(2)) * (step + fitted(800)));
  return launch_microseconds + std::max({busy, alone, fitted(1.3) * memory(device, bytes)});
}

// [hopper]
/// A step lasts as long as its multiplications or its loads, in which a row outside the tensor is the slowest kind.
/// Then the accumulators are stored, and only another block can use the tensor cores meanwhile.
double warp_specialized(const Device& device, gemm::TileShape shape, const GemmSize& size) {
  const double area = shape.m * shape.n, tiles = 1.0 * size.tiles(shape) * size.copies;
  const int outside = std::max(shape.m - size.M, 0) + std::max(shape.n - size.N, 0);
  const double step = std::max(area / 32, fitted(2.3) * (shape.m + shape.n) + fitted(2.9) * outside);
  const double store = fitted(1500) + area * size.store_bytes / fitted(32);
  const double tile = size.k_tiles * step + store / shape.blocks_per_sm;
  // Blocks that can share an SM do so, unless they are few.
  const int crowd = tiles > 0.6 * device.multiprocessors ? shape.blocks_per_sm : 1;
  return launch_microseconds + waves(device, tiles / crowd, crowd * tile);
}
// [hopper]

}  // namespace tierdnn::tier2::tuning

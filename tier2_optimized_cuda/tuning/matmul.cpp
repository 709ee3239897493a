/// @file
/// The cost model of matmul's upper rungs. Constants are cycles of one SM, unless they multiply a time.
#include "tier2_optimized_cuda/tuning/matmul.hpp"

namespace tierdnn::tier2::tuning {
namespace {

// [model]
/// A step lasts as long as its products, or as its traffic in shared memory, which moves 128 bytes in a cycle. That is
/// each row that TMA writes, and for every 64 rows of A, those and all of B again.
double cycles_of_step(Tiling tiling) {
  const double m = tiling.m, n = tiling.n;
  if (tiling.consumers == Tiling::fma) return fitted(0.305) * m * n;
  return std::max({m * n / 32, m + n + m / 64 * (64 + n), fitted(260)});
}

double cycles_of_epilogue(Tiling tiling, const MatmulSize& size, bool in_floats) {
  const double per_result = tiling.consumers == Tiling::swapped ? fitted(0.5)
                            : in_floats                         ? fitted(0.16)
                                        : fitted(0.04) * size.result_bytes + fitted(0.03) * size.has_bias +
                                              fitted(0.13) * size.has_gelu + fitted(0.15) * size.has_residual +
                                              fitted(0.17) * !size.stores_vectors;
  const double alone = tiling.consumers == Tiling::ping_pong ? fitted(1.4) : 1;  // One warpgroup does it all.
  return alone * per_result * tiling.m * tiling.n;
}

double matmul_main_loop(const Device& device, Tiling tiling, const MatmulSize& size, int splits) {
  const double tiles = std::ceil(1.0 * size.M / (tiling.m * tiling.cluster)) * tiling.cluster *
                       simt::divide_up(size.N, tiling.n) * size.batches * splits;
  const double rounds = std::ceil(tiles / device.multiprocessors), busy = tiles / rounds / device.multiprocessors;
  // The clock drops when nearly all the tensor cores are at work, and a little more if each block loads for itself.
  const double slowdown = 1 + fitted(0.4) * std::max(busy - 0.7, 0.0) + fitted(0.005) * (tiling.cluster == 1);
  const double products = simt::divide_up(size.k_tiles, splits) * cycles_of_step(tiling) * slowdown;
  const double epilogue = cycles_of_epilogue(tiling, size, splits > 1 || size.needs_floats);

  // Of consumers that take turns, only the last epilogue shows, unless they are longer than the products.
  const double between = tiling.consumers == Tiling::ping_pong ? std::max(epilogue - products, 0.0) / 2 : epilogue;
  const double arithmetic = microseconds(rounds * products + (rounds - 1) * between);
  return fitted(3) + std::max(arithmetic, fitted(0.91) * memory(device, size.bytes)) + microseconds(epilogue);
}
// [model]

}  // namespace

SplitChoice best_splits(const Device& device, Tiling tiling, const MatmulSize& size) {
  const double entries = 1.0 * size.batches * size.M * size.N;
  const auto with = [&](int wanted) -> SplitChoice {
    const int splits = simt::divide_up(size.k_tiles, simt::divide_up(size.k_tiles, wanted));  // None is empty.
    const double main_loop = matmul_main_loop(device, tiling, size, splits);
    return {splits, main_loop,
            main_loop + (splits > 1 || size.needs_floats ? sum_of_splits(device, entries, splits) : 0)};
  };
  SplitChoice best = with(size.fewest_splits);
  const int most = std::min({size.most_splits, size.k_tiles, device.multiprocessors});
  for (int wanted = size.fewest_splits + 1; wanted <= most; wanted += 1 + wanted / 8) {
    if (const SplitChoice next = with(wanted); next.cost < best.cost) best = next;
  }
  return best;
}

double sum_of_splits(const Device& device, double entries, int splits) {
  return fitted(2.2) + fitted(0.8) * memory(device, 4 * entries * splits);
}

int band_height(const Device& device, Tiling tiling) {
  const double side = std::sqrt(device.multiprocessors * tiling.m * tiling.n);
  return static_cast<int>(std::ceil(side / (tiling.m * tiling.cluster) - 0.5));
}

}  // namespace tierdnn::tier2::tuning

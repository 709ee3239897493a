/// @file
/// The cost model of matmul's upper rungs. Constants are cycles of one SM, unless they multiply a time.
#include "tier2_optimized_cuda/tuning/matmul.hpp"

namespace tierdnn::tier2::tuning {
namespace {

// [model]
double matmul_main_loop(const Device& device, Tiling tiling, const MatmulSize& size, int splits) {
  const bool in_floats = splits > 1 || size.needs_floats;
  const double area = tiling.m * tiling.n;
  const double tiles = std::ceil(1.0 * size.M / (tiling.m * tiling.cluster)) * tiling.cluster *
                       simt::divide_up(size.N, tiling.n) * size.batches * splits;
  const double rounds = std::ceil(tiles / device.multiprocessors);

  // A step lasts as long as its products and a little for each row that it loads, or as long as those loads alone.
  const double rows_loaded = tiling.m + 1.0 * tiling.n / tiling.cluster;
  const double arithmetic = tiling.consumers == Tiling::fma ? fitted(0.27) * area : area / 32;
  const double step = std::max(arithmetic + fitted(0.25) * rows_loaded, fitted(2.6) * rows_loaded);
  const double products = simt::divide_up(size.k_tiles, splits) * step;

  const double per_result = in_floats ? fitted(0.09)
                                      : fitted(0.025) * size.result_bytes + fitted(0.1) * size.has_gelu +
                                            fitted(0.1) * size.has_residual + fitted(0.1) * !size.stores_vectors;
  const double epilogue = fitted(300) + area * per_result;
  // A consumer that has the epilogue to itself takes longer over it, but only the last one shows.
  const double alone = fitted(1.6) * epilogue;
  const double cycles = tiling.consumers == Tiling::ping_pong
                            ? rounds * std::max(products, (products + alone) / 2) + alone
                            : rounds * (products + epilogue);
  return launch_microseconds + std::max(microseconds(cycles), fitted(0.95) * memory(device, size.bytes));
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
  return fitted(1.5) + fitted(0.7) * memory(device, 4 * entries * (splits + 1));
}

int band_height(const Device& device, Tiling tiling) {
  const double side = std::sqrt(device.multiprocessors * tiling.m * tiling.n);
  return static_cast<int>(std::ceil(side / (tiling.m * tiling.cluster) - 0.5));
}

}  // namespace tierdnn::tier2::tuning

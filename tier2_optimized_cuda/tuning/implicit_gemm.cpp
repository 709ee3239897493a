/// @file
/// The cost models of convolution's Hopper kernels. Constants are cycles of one SM, unless they multiply a time.
#include "tier2_optimized_cuda/tuning/implicit_gemm.hpp"

#include <map>
#include <mutex>
#include <tuple>
#include <utility>

namespace tierdnn::tier2::tuning {
namespace {

/// Two limits that are close hinder each other, so the time is somewhat more than the larger.
double larger_of(double a, double b) { return std::sqrt(std::hypot(a * a, b * b)); }

/// What loading `m` rows of A and `n` of B takes, beyond the usual.
double extra_cycles(const AwkwardRows& rows, double m, double n) {
  const double a = (rows.a_straddles ? fitted(0.682) : 0) + (rows.deep ? fitted(0.9) : 0) + fitted(1.5) * rows.zeros;
  return m * a + n * (rows.b_straddles ? fitted(1.44) : 0);
}

double store_cycles(gemm::TileShape shape, const ImplicitGemm& gemm, int splits) {
  const double rows = std::min(shape.m, gemm.M), columns = std::min(shape.n, gemm.N);
  if (splits > 1 || gemm.stores == Stores::partial_sums) return fitted(0.179) * rows * columns;
  if (gemm.stores == Stores::scalars) return fitted(0.191) * rows * shape.n;
  const double each_byte = gemm.stores == Stores::rows ? fitted(0.0366) : fitted(0.0468);
  const bool scatters = gemm.planar && gemm.gathers;  // A lane's rows are not neighbours.
  return rows * columns *
         ((scatters ? fitted(0.3) : each_byte * gemm.result_bytes) + (gemm.splits_sectors ? fitted(0.0576) : 0));
}

/// A sector that is written in two halves costs memory far more than a whole one.
double memory_time(const Device& device, const ImplicitGemm& gemm) {
  const bool in_halves = gemm.splits_sectors && gemm.stores == Stores::columns;
  return fitted(1.17) * memory(device, gemm.bytes + (in_halves ? fitted(2.2) * gemm.results * gemm.result_bytes : 0));
}

double any_major(const Device& device, gemm::TileShape shape, const ImplicitGemm& gemm, int splits) {
  const double tiles = std::ceil(1.0 * gemm.M / shape.m) * std::ceil(1.0 * gemm.N / shape.n) * gemm.copies * splits;
  const double fill = tiles / device.multiprocessors, longest = std::ceil(gemm.longest / splits);
  const bool crowds = shape.blocks_per_sm > 1 && fill > 0.5 && longest < steps_worth_spreading;
  const double rounds = std::max(std::ceil(fill), crowds ? 2.0 : 1.0), turns = std::ceil(rounds / shape.blocks_per_sm);
  const double steps = splits > 1 ? longest : std::max(gemm.steps, longest / turns);

  const int outside = std::max(shape.m - gemm.M, 0) + std::max(shape.n - gemm.N, 0);
  const double products = shape.m * shape.n / 32.0 + (gemm.gathers ? fitted(1) * shape.m : 0);
  const double small_boxes = !gemm.planar ? 0 : gemm.rows.a_straddles ? fitted(5.5) : fitted(2.19);
  const double loads = (fitted(1.08) + fitted(1.11) * std::min(fill, 1.0)) * (shape.m + shape.n) +
                       small_boxes * shape.m + fitted(1.5) * outside + extra_cycles(gemm.rows, shape.m, shape.n);
  const double main_loop = steps * larger_of(products, loads), store = fitted(100) + store_cycles(shape, gemm, splits);
  // Of two blocks on an SM, one stores while the other multiplies. But each has fewer stages, and so waits longer.
  const double wait = shape.m + shape.n > 128 ? fitted(560) : fitted(272);
  const double cycles = shape.blocks_per_sm == 1 ? rounds * (main_loop + store)
                                                 : larger_of(rounds * main_loop, turns * (steps * wait + store));
  const double late = shape.blocks_per_sm > 1 && splits > 1 && fill > 1 ? fitted(1350) : 0;  // An SM's second block.
  return fitted(3.39) + larger_of(microseconds(cycles + late), memory_time(device, gemm));
}

double cluster_split_k(const Device& device, gemm::TileShape shape, const ImplicitGemm& gemm, int splits) {
  const double tiles = std::ceil(1.0 * gemm.M / shape.m) * std::ceil(1.0 * gemm.N / shape.n) * gemm.copies;
  // A cluster needs room for all its blocks in one part of the chip, so some SMs go unused.
  const double fill = tiles * splits / device.multiprocessors * (splits > 1 ? fitted(1.18) : 1);
  const double rounds = std::ceil(fill), turns = std::ceil(rounds / shape.blocks_per_sm);
  const double crowd = std::max(rounds, std::min(1 + fitted(0.95) * fill, 2.0));  // Blocks on the busiest SM.

  const int outside = std::max(shape.m - gemm.M, 0) + std::max(shape.n - gemm.N, 0);
  const double loads = fitted(138) + fitted(164) * std::min(fill, 1.0) + fitted(0.77) * outside +
                       (gemm.turns_b ? fitted(70) : 0) + fitted(0.511) * extra_cycles(gemm.rows, shape.m, shape.n);
  const double alone = fitted(191) + (gemm.gathers ? fitted(129) : 0) + (gemm.turns_b ? fitted(292) : 0);
  const double main_loop = std::ceil(gemm.longest / splits) * larger_of(crowd * loads, turns * alone);
  const double ends = turns * (fitted(268) + (splits > 1 ? fitted(1150) * rounds : 0));
  const double cycles = main_loop + ends + crowd * store_cycles(shape, gemm, 1) / splits;
  return fitted(3.37) + larger_of(microseconds(cycles), memory_time(device, gemm));
}

// [choice]
/// Tries each shape with K whole, and with K split so as to fill half a wave of blocks, or one, two or three.
TileChoice search_tiles(const Device& device, std::span<const gemm::TileShape> shapes, const ImplicitGemm& gemm) {
  TileChoice best;
  for (int tile = 0; tile < std::ssize(shapes); ++tile) {
    const double tiles =
        std::ceil(1.0 * gemm.M / shapes[tile].m) * std::ceil(1.0 * gemm.N / shapes[tile].n) * gemm.copies;
    int last = 0;
    for (const double fill : {0.0, 0.5, 1.0, 2.0, 3.0}) {
      const double wanted = gemm.may_split ? std::floor(fill * device.multiprocessors / tiles) : 1;
      const double share = std::ceil(gemm.longest / std::max<double>(wanted, gemm.fewest_splits));
      const auto splits = static_cast<int>(std::ceil(gemm.longest / share));
      if (std::exchange(last, splits) == splits) continue;
      const double main_loop = any_major(device, shapes[tile], gemm, splits);
      const bool sums = splits > 1 || gemm.stores == Stores::partial_sums;
      const double cost = main_loop + (sums ? sum_of_partials(device, gemm.results, splits, gemm.sum_transposes) : 0);
      if (cost < best.cost) best = {tile, splits, main_loop, cost};
    }
  }
  return best;
}
// [choice]

}  // namespace

/// Every call goes through its schedule anew, and the search takes as long as a launch. So its answers are kept.
TileChoice cheapest_tile(const Device& device, std::span<const gemm::TileShape> shapes, const ImplicitGemm& gemm) {
  constexpr std::size_t most_answers = 4096;
  using Question = std::tuple<ImplicitGemm, int, const gemm::TileShape*>;
  static std::mutex mutex;
  static auto& answers = *new std::map<Question, TileChoice>;  // Static destructors may still convolve.

  const std::scoped_lock lock(mutex);
  if (answers.size() > most_answers) answers.clear();
  const auto [answer, is_new] = answers.try_emplace({gemm, device.multiprocessors, shapes.data()});
  if (is_new) answer->second = search_tiles(device, shapes, gemm);
  return answer->second;
}

TileChoice cheapest_cluster(const Device& device, gemm::TileShape shape, const ImplicitGemm& gemm) {
  const int largest_cluster = std::min(8, shape.blocks_per_sm * device.multiprocessors);
  TileChoice best;
  for (int splits = 1; splits <= (gemm.may_split ? largest_cluster : 1); ++splits) {
    const double share = std::ceil(gemm.longest / splits);
    if ((splits - 1) * share >= gemm.longest || share > std::ceil(gemm.longest / gemm.fewest_splits)) continue;
    const double cost = cluster_split_k(device, shape, gemm, splits);
    if (cost < best.cost) best = {0, splits, cost, cost};
  }
  return best;
}

TileChoice cheapest_strip(const Device& device, std::span<const int> widths, const StripGemm& gemm) {
  TileChoice best;
  for (int tile = 0; tile < std::ssize(widths); ++tile) {
    const double width = widths[tile], pixels = width / gemm.taps_across;
    const double rounds = std::ceil(std::ceil(gemm.windows / width) * gemm.tiles_each / device.multiprocessors);
    const double step = larger_of(2 * width, fitted(2.8) * (64 + pixels) + extra_cycles(gemm.rows, pixels, 64));
    const double main_loop = std::max(gemm.steps, gemm.longest / rounds) * step;
    const double each = gemm.stores == Stores::rows      ? fitted(0.238)
                        : gemm.stores == Stores::columns ? fitted(0.53)
                                                         : 3.4;
    const double store = fitted(4280) + width * gemm.filters * each;
    const double cycles = rounds * larger_of(main_loop, (main_loop + store) / 2) + store;  // Two consumers take turns.
    const double cost = fitted(1.9) + larger_of(microseconds(cycles), fitted(1.3) * memory(device, gemm.bytes));
    if (cost < best.cost) best = {tile, 1, cost, cost};
  }
  return best;
}

double tap_reuse_wgrad(const Device& device, double blocks, int steps, double bytes) {
  return fitted(2) + larger_of(waves(device, blocks, steps * fitted(1200)), fitted(1.1) * memory(device, bytes));
}

double repacking(const Device& device, double bytes) { return fitted(3.34) + fitted(1.62) * memory(device, bytes); }

double sum_of_partials(const Device& device, double results, int splits, bool transposes) {
  return fitted(1.79) + memory(device, 4 * results * (fitted(1.19) * splits + (transposes ? fitted(3.18) : 1)));
}

double interleaving(const Device& device, double bytes) { return fitted(4.5) + fitted(0.83) * memory(device, bytes); }

}  // namespace tierdnn::tier2::tuning

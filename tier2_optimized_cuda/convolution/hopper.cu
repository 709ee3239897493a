/// @file
/// Implicit GEMM on Hopper: the copy engine loads the tiles, and wgmma multiplies them where they lie.
///
/// @par Bottleneck
/// The mma_sync rung's threads work out an address for every 16 bytes, and carry every operand through registers.
/// Its tensor cores wait for both.
/// @par Idea
/// One thread asks the copy engine (TMA) for whole tiles; in im2col mode the engine does the padding and the strides.
/// The other warps only issue wgmma, which reads shared memory by itself. The kernel is in hopper/kernel.cuh and its
/// loads are in hopper/jobs.cuh; this file picks the tile.
/// @par Applies when
/// As mma_sync, on a GPU of compute capability 9.0 or the emulator, with windows that the copy engine can describe.
/// @par Numerics and ceiling
/// Deterministic, with float sums. Large layers reach the tensor cores' peak or memory's. Layers with few channels are
/// limited by the L2 cache, from which every cell is fetched once for each tap.
#include <cstdlib>

#include "tier2_optimized_cuda/convolution/hopper/launch.cuh"

namespace tierdnn::tier2 {
namespace {

using hopper::TileShape;

template <class... Arguments>
void launch(cudnnDataType_t type, const Arguments&... arguments) {
  with_small_type(type, [&]<class T>() { hopper::launch<T>(arguments...); });
}

/// A product's size. Its tiles are computed `copies` times over: once for each phase, or each part of the depth.
struct Size {
  bool allows(TileShape shape) const { return group_rows % shape.rows == 0 && group_columns % shape.columns == 0; }
  int tiles(TileShape shape) const {
    return simt::divide_up(rows, shape.rows) * simt::divide_up(columns, shape.columns);
  }

  int rows, columns, copies;
  double steps;                   ///< Through the depth, for one tile.
  int sum_bytes;                  ///< What storing one sum costs.
  int group_rows, group_columns;  ///< No tile may straddle a multiple of these. 0 sets no such limit.
  bool is_scattered = false;      ///< Whether adding up its parts also takes the channels apart.
};

// [cost]
/// A step lasts as long as its multiplications or its loads, in which a line outside the tensor is the slowest kind.
/// Then the tile's sums are stored, and only another block can use the tensor cores meanwhile.
double cost_of(TileShape shape, Size size, const Costs& costs) {
  const double area = shape.rows * shape.columns, tiles = 1.0 * size.tiles(shape) * size.copies;
  const int outside = std::max(shape.rows - size.rows, 0) + std::max(shape.columns - size.columns, 0);
  const double step = std::max(area / 32, 2.3 * (shape.rows + shape.columns) + 2.9 * outside);
  const double tile = size.steps * step + (1500 + area * size.sum_bytes / 32) / shape.blocks_per_multiprocessor;
  // Blocks that can share a multiprocessor do so, unless they are few.
  const int crowd = tiles > 0.6 * costs.multiprocessors ? shape.blocks_per_multiprocessor : 1;
  return Costs::launch + costs.waves(tiles / crowd, crowd * tile);
}
// [cost]

struct Choice {
  int tile = 0, parts = 1;
  double product_cost = 0, cost = std::numeric_limits<double>::infinity();
};

/// `size_in(parts)` is the product with its depth cut into at most that many parts. Each tile shape is tried uncut, and
/// cut so as to fill the GPU. Sums must be added up if there are several parts, or else if `always_adds_up`.
template <class Shapes, class SizeIn>
Choice cheapest(const Shapes& shapes, const SizeIn& size_in, bool may_cut, bool always_adds_up, const Costs& costs) {
  Choice best;
  const Size uncut = size_in(1);
  for (int tile = 0; tile < std::ssize(shapes); ++tile) {
    if (!uncut.allows(shapes[tile])) continue;
    for (const int parts : {1, may_cut ? costs.multiprocessors / uncut.tiles(shapes[tile]) : 1}) {
      const Size size = parts > 1 ? size_in(parts) : uncut;
      const double product = cost_of(shapes[tile], size, costs);
      const double adding =
          Costs::launch + (size.is_scattered ? 5 : 1.8) * costs.memory(4.0 * size.copies * size.rows * size.columns);
      const double cost = product + (parts > 1 || always_adds_up ? adding : 0);
      if (cost < best.cost) best = {tile, parts > 1 ? size.copies : 1, product, cost};
    }
  }
  return best;
}

double with_memory(const Choice& choice, const Task& task, const Costs& costs) {
  return std::max(choice.product_cost, Costs::launch + costs.memory(task.bytes()));
}

void multiply_windows(const Task& task, Steps& steps) {
  const int bytes = size_of(task.type);
  const WindowProduct p(task, steps, bytes == 2);
  const int steps_per_tap = simt::divide_up(p.groups.sources * bytes, 128);
  const int group_columns = task.conv.groups > 1 ? p.result.C / task.conv.groups : 0;
  const auto size_in = [&](int parts) -> Size {
    const int share = simt::divide_up(steps_per_tap, parts);
    return {.rows = p.windows.count,
            .columns = p.to.columns,
            .copies = parts == 1 ? p.windows.phases() : simt::divide_up(steps_per_tap, share),
            .steps = p.taps_per_phase() * share,
            .sum_bytes = parts > 1          ? 4
                         : p.to.has_vectors ? bytes
                                            : 5,
            .group_rows = 0,
            .group_columns = group_columns,
            .is_scattered = p.result.stride_c != 1};
  };
  const Choice choice = cheapest(hopper::window_tiles, size_in, p.windows.phases() == 1, false, costs_of(steps));
  const PartialSums sums(p.result, choice.parts > 1 ? choice.parts : 0, round_up(p.result.C, 4), steps);
  steps.add(with_memory(choice, task, costs_of(steps)),
            [&] { launch(task.type, p, sums, choice.tile, steps.context); });
  if (choice.parts > 1) add_up(sums, p.result, task, steps);
  interleave_phases(p, task, steps);
}

GradientProduct gradient_product(const Task& task, Steps& steps) {
  if (size_of(task.type) == 2) {
    const Image x = channels_last(task.x, steps), dy = channels_last(task.y, steps, true);
    return {task, x, dy, simt::divide_up(dy.pixels(), 64)};
  }
  const Image x = channels_last(task.x.swapped(), steps), dy = channels_last(task.y.swapped(), steps);
  return {task, x, dy, simt::divide_up(task.conv.N, 32) * dy.H * dy.W};
}

void multiply_gradient(const Task& task, Steps& steps) {
  GradientProduct p = gradient_product(task, steps);
  const Image& dw = task.w;
  const int tap_pitch = round_up(dw.C, hopper::block_lines), columns = dw.H * dw.W * tap_pitch;
  // A single part can go straight into dw, if that has the partial sums' layout.
  const bool dw_fits = dw.C == tap_pitch && dw.has_channel_vectors(16) && dw.stride_n == columns &&
                       (columns == dw.C || dw.stride_w == dw.C) && !steps.may_be_misaligned(dw.data) &&
                       !task.conv.flip && task.epilogue.changes_nothing() && dw.element_bytes == size_of(task.type);

  const int group_rows = task.conv.groups > 1 ? task.conv.Kg : 0;
  const auto size_in = [&](int most) -> Size {
    const int parts = p.split(task, most);
    return {p.K, columns, parts, 1.0 * p.steps_per_part, parts == 1 && dw_fits ? dw.element_bytes : 4, group_rows, 0};
  };
  const Choice choice = cheapest(hopper::gradient_tiles, size_in, true, !dw_fits, costs_of(steps));

  const int parts = p.split(task, choice.parts);
  const bool is_final = parts == 1 && dw_fits;
  PartialSums sums(dw, is_final ? 0 : parts, tap_pitch, steps);
  if (is_final) sums.parts = 1, sums.data = static_cast<float*>(dw.data);
  steps.add(with_memory(choice, task, costs_of(steps)),
            [&] { launch(task.type, p, sums, is_final, choice.tile, steps.context); });
  if (!is_final) add_up(sums, task, steps);
}

/// A float gradient wants its depth innermost. With one tap all cells count alike, so if an image's cells are adjacent
/// they can pose as the batch, and NCHW needs no copy.
Task with_cells_as_batch(Task task) {
  Convolution& conv = task.conv;
  const auto is_planar = [](const Image& image) { return image.stride_w == 1 && image.has_even_rows(); };
  if (task.pass != Pass::backward_filter || size_of(task.type) != 4 || !is_pointwise(conv) || !is_planar(task.x) ||
      !is_planar(task.y) || (volume(conv.P) % 4 != 0 && conv.N >= 32)) {
    return task;
  }
  for (Image* image : {&task.x, &task.y}) {
    image->stride_h = image->stride_n * image->N, image->stride_w = image->stride_n, image->stride_n = 1;
    image->N = image->H * image->W, image->H = 1, image->W = conv.N;
  }
  conv.H = conv.P = {1, 1, conv.N}, conv.N = task.x.N;
  return task;
}

Task simplified(const Task& task) { return with_cells_as_batch(without_skipped_cells(task)); }

void convolve(const Task& task, Steps& steps) {
  (task.pass == Pass::backward_filter ? multiply_gradient : multiply_windows)(simplified(task), steps);
  // The emulator stands for an A100, so there this rung runs only when it is asked for by name.
  if (!steps.context.device.is_gpu) steps.cost = std::numeric_limits<double>::infinity();
}

bool copy_engine_can_follow(const Axis& axis, int size) {
  return std::max(std::abs(axis.corner), std::abs(hopper::upper_corner(axis, size))) < 128 && axis.reach < 256 &&
         axis.stride <= 8;
}

Support applies(const Task& given, const Context& context) {
  if (context.device.is_gpu && context.device.compute_capability != 90) return decline("it needs a Hopper GPU");
  for (const Support support : {tensor_cores_allowed(given), can_lower(given)}) {
    if (support.reason_to_decline) return support;
  }
  const Task task = simplified(given);
  const Image& source = task.pass == Pass::backward_data ? task.y : task.x;
  return copy_engine_can_follow(axis_of(task, &Point::h), source.H) &&
                 copy_engine_can_follow(axis_of(task, &Point::w), source.W)
             ? accept
             : decline("the copy engine takes strides up to 8, and padding and filters up to 127");
}

}  // namespace

extern constexpr Method hopper_method{applies, convolve};

Rungs hopper_rungs() {
  return rungs_of<hopper_method>({"hopper", "the copy engine unrolls the windows and wgmma multiplies them", 0, true},
                                 {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2

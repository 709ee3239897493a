#include "tier2_optimized_cuda/common/dispatch.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/matmul/dense_gemm.cuh"
#include "tier2_optimized_cuda/matmul/packing.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tma_gemm.cuh"
#include "tier2_optimized_cuda/matmul/splits.cuh"

namespace tierdnn::tier2::matmul {
namespace {

/// An operand's memory, in which the contiguous axis comes last.
struct StoredOperand {
  Matrices matrices;
  bool is_transposed;
};

/// `given` has K along its rows. TMA needs them to start on 16 bytes, but they may end anywhere.
StoredOperand readable_by_tma(const Matrices& given, bool may_transpose, Schedule& schedule) {
  const bool is_transposed = may_transpose && !given.is_row_major() && given.transposed().is_row_major();
  const Matrices stored = is_transposed ? given.transposed() : given;
  Matrices widened = stored;
  widened.columns = round_up(stored.columns, 16 / stored.element_bytes);
  const bool is_ready =
      stored.is_row_major() && stored.pitch() == widened.pitch() && has_row_vectors(widened, schedule);
  return {is_ready ? stored : with_row_vectors(stored, schedule), is_transposed};
}

CUtensorMap map_of_cells(Matrices matrices, int rows) {
  const int cells = matrices.element_bytes / int{sizeof(Cell)};
  matrices.row_stride = matrices.pitch() * cells;
  matrices.inner_stride *= cells;
  matrices.outer_stride *= cells;
  matrices.columns *= cells;
  matrices.element_bytes = sizeof(Cell);
  return map_of(matrices, CUDNN_DATA_HALF, rows);
}

/// Whether the main loop cannot finish C even with K in one piece.
bool needs_floats(const Matmul& p, int longest_sum) {
  const std::optional<LayerEpilogue> layer = as_layer_epilogue(p);
  return p.K() > longest_sum || !layer || (layer->residual.scale != 0 && !layer->residual.values.has_row_vectors());
}

tuning::MatmulSize size_for_tuning(const Matmul& p, int longest_sum) {
  const LayerEpilogue layer = as_layer_epilogue(p).value_or(LayerEpilogue{});
  Matrices c(p.c);
  c.data = nullptr;  // The query for the workspace has no pointers, and must come to the same splits.
  return {.M = p.M(),
          .N = p.N(),
          .k_tiles = k_tiles_of(p),
          .batches = static_cast<int>(p.batches()),
          .bytes = bytes_of(p),
          .result_bytes = size_of(p.c.type),
          .stores_vectors = c.has_row_vectors(),
          .has_bias = layer.bias.scale != 0,
          .has_gelu = layer.mode == TIERDNN_ACTIVATION_GELU || layer.mode == TIERDNN_ACTIVATION_GELU_TANH,
          .has_residual = layer.residual.scale != 0,
          .needs_floats = needs_floats(p, longest_sum),
          .fewest_splits = simt::divide_up(p.K(), longest_sum),
          .most_splits = std::max(Splits::most(p), 1)};
}

}  // namespace

CUtensorMap map_of(const Matrices& matrices, cudnnDataType_t type, int rows) {
  using Size = std::uint64_t;
  // TMA wants a stride even for an axis of size 1.
  const auto in_bytes = [&](std::int64_t stride) -> Size {
    return (stride > 0 ? stride : matrices.pitch()) * matrices.element_bytes;
  };
  GlobalTensor tensor{{},
                      matrices.data,
                      {Size(matrices.columns), Size(matrices.rows), Size(matrices.inner), Size(matrices.outer)},
                      {in_bytes(matrices.pitch()), in_bytes(matrices.inner_stride), in_bytes(matrices.outer_stride)}};
  with_small_type(type, [&]<class T>() { tensor.element = simt::element_of<T>; });
  return map_boxes(tensor, rows, 1);
}

Support fits_tma_gemm(const Matmul& p, const Context& context, int longest_sum) {
  if (const Support on_hopper = gemm::may_use_wgmma(CUDNN_DEFAULT_MATH, context); on_hopper.reason_to_decline)
    return on_hopper;
  // A coordinate in cells is twice one in floats.
  if (std::max({p.M(), p.N(), p.K()}) > 1 << 29) return decline("a side of a matrix is longer than 2^29");
  if (std::max({tiles_of(p, {8, 64}), pack_blocks(p.a), pack_blocks(p.b)}) > 1 << 29)
    return decline("too many tiles for one grid");
  const bool fits = !needs_floats(p, longest_sum) || simt::divide_up(p.K(), longest_sum) <= Splits::most(p);
  return fits ? accept : decline("its sums would take more than 256 MiB of workspace");
}

Support tma_gemm_applies(const Matmul& p, const Context& context) {
  if (p.a.type == CUDNN_DATA_DOUBLE) return decline("it takes no doubles");
  return first_objection({gemm::may_use_wgmma(p.math, context), fits_tma_gemm(p, context, longest_coarse_sum)});
}

void schedule_tma_gemm(const Matmul& p, std::initializer_list<TmaKernel> kernels, Schedule& schedule) {
  const bool uses_fma = kernels.begin()->tiling.consumers == tuning::Tiling::fma;
  const tuning::MatmulSize size = size_for_tuning(p, uses_fma ? longest_float_sum : longest_coarse_sum);
  const auto choice_for = [&](const TmaKernel& kernel) {
    return tuning::best_splits(schedule.context.device, kernel.tiling, size);
  };
  const TmaKernel& kernel = *std::ranges::min_element(kernels, {}, [&](const auto& k) { return choice_for(k).cost; });
  const tuning::SplitChoice choice = choice_for(kernel);
  const tuning::Tiling tiling = kernel.tiling;

  // wgmma transposes only 16-bit numbers, and `few_rows` has too few rows of A for a block of 64 x 64.
  const bool may_transpose = size_of(p.a.type) == 2;
  const StoredOperand a = readable_by_tma(p.a, may_transpose && tiling.consumers != tuning::Tiling::swapped, schedule);
  const StoredOperand b = readable_by_tma(Matrices(p.b).transposed(), may_transpose, schedule);
  std::optional<Splits> splits;
  if (choice.splits > 1 || size.needs_floats) splits.emplace(p, choice.splits, schedule);

  // A tile of `rows` rows is loaded in `shares`, one by each block of a cluster.
  const auto operand_of = [&](const StoredOperand& stored, int rows, int shares) -> TmaOperand {
    const auto& [matrices, is_transposed] = stored;
    const int box_rows = (is_transposed ? 64 : rows) / shares;
    return {uses_fma ? map_of_cells(matrices, box_rows) : map_of(matrices, p.a.type, box_rows), is_transposed,
            matrices.outer - 1, matrices.inner - 1};
  };
  schedule.add(choice.main_loop_cost, [&] {
    Tensor target = splits ? splits->first : p.c;
    target.shape.dims[0] *= choice.splits;
    const Matrices c(target);
    const LayerEpilogue epilogue = splits ? LayerEpilogue{} : as_layer_epilogue(p).value();
    const int rows = simt::divide_up(p.M(), tiling.m * tiling.cluster), columns = simt::divide_up(p.N(), tiling.n);
    kernel.launch({.a = operand_of(a, tiling.m, 1),
                   .b = operand_of(b, tiling.n, tiling.cluster),
                   .c_map = c.has_row_vectors() ? map_of_cells(c, 16) : CUtensorMap{},
                   .c = c,
                   .c_has_vectors = c.has_row_vectors(),
                   .epilogue = epilogue,
                   .is_plain = c.has_row_vectors() && target.type == p.a.type && epilogue.is_identity(),
                   .tiling = tiling,
                   .tiles = choice.splits * size.batches * rows * columns,
                   .k_tiles = simt::divide_up(size.k_tiles, choice.splits),
                   .last_m0 = std::max(round_up(p.M(), std::min(tiling.m, 16)) - tiling.m, 0),
                   .order = {rows, columns, tuning::band_height(schedule.context.device, tiling)},
                   .by_inner = p.c.shape[1],
                   .by_outer = p.c.shape[0]},
                  p.a.type, schedule.context);
  });
  if (splits) splits->schedule_sum(p, schedule);
  gemm::keep_wgmma_for_hopper(schedule);
}

}  // namespace tierdnn::tier2::matmul

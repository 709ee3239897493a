#include "tier2_optimized_cuda/tuning/recurrent.hpp"

#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::tuning {
namespace {

using namespace recurrent;

template <class Tiling>
void keep_faster(std::optional<Fastest<Tiling>>& best, const Tiling& tiling, double microseconds) {
  if (!best || microseconds < best->microseconds) best = {tiling, microseconds};
}

/// Of all the matrices that one step of one layer reads.
double weight_megabytes(const Recurrent& net) {
  return 1e-6 * (net.gates() + net.projects()) * net.H * net.P * net.directions * size_of(net.type);
}

double million_cells(const RnnShape& shape) { return 1e-6 * shape.N * shape.net.H * shape.net.directions; }

/// What each layer pays to make a transposed or aligned copy of its weights.
double weight_copy_microseconds(const Recurrent& net) { return 3.5 + 1.2 * weight_megabytes(net); }

/// A cluster lies within one GPC, so large ones leave some SMs of each unused.
int sms_for_clusters(int blocks, const Device& device) {
  return blocks > 2 ? simt::divide_up(device.multiprocessors * 10, 11) : device.multiprocessors;
}

// [step]
/// One persistent step of the directions that share a launch. The least is set by a tiny network, and the rates by
/// growing `batch=` and `hidden=` in turn.
double persistent_step_microseconds(const PersistentTiling& tiling, int N) {
  constexpr double least = 0.64, trip_to_l2 = 0.29, per_chunk_of_a_tile = 0.01, per_gate_warp = 0.054,
                   per_slice = 0.017;
  constexpr double l2_bytes_per_microsecond = 104e3, shared_bytes_per_microsecond = 280e3;  // For one SM.

  const double vector_bytes = 1.0 * std::min(tiling.sequences, N) * tiling.chunks * chunk_bytes;
  const double shared_bytes = 1.0 * tiling.sequence_tiles() * tiling.matrix_bytes() + 2.3 * tiling.sums_bytes();
  const int chunks_per_warp = simt::divide_up(tiling.chunks, tiling.k_slices);
  const int at_once = chunks_in_flight * (N <= few_sequences && tiling.tiles() <= most_tiles_for_few ? 2 : 1);
  const double from_l2 =
      trip_to_l2 * simt::divide_up(chunks_per_warp, at_once) + vector_bytes / l2_bytes_per_microsecond;
  const double arithmetic = per_chunk_of_a_tile * chunks_per_warp * tiling.tiles() +
                            per_gate_warp * tiling.gate_warps() + per_slice * tiling.k_slices;
  return least + from_l2 + shared_bytes / shared_bytes_per_microsecond + arithmetic;
}
// [step]

double persistent_microseconds(const PersistentTiling& tiling, const RnnShape& shape) {
  const double start = 6.5 + tiling.matrix_bytes() / 24e3;
  const double launch = start + persistent_step_microseconds(tiling, shape.N) * shape.steps;
  const double transposing = shape.backward ? weight_copy_microseconds(shape.net) : 0;
  return (transposing + launch * shape.net.directions / tiling.directions) * shape.net.layers;
}

double wgmma_step_microseconds(const StepTiling& tiling, const RnnShape& shape, const Device& device) {
  constexpr double least = 3.2, for_a_cluster = 0.8, per_cell = 0.4, per_remote_row = 0.05;
  constexpr double sm_bytes_per_microsecond = 150e3, l2_bytes_per_microsecond = 18e6;

  const double blocks = 1.0 * tiling.unit_tiles * tiling.sequence_tiles * shape.net.directions * tiling.splits;
  const double bytes = 1.0 * simt::divide_up(tiling.k_tiles, tiling.splits) * tiling.stage_bytes();
  const int cells = simt::divide_up(tiling.units() * std::min(tiling.sequences, shape.N), tiling.splits * step_threads);
  const int remote_rows = tiling.splits > 1 ? simt::divide_up(cells, 4) * tiling.splits * tiling.rows_per_unit : 0;
  const double block = bytes / sm_bytes_per_microsecond + per_cell * cells + per_remote_row * remote_rows;
  return least + (tiling.splits > 1 ? for_a_cluster : 0) + blocks * bytes / l2_bytes_per_microsecond +
         std::ceil(blocks / sms_for_clusters(tiling.splits, device)) * block;
}

/// A product with `units` units of `rows_per_unit` rows each, which are `depth` numbers long.
Fastest<StepTiling> step_tiling(const RnnShape& shape, int units, int rows_per_unit, int depth, const Device& device) {
  // An emulated cluster has at most 1024 threads.
  const int k_tiles = simt::divide_up(depth, k_tile_bytes / size_of(shape.net.type));
  const int most_splits = std::min(k_tiles, device.is_gpu ? 8 : 1024 / step_threads);
  std::optional<Fastest<StepTiling>> best;
  for (int sequences = 16; sequences <= 128 && (sequences == 16 || sequences / 2 < shape.N); sequences *= 2) {
    for (int splits = 1; splits <= most_splits; ++splits) {
      StepTiling tiling{rows_per_unit, sequences, splits, 0, 0, simt::divide_up(shape.N, sequences), k_tiles};
      tiling.unit_tiles = simt::divide_up(units, tiling.units());
      // Half of an SM's shared memory, so that the next step's block fits beside this one.
      const int room = device.shared_bytes_per_block / 2 - 1024;
      tiling.stages = std::clamp(room / tiling.stage_bytes(), 2, int{most_stages});
      keep_faster(best, tiling, wgmma_step_microseconds(tiling, shape, device));
    }
  }
  return *best;
}

/// Registers limit how many blocks share an SM. Those that do hide each other's latency, but not each other's work.
double cluster_microseconds(const ClusterTiling& tiling, const RnnShape& shape, const Device& device) {
  const double clusters = 1.0 * simt::divide_up(shape.N, cluster_sequences) * shape.net.directions;
  const int sms = sms_for_clusters(tiling.blocks, device);
  const double at_once = std::max(sms * (most_cluster_warps / tiling.warps()) / tiling.blocks, 1);
  const double sharing = std::ceil(std::min(clusters, at_once) * tiling.blocks / sms);

  const int products = tiling.tiles * tiling.k_slices * tiling.chunks;
  const int chunks_per_warp = tiling.chunks * simt::divide_up(tiling.tiles * tiling.k_slices, tiling.product_warps);
  const double latency =
      (shape.backward ? 1.15 : 0.75) + 0.025 * chunks_per_warp + 0.03 * (tiling.k_slices - 1) + 0.005 * tiling.blocks;
  const double work = 0.0013 * products + 0.01 * tiling.gate_warps();
  const double wave = 2 + 0.02 * products * sharing + (latency + work * sharing) * shape.steps;
  return ((shape.backward ? 2 + weight_copy_microseconds(shape.net) : 0) + std::ceil(clusters / at_once) * wave) *
         shape.net.layers;
}

/// The same holds here. Every warp reads its own part of the matrix from shared memory, and all the vectors.
double one_block_microseconds(const BlockTiling& tiling, const RnnShape& shape, const Device& device) {
  const double blocks = 1.0 * simt::divide_up(shape.N, block_sequences) * shape.net.directions;
  const double per_sm = std::ceil(blocks / device.multiprocessors);
  const int resident = std::min(most_warps / tiling.warps, blocks_that_fit(device, tiling.shared_bytes()));
  const double latency = 0.8 + 0.01 * tiling.chunks;
  const double work = 0.04 * tiling.warps + (tiling.matrix_bytes() + tiling.warps * tiling.vector_bytes()) / 220e3;
  const double steps =
      (shape.backward ? 1.35 : 1.1) * (std::ceil(per_sm / resident) * latency + per_sm * work) * shape.steps;
  const double start = 3 + per_sm * tiling.matrix_bytes() / 30e3;
  return ((shape.backward ? 2 + weight_copy_microseconds(shape.net) : 0) + start + steps) * shape.net.layers;
}

}  // namespace

/// The least is a call of cuBLAS and a launch, on a tiny network. The rates are cuBLAS's on a step of a large one,
/// which is far slower if R's rows are not aligned.
double input_gemm_microseconds(const RnnShape& shape) {
  const Recurrent& net = shape.net;
  const bool on_tensor_cores = size_of(net.type) == 2 || (net.type == CUDNN_DATA_FLOAT && net.math != CUDNN_FMA_MATH);
  const double least = (4.8 + (size_of(net.type) > 2 ? 2 : 0) + (shape.backward ? 0.8 : 0)) * (net.projects() ? 2 : 1);
  const double rows = std::max(shape.N, 64), misaligned = net.P * size_of(net.type) % 16 != 0 ? 0.009 * rows : 0;
  const double per_megabyte = 0.21 + misaligned + (on_tensor_cores ? 0.00124 * shape.N : rows / 18 / size_of(net.type));
  return (least + per_megabyte * weight_megabytes(net) + 22 * million_cells(shape)) * shape.steps * net.layers;
}

/// A warp walks along its rows, and a row that is shorter than a warp costs as much as one that fills it.
double fused_gates_microseconds(const RnnShape& shape) {
  const Recurrent& net = shape.net;
  const double walk = 0.0011 * net.H * (shape.backward ? net.gates() : 4);
  const double million_products =
      1e-6 * std::max(shape.N, 4) * net.gates() * net.H * std::max(net.H, simt::warp_size) * net.directions;
  const double step =
      3 + walk + (net.type == CUDNN_DATA_DOUBLE ? 0.25 : 0.123) * million_products + 134 * million_cells(shape);
  const double transposing = shape.backward ? 6 * net.directions + 2.9 * weight_megabytes(net) : 0;
  return (transposing + step * shape.steps) * net.layers;
}

StepTilings step_tilings(const RnnShape& shape, const Device& device) {
  const Recurrent& net = shape.net;
  // Going forward a unit has a row of R for each gate. Going back it has one column.
  const auto R = shape.backward ? step_tiling(shape, net.P, 1, net.gates() * round_up(net.H, 8), device)
                                : step_tiling(shape, net.H, net.gates() == 1 ? 1 : 4, net.P, device);
  Fastest<StepTiling> projection{};
  if (net.projects())
    projection = step_tiling(shape, shape.backward ? net.H : net.P, 1, shape.backward ? net.P : net.H, device);
  const double start = 5 + (shape.backward || net.P % 8 != 0 ? weight_copy_microseconds(net) : 0);
  const double step = 1.2 * (R.microseconds + projection.microseconds);  // Set by the harvested layers.
  return {R.tiling, projection.tiling, (start + step * shape.steps) * net.layers};
}

std::optional<Fastest<PersistentTiling>> persistent_tiling(const RnnShape& shape, const Device& device) {
  const Recurrent& net = shape.net;
  // The emulator poses as a small GPU, so that small tests reach the large tilings.
  const int most_blocks = device.is_gpu ? device.multiprocessors : 8;
  const int max_tiles = shape.backward ? max_backward_tiles : max_forward_tiles;
  const int rows_per_unit = shape.backward ? 1 : net.gates();
  const int depth = shape.backward ? net.gates() * net.H : net.H;
  const int chunks = simt::divide_up(depth, chunk_bytes / size_of(net.type));

  std::optional<Fastest<PersistentTiling>> best;
  const auto consider = [&](const PersistentTiling& tiling) {
    const double blocks = 1.0 * tiling.unit_blocks(net.H) * tiling.sequence_blocks(shape.N) * tiling.directions;
    if (blocks > most_blocks || tiling.shared_bytes() > device.shared_bytes_per_block) return;
    if (std::max(tiling.product_warps(), tiling.gate_warps()) > most_warps || tiling.tiles() > max_tiles) return;
    keep_faster(best, tiling, persistent_microseconds(tiling, shape));
  };
  for (int directions = 1; directions <= net.directions; ++directions) {
    for (int units = 8; units <= 32; units *= 2) {
      for (int sequences = 16; sequences <= 128; sequences *= 2) {
        for (int k_slices = 1; k_slices <= std::min(chunks, 16); k_slices *= 2) {
          consider({units, sequences, k_slices, directions, rows_per_unit, chunks});
        }
      }
    }
  }
  return best;
}

std::optional<Fastest<ClusterTiling>> cluster_tiling(const RnnShape& shape, const Device& device) {
  const int H = shape.net.H, gates = shape.net.gates(), per_chunk = chunk_bytes / size_of(shape.net.type);
  std::optional<Fastest<ClusterTiling>> best;
  const auto consider = [&](const ClusterTiling& tiling) {
    if (!device.is_gpu && tiling.blocks * tiling.warps() * simt::warp_size > 1024) return;
    keep_faster(best, tiling, cluster_microseconds(tiling, shape, device));
  };
  // Hopper has at most eight GPCs, and a cluster must fit in one of them.
  const int most_blocks =
      device.multiprocessors >= 8 * most_cluster_blocks ? most_cluster_blocks : portable_cluster_blocks;
  for (int units = 8; units * cluster_sequences <= most_cluster_warps * simt::warp_size; units += 8) {
    const int blocks = std::max(simt::divide_up(H, units), 2);  // `st.async` needs a real cluster.
    if (blocks > most_blocks) continue;
    // Going forward the block's product has its own gates as rows, and all units as depth. Going back they change
    // places.
    const int rows = shape.backward ? blocks * units : gates * units,
              depth = shape.backward ? gates * units : blocks * units;
    const int tiles = simt::divide_up(rows, 16);
    // Forward, two warps may share a tile's depth. Backward, two tiles may share a warp.
    for (int parts = 1; parts <= most_k_slices; ++parts) {
      const int k_slices = shape.backward ? 1 : parts,
                warps = shape.backward ? simt::divide_up(tiles, parts) : tiles * parts;
      const int chunks = round_up(simt::divide_up(depth, k_slices * per_chunk), 2);
      if (warps <= most_cluster_warps && chunks <= chunks_in_registers / (shape.backward ? 2 : 1))
        consider({blocks, units, tiles, k_slices, chunks, warps});
    }
  }
  return best;
}

std::optional<Fastest<BlockTiling>> block_tiling(const RnnShape& shape, const Device& device) {
  const Recurrent& net = shape.net;
  if (net.H > most_warps * warp_units) return std::nullopt;
  const int depth = shape.backward ? net.gates() * net.H : net.H;
  const BlockTiling tiling{net.H / warp_units, shape.backward ? 1 : net.gates(),
                           simt::divide_up(depth * size_of(net.type), chunk_bytes)};
  if (tiling.shared_bytes() > device.shared_bytes_per_block) return std::nullopt;
  return {{tiling, one_block_microseconds(tiling, shape, device)}};
}

}  // namespace tierdnn::tier2::tuning

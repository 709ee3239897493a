#include "tier2_optimized_cuda/tuning/recurrent.hpp"

#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::tuning {
namespace {

using recurrent::PersistentTiling;

// [step]
/// One persistent step of one direction. The least is set by a tiny network, and the rates by growing `batch=` and
/// `hidden=` in turn.
double persistent_step_microseconds(const PersistentTiling& tiling, int N) {
  constexpr double least = 0.7, trip_to_l2 = 0.3, per_chunk_of_a_tile = 0.02, per_gate_warp = 0.02;
  constexpr double l2_bytes_per_microsecond = 60e3, shared_bytes_per_microsecond = 220e3;  // For one SM.

  const double vector_bytes = 1.0 * std::min(tiling.sequences, N) * tiling.chunks * recurrent::chunk_bytes;
  const double shared_bytes = 1.0 * tiling.sequence_tiles() * tiling.matrix_bytes() + 2.0 * tiling.sums_bytes();
  const int chunks_per_warp = simt::divide_up(tiling.chunks, tiling.k_slices);
  const double from_l2 = trip_to_l2 * simt::divide_up(chunks_per_warp, recurrent::chunks_in_flight) +
                         vector_bytes / l2_bytes_per_microsecond;
  const double arithmetic =
      per_chunk_of_a_tile * chunks_per_warp * tiling.tiles() + per_gate_warp * tiling.gate_warps();
  return (least + from_l2 + shared_bytes / shared_bytes_per_microsecond + arithmetic) / tiling.directions;
}
// [step]

}  // namespace

/// The least is a call of cuBLAS and a launch, on a tiny network. The rates are cuBLAS's on a step of a large one.
double input_gemm_microseconds(const Recurrent& net, const Sequences& batch) {
  constexpr double least = 10;
  const bool tf32 = net.type == CUDNN_DATA_FLOAT && net.math != CUDNN_FMA_MATH;
  const double multiply_adds_per_microsecond = size_of(net.type) == 2 ? 200e6 : tf32 ? 80e6 : 18e6;
  const double multiply_adds = 1.0 * batch.N * net.gates() * net.H * net.P;
  return (least + multiply_adds / multiply_adds_per_microsecond) * batch.steps * net.pseudo_layers();
}

/// Both directions share a launch, and the kernel's own latency is as long again. A row that is shorter than a warp
/// costs as much as one that fills it.
double fused_gates_microseconds(const Recurrent& net, const Sequences& batch) {
  constexpr double least = 2 * launch_microseconds, multiply_adds_per_microsecond = 2.5e6;
  const double multiply_adds = 1.0 * batch.N * net.gates() * net.H * std::max(net.H, simt::warp_size);
  return (least / net.directions + multiply_adds / multiply_adds_per_microsecond) * batch.steps * net.pseudo_layers();
}

double persistent_microseconds(const Recurrent& net, const Sequences& batch, const PersistentTiling& tiling) {
  return persistent_step_microseconds(tiling, batch.N) * batch.steps * net.pseudo_layers();
}

std::optional<PersistentTiling> persistent_tiling(const Recurrent& net, int N, bool backward,
                                                  const simt::DeviceProperties& device) {
  // The emulator poses as a small GPU, so that small tests reach the large tilings.
  const int most_blocks = device.is_gpu ? device.multiprocessors : 8;
  const int max_tiles = backward ? recurrent::max_backward_tiles : recurrent::max_forward_tiles;
  // Going forward a unit has a row of R for each gate. Going back it has one column.
  const int rows_per_unit = backward ? 1 : net.gates();
  const int depth = backward ? net.gates() * net.H : net.H;
  const int chunks = simt::divide_up(depth, recurrent::chunk_bytes / size_of(net.type));

  std::optional<PersistentTiling> best;
  const auto consider = [&](const PersistentTiling& tiling) {
    const double blocks = 1.0 * tiling.unit_blocks(net.H) * tiling.sequence_blocks(N) * tiling.directions;
    if (blocks > most_blocks || tiling.shared_bytes() > device.shared_bytes_per_block) return;
    if (std::max(tiling.product_warps(), tiling.gate_warps()) > recurrent::most_warps || tiling.tiles() > max_tiles)
      return;
    if (!best || persistent_step_microseconds(tiling, N) < persistent_step_microseconds(*best, N)) best = tiling;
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

}  // namespace tierdnn::tier2::tuning

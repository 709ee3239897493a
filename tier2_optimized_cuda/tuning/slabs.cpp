#include "tier2_optimized_cuda/tuning/slabs.hpp"

#include "api/contract/schedule.hpp"
#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::tuning {
namespace {

using simt::divide_up;

/// The threads that an SM has registers for, by the kernel's launch bounds.
int resident_threads(const SlabPlan& plan) { return most_slab_threads * (plan.column_major ? 1 : 2); }

/// Set by `batch_norm` and `softmax`, over a range of sizes and of every choice below.
double estimate(const SlabPlan& plan, const Device& device) {
  const bool in_cluster = plan.sharing == SlabSharing::cluster;
  const int peers = plan.blocks_per_slab, inputs = plan.work.inputs, state_bytes = plan.work.state_bytes;
  const int rows_per_thread = plan.column_major ? plan.width : 1, slab_rows = plan.across * rows_per_thread;

  // A cluster's SMs must be neighbours, so large clusters leave some over.
  const int sms = device.multiprocessors - (in_cluster && peers > 2 ? device.multiprocessors / 11 : 0);
  const int resident =
      in_cluster ? std::min(blocks_that_fit(device, plan.shared_bytes), resident_threads(plan) / plan.threads) : 1;
  const int waves = divide_up(plan.slabs, std::max(sms * resident / peers, 1));
  double blocks_each = in_cluster ? divide_up(plan.blocks, sms) : waves;
  if (blocks_each < resident) blocks_each += fitted(0.3);  // A dependent launch fills some SMs and leaves others.
  const double threads_each = blocks_each * plan.threads / most_slab_threads;

  // [model]
  // What does not fit is read again, and memory is slower for a narrow strip, or for blocks with nothing to overlap.
  const double read_again = 1 - 1.0 * plan.ring / plan.steps, passes = inputs + 1 + fitted(0.81) * inputs * read_again;
  double bytes = 16.0 * passes * plan.rows / rows_per_thread * (plan.vectors + 1.0 * plan.edges / plan.width);
  if (plan.column_major && plan.slabs > 1) {
    const bool straddles_lines = plan.stride % (8 * plan.width) != 0;
    bytes *= 1 + fitted(2.7) / (plan.across * plan.across) +
             (straddles_lines ? fitted(0.35) * (read_again + (waves > 1)) : 0);
  }
  if (!plan.column_major && resident == 1 && waves > 1 && peers > 2) bytes *= fitted(1.12);

  // The two passes take the longest of three times, and somewhat more if those are close.
  const double moving = fitted(0.83) * memory(device, bytes);
  const double waiting =
      waves * (fitted(0.19) * plan.steps + fitted(1.4) * divide_up(plan.edges, peers * plan.threads));
  const double issuing = threads_each * plan.steps * plan.width * fitted(0.049);

  // Nothing moves while threads combine their states, and then blocks.
  const double threads = threads_each * (fitted(0.0066) * rows_per_thread * state_bytes + fitted(0.047) * slab_rows);
  const double barriers = fitted(1.1) + (peers > 1 ? fitted(0.63) : 0) + (in_cluster ? 0 : fitted(1.8));
  const double crowding = in_cluster && plan.column_major ? fitted(0.15) * peers : 0;
  const double blocks = waves * (barriers + crowding + fitted(3.6e-5) * peers * slab_rows * state_bytes);
  return launch_microseconds + std::sqrt(moving * moving + waiting * waiting + issuing * issuing) + threads + blocks;
  // [model]
}

/// Calls `holds_all(choice)` with more and more shared memory for a slab, until that returns true.
void try_clusters(const SlabPlan& matrix, int across, int threads, const Device& device, const auto& holds_all) {
  const int most_peers = device.compiled_for < 90 ? 1 : 8;
  for (int peers = 1; peers <= most_peers && across <= 8; peers *= 2) {
    int blocks_per_sm = resident_threads(matrix) / threads;
    while (blocks_per_sm > 0 && !holds_all({across, threads, peers, INT32_MAX, blocks_per_sm})) blocks_per_sm /= 2;
  }
}

/// The same for a cooperative launch, with more and more rounds.
void try_rounds(const SlabPlan& matrix, int across, int threads, const Device& device, const auto& holds_all) {
  const int slabs = divide_up(matrix.rows, matrix.column_major ? across * matrix.width : 1);
  for (int rounds = divide_up(slabs, device.multiprocessors);; rounds *= 2) {
    const int at_once = divide_up(slabs, rounds);
    if (holds_all({across, threads, device.multiprocessors / at_once, at_once, 1}) || at_once == 1) break;
  }
}

}  // namespace

SlabPlan choose_slabs(const SlabPlan& matrix, const Device& device) {
  const bool in_cluster = matrix.sharing == SlabSharing::cluster;
  SlabPlan best = matrix;

  // The emulator runs few threads at once. It has no estimate, so it runs these rungs only when they are asked for.
  if (!device.is_gpu) {
    best.follow(
        {matrix.column_major ? 4 : 1, in_cluster ? 128 : 256, 2, in_cluster ? INT32_MAX : 1, in_cluster ? 2 : 1},
        device);
    best.microseconds = Schedule::no_estimate;
    return best;
  }

  best.support = decline("no slab suits shared memory and a float sum");
  const auto holds_all = [&](const SlabChoice& choice) {
    SlabPlan plan = matrix;
    plan.follow(choice, device);
    if (plan.support.reason_to_decline) return false;
    plan.microseconds = estimate(plan, device);
    if (best.support.reason_to_decline || plan.microseconds < best.microseconds) best = plan;
    return plan.ring == plan.steps;
  };

  // A column-major slab is at least a sector wide, and a warp reads whole lines of it.
  const int narrowest = matrix.column_major ? 2 : 1;
  const int widest = matrix.column_major ? std::clamp(2 * matrix.rows / matrix.width - 1, 2, simt::warp_size) : 1;
  for (int across = narrowest; across <= widest; across *= 2) {
    for (int threads = matrix.column_major ? 256 : 128; threads <= most_slab_threads; threads *= 2) {
      in_cluster ? try_clusters(matrix, across, threads, device, holds_all)
                 : try_rounds(matrix, across, threads, device, holds_all);
    }
  }
  return best;
}

}  // namespace tierdnn::tier2::tuning

#include "tier2_optimized_cuda/common/team_plan.hpp"

#include <algorithm>
#include <bit>

#include "tier2_optimized_cuda/common/long_sums.hpp"

namespace tierdnn::tier2 {
namespace {

using simt::divide_up;

constexpr int small_block = 128, line_bytes = 128;
constexpr int reserved_bytes = 1024;   // Of shared memory, which CUDA takes for itself in each block.
constexpr int cached_bytes = 4 << 20;  // Of partial states, which should stay in the L2 cache.

int power_of_two_from(int least) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(least))); }

int vector_width(const TeamWork& work, Axes inner, const Axes& outer) {
  const int width = 16 / size_of(work.tensors[0].type);
  inner.insert(inner.end(), outer.begin(), outer.end());
  for (int k = 0; k < work.inputs + work.outputs; ++k) {
    if (!holds_vectors(work.tensors[k], k, inner, width)) return 1;
  }
  return width;
}

/// A problem's size in vectors.
struct Vectors {
  int groups, terms, bytes;
};

// [size]
/// A larger team has more to merge, and large blocks overlap less. So it fills a small block if each thread still has
/// a short share. It grows past that only to keep its group on chip, or while the device has threads to spare.
int team_size(const TeamWork& work, const Vectors& vectors, int abreast, int resident,
              const simt::DeviceProperties& device) {
  const auto for_share = [&](int share) {
    return power_of_two_from(std::min(divide_up(vectors.terms, share), resident / abreast));
  };
  const bool rewrites = work.outputs > 0, columns = abreast > 1;
  const int short_share = (rewrites ? 8 : columns ? 32 : 4) / work.summed_inputs;
  const int scalar_share = vectors.terms < 128 ? 8 : 16;  // A team of one or two would waste most of each sector.
  int team = std::min(for_share(vectors.bytes < 16 ? scalar_share : short_share), small_block / abreast);
  if (!work.sums_up()) return team;

  const int bytes_on_chip = columns ? 128 : 256;
  if (rewrites) team = std::max(team, for_share(bytes_on_chip / vectors.bytes / work.summed_inputs));
  const std::int64_t device_threads = std::int64_t{resident} * device.multiprocessors;
  while (team < for_share(2) && std::int64_t{vectors.groups} * team * 2 <= device_threads) team *= 2;
  return team;
}
// [size]

double estimate(const TeamWork& work, const TeamPlan& plan, const simt::DeviceProperties& device) {
  const double reread = work.outputs > 0 ? 1 - 1.0 * plan.kept / plan.steps : 0;
  const double passes = work.inputs + work.summed_inputs * reread + work.outputs;
  const double bytes = passes * plan.groups * plan.terms * size_of(work.tensors[0].type);
  const double second_launch = plan.slices > 1 ? 3 : 0;
  return streaming_microseconds(bytes, 1.0 * plan.tiles * plan.slices, device) + second_launch;
}

}  // namespace

/// The figures are an H100's, where two thirds of the multiprocessors can keep memory busy.
double streaming_microseconds(double bytes, double blocks, const simt::DeviceProperties& device) {
  return 3 + bytes / (23e3 * std::min<double>(device.multiprocessors, 1.5 * blocks));
}

TeamPlan::TeamPlan(const TeamWork& work, Strategy strategy, const simt::DeviceProperties& device)
    : group_axes(merged_axes(work.tensors, ~work.term_axes)), term_axes(merged_axes(work.tensors, work.term_axes)) {
  groups = count_of(group_axes);
  terms = count_of(term_axes);
  columns = terms == 1 || (groups > 1 && group_axes[0].strides[0] < term_axes[0].strides[0]);
  width = columns ? vector_width(work, group_axes, term_axes) : vector_width(work, term_axes, group_axes);

  const int lanes = columns ? width : 1, resident = resident_threads(lanes, work.outputs);
  const Vectors vectors{groups / lanes, terms / (width / lanes), width * size_of(work.tensors[0].type)};

  // Teams of columns sit side by side, so that together they read whole cache lines. Two lines are better for
  // memory, but leave each block of a split twice the states to merge.
  const int lines = strategy == Strategy::split ? 1 : 2;
  const int to_a_line = std::min(lines * line_bytes / vectors.bytes, simt::warp_size);
  const int abreast = columns ? power_of_two_from(std::min(to_a_line, vectors.groups)) : 1;
  // Each of a block's groups needs a thread to finish it.
  team = std::max(team_size(work, vectors, abreast, resident, device), lanes);
  teams = std::clamp(small_block / team, abreast, columns ? simt::warp_size : small_block);
  tiles = divide_up(vectors.groups, teams);
  const int threads = team * teams;

  slices = 1;
  if (!work.sums_up()) {
    slices = std::min(divide_up(vectors.terms, team * (columns ? 16 : 8)), 65535);
  } else if (strategy == Strategy::split) {
    // As many as run at once, so that the second launch finds the end of each still in the L2 cache.
    const int that_run = std::max(resident / threads * device.multiprocessors / tiles, 2);
    const int that_fit = cached_bytes / work.state_bytes / groups;
    const int for_short_sums = divide_up(terms, team * longest_float_sum);
    slices = std::max(std::min({that_run, that_fit, divide_up(vectors.terms, team)}), for_short_sums);
  }
  steps = divide_up(vectors.terms, team * slices);
  scratch_bytes = slices > 1 ? std::size_t{1} * groups * slices * work.state_bytes : 0;
  if (work.sums_up()) support = sum_is_short(1.0 * steps * width / lanes);

  const int warps_per_team = divide_up(columns ? threads : team, simt::warp_size);
  const int merging_bytes = teams * lanes * (warps_per_team * work.state_bytes + work.summary_bytes);
  const int step_bytes = threads * work.summed_inputs * vectors.bytes;
  const int room = device.shared_bytes_per_block / resident * threads - merging_bytes - reserved_bytes;
  // Loads in flight need the L1 cache, which is what shared memory leaves. A group that cannot fit leaves it more.
  const int most = std::max(room, 0) / step_bytes;
  kept = strategy != Strategy::on_chip ? 0 : steps <= most ? steps : most * 3 / 4;
  shared_bytes = kept * step_bytes + merging_bytes;
  microseconds = estimate(work, *this, device);
}

}  // namespace tierdnn::tier2

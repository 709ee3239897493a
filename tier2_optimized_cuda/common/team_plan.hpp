/// @file
/// Sharing out a reduction among threads. This part runs on the host, and teams.cuh has the kernel.
///
/// A tensor's elements fall into *groups* of *terms*: a softmax's rows, a batch norm's channels, or what goes into one
/// output of a reduction. The threads of a block that share a group are its *team*.
#pragma once

#include "api/contract/blend.hpp"
#include "tier2_optimized_cuda/common/axes.hpp"

namespace tierdnn::tier2 {

/// Each is a rung.
enum class Strategy {
  team,     ///< One team takes a whole group. To write its outputs, it reads the terms again.
  on_chip,  ///< The same, but it keeps as many terms as fit in shared memory.
  split     ///< Several blocks take a slice each. Their partial results wait in scratch memory for a second launch.
};

constexpr RungInfo about(Strategy strategy) {
  switch (strategy) {
    case Strategy::team: return {"team", "threads share a group, and merge their partial results in a tree"};
    case Strategy::on_chip: return {"on_chip", "a team that keeps its group in shared memory between the passes"};
    default: return {"split", "blocks share a group, and a second launch merges their results in a fixed order"};
  }
}

/// What a plan needs to know about an operation.
struct TeamWork {
  static constexpr int per_group = max_tensors - 2, numbers = max_tensors - 1;

  /// The inputs, then the outputs; and at the two indices above, if they are wanted, a tensor with an element for each
  /// group and one without data, whose strides number the groups and the terms. All have the first one's shape.
  std::array<Tensor, max_tensors> tensors;
  unsigned term_axes;  ///< A bit for each axis along which a group extends.
  int inputs, summed_inputs, outputs;
  int state_bytes, summary_bytes;

  /// False for an operation that is given its summaries, and says so by a state of no bytes.
  bool sums_up() const { return state_bytes > 0; }
};

struct TeamShape {
  int groups, terms;  ///< In elements.
  bool columns;       ///< Whether memory runs across the groups, and not along each.
  int team, teams;    ///< A team's threads, and a block's teams. Both are powers of two.
  int slices;         ///< The blocks that share a group.
  int steps;          ///< The vectors that a thread reads from each input,
  int kept;           ///< and how many of those it keeps in shared memory.
};

/// The threads that a multiprocessor must have registers for. One that rewrites eight groups needs twice as many.
constexpr int resident_threads(int groups_per_thread, int outputs) {
  return groups_per_thread == 8 && outputs > 0 ? 512 : 1024;
}

/// RungInfo how long one launch of so many blocks takes to move so many bytes.
double streaming_microseconds(double bytes, double blocks, const simt::DeviceProperties& device);

struct TeamPlan : TeamShape {
  TeamPlan(const TeamWork& work, Strategy strategy, const simt::DeviceProperties& device);

  Axes group_axes, term_axes;
  int width;  ///< The elements of a vector. In columns, each belongs to a group of its own.
  int tiles;  ///< The blocks that it takes to cover the groups.
  int shared_bytes;
  std::size_t scratch_bytes;  ///< For the slices' states.
  Support support;            ///< Only a split keeps each thread's share short, however long the group.
  double microseconds;        ///< Good enough to rank the strategies.
};

}  // namespace tierdnn::tier2

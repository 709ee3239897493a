#include "tier2_optimized_cuda/common/staged_plan.hpp"

#include "tier2_optimized_cuda/common/alignment.hpp"

namespace tierdnn::tier2 {
namespace {

/// With more, a multiprocessor soon holds a single block, whose loads then overlap nothing.
constexpr int most_bytes_per_group = 1024;

/// Whether tensor `k` is one unbroken run of memory, which starts on a vector.
bool is_unbroken(const Tensor& tensor, int k, const Axes& axes) {
  std::int64_t stride = 1;
  for (const MergedAxis& axis : axes) {
    if (axis.size > 1 && axis.strides[k] != stride) return false;
    stride *= axis.size;
  }
  return is_aligned(tensor.data, 16);
}

Support judge(const TeamWork& work, const Axes& term_axes, Axes axes, bool columns) {
  const std::int64_t size = size_of(work.tensors[0].type);
  if (count_of(term_axes) * size * work.inputs > most_bytes_per_group) return decline("a group is over 1 KiB");
  if (term_axes.size() > 1) return decline("a group lies along several axes");

  axes.insert(columns ? axes.end() : axes.begin(), term_axes[0]);
  for (int k = 0; k < work.inputs + work.outputs; ++k) {
    const Tensor& tensor = work.tensors[k];
    if (columns ? !holds_vectors(tensor, k, axes, static_cast<int>(16 / size)) : !is_unbroken(tensor, k, axes)) {
      return decline("a block's groups are not made of aligned vectors");
    }
  }
  return accept;
}

}  // namespace

StagedPlan::StagedPlan(const TeamWork& work, const simt::DeviceProperties& device)
    : StagedShape{}, group_axes(merged_axes(work.tensors, ~work.term_axes)) {
  const Axes term_axes = merged_axes(work.tensors, work.term_axes);
  const int size = size_of(work.tensors[0].type), width = 16 / size;
  groups = count_of(group_axes);
  terms = count_of(term_axes);
  columns = term_axes[0].strides[0] != 1;
  line_strides = term_axes[0].strides;
  if (!columns) line_strides.fill(staged_groups);
  number_step = term_axes[0].strides[TeamWork::numbers];
  tiles = simt::divide_up(groups, staged_groups);

  // [padding]
  // Threads read rows side by side. Rows an odd number of vectors apart start in different banks. Those that are no
  // whole number of vectors are read element by element, and then at most two threads share a bank.
  whole_vectors = !columns && terms % width == 0;
  padding = whole_vectors && terms / width % 2 == 0 ? width : 0;
  // [padding]

  support = judge(work, term_axes, group_axes, columns);
  if (!support.reason_to_decline) shared_bytes = staged_groups * (terms + padding) * size * work.inputs;
  if (shared_bytes > device.shared_bytes_per_block) support = decline("the tile does not fit in shared memory");

  // A team that loads vectors draws level as the groups grow, and does so sooner in columns.
  const double group_bytes = 1.0 * terms * size;
  const bool team_is_faster =
      (columns && group_bytes > 128) || ((columns || whole_vectors) && group_bytes * work.inputs > 256);
  microseconds = streaming_microseconds(groups * group_bytes * (work.inputs + work.outputs), tiles, device) *
                 (team_is_faster ? 1.1 : 0.9);
}

}  // namespace tierdnn::tier2

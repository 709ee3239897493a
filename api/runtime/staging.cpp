#include "api/runtime/staging.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "api/runtime/unusable_gpu.hpp"

namespace tierdnn {
namespace {

struct Axis {
  std::size_t pitch, count;
};

/// Copies the elements and not the gaps between them, which may belong to another tensor that is in use.
void copy_cells(Handle& handle, std::byte* to, const std::byte* from, std::size_t run_bytes,
                std::span<const Axis> axes) {
  if (axes.empty()) {
    handle.gpu()->copy(handle.stream, to, from, {run_bytes});
  } else if (axes.front().pitch == run_bytes) {
    copy_cells(handle, to, from, run_bytes * axes.front().count, axes.subspan(1));
  } else if (axes.size() == 1) {
    handle.gpu()->copy(handle.stream, to, from, {run_bytes, axes.front().count, axes.front().pitch});
  } else {
    const auto [pitch, count] = axes.back();
    for (std::size_t i = 0; i < count; ++i) {
      copy_cells(handle, to + i * pitch, from + i * pitch, run_bytes, axes.first(axes.size() - 1));
    }
  }
}

std::vector<Axis> axes_innermost_first(const Tensor& tensor) {
  std::vector<Axis> axes;
  for (int axis = 0; axis < tensor.shape.rank; ++axis) {
    const auto pitch = static_cast<std::size_t>(tensor.strides[axis] * size_of(tensor.type));
    if (tensor.shape[axis] > 1) axes.push_back({pitch, static_cast<std::size_t>(tensor.shape[axis])});
  }
  std::ranges::sort(axes, {}, &Axis::pitch);
  return axes;
}

}  // namespace

void copy_now(Handle& handle, void* to, const void* from, std::size_t bytes) {
  handle.forbid_capture("a copy that waits");
  if (handle.gpu() == nullptr) {
    require_host_memory(handle, "the destination", to);
    require_host_memory(handle, "the source", from);
  }
  simt::Device& device = most_capable(handle);
  device.copy(handle.stream, to, from, {bytes});
  device.synchronize(handle.stream);
}

std::vector<Overlap> overlaps_among(std::vector<Operand> operands) {
  const auto begin_of = [](const Operand& operand) { return static_cast<std::byte*>(operand.tensor->data); };
  std::ranges::sort(operands, {}, begin_of);
  std::vector<Overlap> overlaps;
  for (const Operand& operand : operands) {
    std::byte* begin = begin_of(operand);
    if (begin == nullptr) continue;
    if (overlaps.empty() || begin >= overlaps.back().begin + overlaps.back().bytes) overlaps.push_back({begin, 0, {}});
    Overlap& last = overlaps.back();
    last.bytes = std::max<std::size_t>(last.bytes, begin - last.begin + operand.tensor->span_bytes());
    last.operands.push_back(operand);
  }
  return overlaps;
}

Staging::Staging(Handle& handle, AnyProblem& problem, Workspace workspace)
    : handle_(handle), workspace_(workspace.data) {
  const std::vector<Operand>& operands = problem.operands();
  if (handle.gpu() == nullptr) {
    require_host_memory(handle, operands, workspace);
    return;
  }

  std::vector<Operand> to_move;
  for (const Operand& operand : operands) {
    if (operand.tensor->data != nullptr && misplaced(operand.tensor->data)) to_move.push_back(operand);
  }
  const bool moves_workspace = workspace.bytes > 0 && misplaced(workspace.data);
  const bool on_gpu = handle.device().properties().is_gpu;
  if (on_gpu && to_move.empty() && !moves_workspace) return;
  handle.forbid_capture(on_gpu ? "a call with a pageable host pointer" : "a call that runs on the CPU");

  if (moves_workspace) workspace_ = copies_.emplace_back(allocate(handle.device(), workspace.bytes)).get();

  for (const Overlap& overlap : overlaps_among(to_move)) move_together(overlap);
  if (!on_gpu) handle.gpu()->synchronize(handle.stream);  // The CPU takes its turn in the stream's order.
}

bool Staging::misplaced(const void* memory) const {
  const simt::Device& gpu = *handle_.gpu();
  if (!handle_.device().properties().is_gpu) return gpu.owns(memory);
  // A graph cannot wait for a copy, so it uses whatever it can reach where that lies.
  return !gpu.owns(memory) && !(gpu.capturing(handle_.stream) && gpu.can_reach(memory));
}

void Staging::move_together(const Overlap& overlap) {
  // The copy keeps the original's alignment, on which the choice of rung may have relied.
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(overlap.begin) % simt::allocation_alignment;
  std::byte* copy = copies_.emplace_back(allocate(handle_.device(), offset + overlap.bytes)).get() + offset;
  handle_.gpu()->copy(handle_.stream, copy, overlap.begin, {overlap.bytes});
  for (const Operand& operand : overlap.operands) {
    moved_.push_back({operand, static_cast<std::byte*>(operand.tensor->data)});
    operand.tensor->data = copy + (moved_.back().home - overlap.begin);
  }
}

void Staging::write_back() {
  for (const auto& [operand, home] : moved_) {
    const Tensor& tensor = *operand.tensor;
    if (!operand.written) continue;
    copy_cells(handle_, home, static_cast<std::byte*>(tensor.data), size_of(tensor.type),
               axes_innermost_first(tensor.without_vectors()));
  }
  if (!copies_.empty()) handle_.gpu()->synchronize(handle_.stream);
}

}  // namespace tierdnn

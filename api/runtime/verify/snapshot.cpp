#include "api/runtime/verify/snapshot.hpp"

#include <algorithm>

#include "api/contract/views.hpp"
#include "api/runtime/staging.hpp"

namespace tierdnn {
namespace {

Tensor placed_at(Tensor tensor, const std::byte* data) {
  tensor.data = const_cast<std::byte*>(data);
  return tensor.without_vectors();
}

}  // namespace

Snapshot::Snapshot(Handle& handle, const AnyProblem& problem) : problem_(problem) {
  for (const Overlap& overlap : overlaps_among(problem.operands())) {
    constexpr std::size_t alignment = alignof(std::max_align_t);
    const std::size_t first =
        (bytes_.size() / alignment + 1) * alignment + reinterpret_cast<std::uintptr_t>(overlap.begin) % alignment;
    bytes_.resize(first + overlap.bytes);
    copy_now(handle, &bytes_[first], overlap.begin, overlap.bytes);
    for (const Operand& operand : overlap.operands) {
      offsets_.emplace_back(operand.tensor, first + (static_cast<std::byte*>(operand.tensor->data) - overlap.begin));
    }
  }
}

std::size_t Snapshot::offset_of(const Tensor& operand) const {
  return std::ranges::find(offsets_, &operand, &decltype(offsets_)::value_type::first)->second;
}

std::vector<double> Snapshot::read(const Tensor& operand) const {
  std::vector<double> values(operand.elements());
  with_any_type(operand.type, [&]<class T>() {
    const FlatView<const T> elements(placed_at(operand, &bytes_[offset_of(operand)]));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = widen(elements[i]);
  });
  return values;
}

void Snapshot::write(const Tensor& operand, const std::vector<double>& values) {
  with_any_type(operand.type, [&]<class T>() {
    const FlatView<T> elements(placed_at(operand, &bytes_[offset_of(operand)]));
    for (std::size_t i = 0; i < values.size(); ++i) elements[i] = narrow<T>(values[i]);
  });
}

Snapshot Snapshot::after_tier_0() const {
  Snapshot after = *this;
  Bindings bindings = problem_.bindings();
  for (std::size_t i = 0; i < bindings.pointers.size(); ++i) {
    if (bindings.pointers[i]) bindings.pointers[i] = &after.bytes_[offset_of(*problem_.operands()[i].tensor)];
  }
  const AnyProblem on_copies = problem_.bound_to(bindings);

  const Rung& reference = *std::ranges::find(reference_rungs(), problem_.operation().name, &Rung::operation);
  Context context{.device = simt::emulator_properties};
  std::vector<std::byte> workspace(reference.workspace_bytes(on_copies.fields(), context));
  context.workspace = workspace.data();
  reference.run(on_copies.fields(), context);
  return after;
}

}  // namespace tierdnn

#include "api/graph/program.hpp"

#include <algorithm>

#include "simt/device.hpp"

namespace tierdnn::graph {
namespace {

/// A part of the workspace, from the step that first uses it to the step that last does.
struct Lease {
  std::size_t bytes;
  std::size_t* offset;
  std::size_t first = SIZE_MAX, last = 0;
};

std::vector<Lease> leases_of(Program& program) {
  std::vector<Lease> leases;
  leases.reserve(program.temporaries.size() + program.steps.size());
  for (auto& [bytes, offset] : program.temporaries) leases.push_back({bytes, &offset});
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    Step& step = program.steps[i];
    for (const Operand& operand : step.problem.operands()) {
      if (operand.tensor->data == nullptr) continue;
      const std::size_t buffer = Place::of(operand.tensor->data).buffer;
      if (buffer < program.first_temporary) continue;
      Lease& lease = leases[buffer - program.first_temporary];
      lease.first = std::min(lease.first, i);
      lease.last = i;
    }
    leases.push_back({step.plan->workspace_bytes, &step.workspace_offset, i, i});
  }
  std::erase_if(leases, [](const Lease& lease) { return lease.bytes == 0 || lease.first > lease.last; });
  return leases;
}

}  // namespace

std::size_t Program::lead() const {
  const auto found = std::ranges::find_if(steps, [](const Step& step) {
    const std::string_view name = step.problem.operation().name;
    return name.starts_with("conv") || name == "matmul" || name.starts_with("attention");
  });
  return found == steps.end() ? steps.size() - 1 : found - steps.begin();
}

// [layout]
/// Each part goes in the first gap among those that are in use at the same time.
void lay_out_workspace(Program& program) {
  constexpr std::size_t alignment = simt::allocation_alignment;
  std::vector<Lease> placed;  // In the order of their offsets.
  program.workspace_bytes = 0;
  for (Lease lease : leases_of(program)) {
    lease.bytes = simt::divide_up(lease.bytes, alignment) * alignment;
    std::size_t offset = 0;
    for (const Lease& other : placed) {
      const bool meets = other.first <= lease.last && lease.first <= other.last;
      if (meets && *other.offset < offset + lease.bytes) offset = std::max(offset, *other.offset + other.bytes);
    }
    *lease.offset = offset;
    placed.insert(std::ranges::find_if(placed, [&](const Lease& other) { return *other.offset > offset; }), lease);
    program.workspace_bytes = std::max(program.workspace_bytes, offset + lease.bytes);
    require_support(program.workspace_bytes <= std::size_t{1} << 60,
                    "the graph needs more than 2^60 bytes of workspace");
  }
}
// [layout]

}  // namespace tierdnn::graph

/// @file
/// The linker sorts variables by falling alignment. The slots of shared variables therefore lie side by side, between
/// one object with a larger alignment and one with a smaller, and rounding an address down gives its variable.
#include "simt/checked/memory_map.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "simt/emulator/cluster.hpp"

// The linker's names for the two ends of this program or module.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];

namespace simt::checked {
namespace {

constexpr std::size_t slot_bytes = emulator::shared_slot_bytes;
/// How far before a variable an address is taken to have missed that one, and not to have overrun the one before.
constexpr std::size_t lead_bytes = 8 << 10;
/// An address that is further than this from a buffer was not meant for it.
constexpr int far_bytes = 1 << 24;

// The attribute gives each a section of its own, to be sorted.
[[gnu::section(".bss.before_shared")]] alignas(2 * slot_bytes) std::byte before_slots[slot_bytes];
[[gnu::section(".bss.after_shared")]] alignas(slot_bytes / 2) struct {
  std::byte gap[slot_bytes], dynamic[emulator::most_cluster_blocks][emulator::dynamic_shared_stride];
} after_slots;

Region region_of(const Buffer& buffer) {
  return {buffer.followed ? Region::global : Region::program, buffer.name,    number(buffer.data),
          buffer.why_not.empty() ? buffer.bytes : 0,          buffer.written, buffer.why_not};
}

}  // namespace

std::string Region::describe(std::uintptr_t address) const {
  const auto offset = static_cast<std::int64_t>(address - start);
  if (!why_not.empty()) return why_not;
  if (space == program || offset < -far_bytes || offset > static_cast<std::int64_t>(bytes) + far_bytes) {
    return fmt::format("address {:#x}, which is in none of the kernel's buffers", address);
  }
  return fmt::format("byte {} of {} ({} bytes of {} memory)", offset, name, bytes,
                     space == shared ? "shared" : "global");
}

void MemoryMap::allocated(const void* memory, std::size_t bytes) {
  const std::scoped_lock lock(allocations_mutex_);
  allocations_[memory] = bytes;
}

void MemoryMap::released(const void* memory) {
  const std::scoped_lock lock(allocations_mutex_);
  allocations_.erase(memory);
}

void* MemoryMap::dynamic_shared_memory() { return after_slots.dynamic; }

bool MemoryMap::knows_shared_variables() const {
  const std::uintptr_t probe = number(shared_probe());
  return probe > number(before_slots) && probe < number(&after_slots) && source_.symbol(probe).bytes == probe_bytes;
}

void MemoryMap::start_launch(const emulator::Launch& launch, const Watch& watch) {
  watch_ = &watch;
  regions_.clear();
  for (const Buffer& buffer : watch.buffers) {
    if (buffer.data) regions_.push_back(region_of(buffer));
  }
  std::ranges::stable_partition(regions_, &Region::written);  // An output may lie over an input.
  regions_.push_back({Region::program, "", number(launch.kernel.arguments), launch.kernel.argument_bytes});
  {
    const std::scoped_lock lock(allocations_mutex_);
    for (const auto& [data, bytes] : allocations_)
      regions_.push_back({Region::global, "an allocation", number(data), bytes});
  }
  if (!watch.look_up)
    regions_.push_back({Region::program, "", number(__ehdr_start), number(_end) - number(__ehdr_start)});

  dynamic_shared_.clear();
  for (int rank = 0; rank < emulator::cluster_size; ++rank) {
    const std::string whose = emulator::cluster_size > 1 ? fmt::format("rank {}'s", rank) : "the";
    dynamic_shared_.push_back(
        {Region::shared, whose + " dynamic array", number(after_slots.dynamic[rank]), launch.shared_bytes});
  }
  used_variables_.clear();
  slots_.assign((number(&after_slots) - number(before_slots)) / slot_bytes + 1, nullptr);
  static_shared_bytes_ = 0;
}

bool MemoryMap::is_shared(std::uintptr_t address) {
  return address >= number(before_slots) && address < number(&after_slots + 1);
}

const Region& MemoryMap::nearest(std::uintptr_t address) {
  if (is_shared(address)) {
    const std::size_t slot = (address + lead_bytes - number(before_slots)) / slot_bytes;
    if (slot + 1 < slots_.size()) return shared_variable(std::max<std::size_t>(slot, 1));
    const std::size_t rank = (address + lead_bytes - number(&after_slots)) / emulator::dynamic_shared_stride;
    return dynamic_shared_[std::min(rank, dynamic_shared_.size() - 1)];
  }
  for (const Region& region : regions_) {
    if (region.holds(address, 1)) return region;
  }
  const auto distance = [&](const Region& region) {
    if (region.space == Region::program) return UINTPTR_MAX;
    return address < region.start ? region.start - address : address - (region.start + region.bytes);
  };
  const Region& closest = *std::ranges::min_element(regions_, {}, distance);
  if (!watch_->look_up) return closest;

  missed_ = region_of(watch_->look_up(reinterpret_cast<const void*>(address)));  // NOLINT(performance-no-int-to-ptr)
  if (missed_.holds(address, 1)) return regions_.emplace_back(missed_);
  // Only the watch's own buffers are unknown to look_up.
  const auto is_closest = [&](const Buffer& buffer) { return number(buffer.data) == closest.start; };
  return distance(closest) < far_bytes && std::ranges::any_of(watch_->buffers, is_closest) ? closest : missed_;
}

std::vector<Region> MemoryMap::shared_regions() const {
  std::vector<Region> regions(used_variables_.begin(), used_variables_.end());
  regions.push_back(dynamic_shared_.front());
  return regions;
}

const Region& MemoryMap::shared_variable(std::size_t slot) {
  if (slots_[slot] == nullptr) {
    const Symbol symbol = source_.symbol(number(before_slots) + slot * slot_bytes);
    slots_[slot] = &used_variables_.emplace_back(Region{Region::shared, symbol.name, symbol.address, symbol.bytes});
    static_shared_bytes_ += symbol.bytes;
  }
  return *slots_[slot];
}

}  // namespace simt::checked

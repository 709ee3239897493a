#include "simt/checked/requests.hpp"

#include <algorithm>
#include <span>

namespace simt::checked {
namespace {

constexpr int sector_bytes = 32, banks = 32, bank_bytes = 4;

using Units = std::array<std::int64_t, warp_size>;

bool takes_part(const Request& request, int lane) { return (request.lanes >> lane & 1) != 0; }

/// The different units of `unit_bytes` in which the accesses of `count` lanes begin.
std::span<std::int64_t> distinct_units(const Request& request, int first, int count, int unit_bytes, Units& room) {
  std::int64_t* end = room.data();
  for (int lane = first; lane < first + count; ++lane) {
    if (takes_part(request, lane)) *end++ = request.offsets[lane] / unit_bytes;
  }
  std::sort(room.data(), end);
  return {room.data(), std::unique(room.data(), end)};
}

/// Whether each lane wants the same as the lane `distance` away, so that the warp needs only half as much data.
bool lanes_pair_up(const Request& request, int distance) {
  for (int lane = 0; lane < warp_size; ++lane) {
    const int partner = lane ^ distance;
    if (takes_part(request, lane) && takes_part(request, partner) && request.offsets[lane] != request.offsets[partner])
      return false;
  }
  return true;
}

}  // namespace

// [sectors]
void count_sectors(Request& request) {
  Units room;
  const auto elements = static_cast<int>(distinct_units(request, 0, warp_size, request.bytes, room).size());
  request.ideal = (elements * request.bytes + sector_bytes - 1) / sector_bytes;
  request.transactions = static_cast<int>(distinct_units(request, 0, warp_size, sector_bytes, room).size());
}
// [sectors]

// [passes]
void count_passes(Request& request, bool is_load) {
  // One pass moves 128 bytes, so wider accesses are served by the half or the quarter warp.
  int group = std::min(warp_size, banks * bank_bytes / request.bytes);
  if (group < warp_size && is_load && (lanes_pair_up(request, 1) || lanes_pair_up(request, 2))) group *= 2;

  request.transactions = request.ideal = 0;
  for (int first = 0; first < warp_size; first += group) {
    Units room;
    std::array<int, banks> words_in_bank{};
    for (const std::int64_t word : distinct_units(request, first, group, bank_bytes, room))
      ++words_in_bank[word % banks];
    const int passes = std::ranges::max(words_in_bank);
    request.transactions += passes;
    request.ideal += std::min(passes, 1);
  }
}
// [passes]

}  // namespace simt::checked

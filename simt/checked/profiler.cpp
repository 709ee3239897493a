#include "simt/checked/profiler.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <tuple>

#include "simt/checked/requests.hpp"

namespace simt::checked {
namespace {

void keep_worse(Request& worst, const Request& other) {
  const auto badness = [](const Request& r) { return std::pair(r.transactions - r.ideal, std::popcount(r.lanes)); };
  if (badness(other) > badness(worst)) worst = other;
}

/// Makes the addresses the same on every run, and keeps their sectors and banks.
void subtract_base(Request& request) {
  std::int64_t lowest = INT64_MAX;
  for (unsigned rest = request.lanes; rest != 0; rest &= rest - 1)
    lowest = std::min(lowest, request.offsets[std::countr_zero(rest)]);
  for (unsigned rest = request.lanes; rest != 0; rest &= rest - 1)
    request.offsets[std::countr_zero(rest)] -= lowest / 128 * 128;
}

}  // namespace

void Profiler::record(int thread, Caller caller, const void* stack_top, Operation operation, std::uintptr_t address,
                      int bytes) {
  const std::uint64_t key = hash_of_calls(caller, stack_top) + (bytes << 8) + static_cast<int>(operation);
  auto found = places_.find(key);
  if (found == places_.end()) {
    Place place{{}, operation, bytes, &tallies_[{source_.blame(caller, stack_top), operation}]};
    for_each_call(caller, stack_top, [&](const char* pc) {
      place.calls.insert(place.calls.begin(), pc);
      return true;
    });
    found = places_.emplace(key, std::move(place)).first;
  }
  trails_[thread].push_back({&found->second, address});
}

void Profiler::count_barrier(LineId line, int threads) {
  tallies_[{line, Operation::barrier}].counts.add({.requests = 1, .lanes = static_cast<double>(threads)});
}

bool Profiler::comes_first(const Place& a, const Place& b) {
  return std::tie(a.calls, a.operation, a.bytes) < std::tie(b.calls, b.operation, b.bytes);
}

// [replay]
void Profiler::replay(int warp) {
  const std::span trails(trails_.begin() + std::ptrdiff_t{warp} * warp_size, warp_size);
  std::array<std::size_t, warp_size> done{};
  while (true) {
    const Place* earliest = nullptr;
    for (int lane = 0; lane < warp_size; ++lane) {
      if (done[lane] == trails[lane].size()) continue;
      const Place* next = trails[lane][done[lane]].place;
      if (earliest == nullptr || (next != earliest && comes_first(*next, *earliest))) earliest = next;
    }
    if (earliest == nullptr) break;

    Request request{.bytes = earliest->bytes};
    for (int lane = 0; lane < warp_size; ++lane) {
      if (done[lane] == trails[lane].size() || trails[lane][done[lane]].place != earliest) continue;
      request.lanes |= 1U << lane;
      request.offsets[lane] = static_cast<std::int64_t>(trails[lane][done[lane]++].address);
    }
    count(*earliest, request);
  }
  // [replay]
  constexpr std::size_t worth_keeping = 4096;
  for (std::vector<Step>& trail : trails) {
    trail.clear();
    if (trail.capacity() > worth_keeping) trail.shrink_to_fit();
  }
}

void Profiler::replay_all() {
  for (std::size_t warp = 0; warp < trails_.size() / warp_size; ++warp) replay(static_cast<int>(warp));
}

void Profiler::count(const Place& place, Request& request) {
  if (request.bytes > 0) {
    subtract_base(request);
    if (place.operation < Operation::shared_load) {
      count_sectors(request);
    } else {
      count_passes(request, place.operation == Operation::shared_load);
    }
    keep_worse(place.tally->worst, request);
  }
  const double lanes = std::popcount(request.lanes);
  place.tally->counts.add({1, lanes, lanes * request.bytes, 1.0 * request.transactions, 1.0 * request.ideal});
}

void Profiler::report(KernelProfile& kernel, double scale) const {
  const auto key_of = [](const LineProfile& line) { return std::tie(line.file, line.line, line.operation); };
  for (const auto& [key, tally] : tallies_) {
    const SourceLine& where = source_.line(key.first);
    const LineProfile fresh{where.file, where.number, key.second};
    auto line = std::ranges::lower_bound(kernel.lines, key_of(fresh), {}, key_of);
    if (line == kernel.lines.end() || key_of(*line) != key_of(fresh)) line = kernel.lines.insert(line, fresh);
    line->counts.add(tally.counts, scale);
    keep_worse(line->worst, tally.worst);
  }
}

void Profiler::clear() {
  trails_ = {};
  places_.clear();
  tallies_.clear();
}

}  // namespace simt::checked

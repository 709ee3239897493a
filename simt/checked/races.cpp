#include "simt/checked/races.hpp"

#include <algorithm>
#include <bit>

#include "simt/emulator/cluster.hpp"

namespace simt::checked {
namespace {

bool is_atomic(Use use) { return use == Use::atomic || use == Use::compare_and_swap; }

/// A compare-and-swap loop starts from a plain read, and puts up with a stale value.
bool conflict(Use a, Use b) {
  if (is_atomic(a) && is_atomic(b)) return false;
  if (a == Use::read || b == Use::read) return a != Use::compare_and_swap && b != Use::compare_and_swap;
  return true;
}

}  // namespace

void Ordering::start_launch() {
  now_ = last_barrier_ = 0;
  last_grid_barrier_ = 1;
  blocks_.clear();
  any_meetings_ = syncs_ = {};
}

void Ordering::start_block(uint3 index) {
  blocks_.push_back({index, ++now_, 0});
  last_fence_ = 0;
  has_acquired_ = false;
  clocks_.clear();
  has_fenced_.reset();
  if (!passed_on_.empty()) passed_on_.clear();
}

void Ordering::fence(int thread, bool for_whole_grid) {
  has_fenced_[thread] = true;
  if (for_whole_grid) last_fence_ = ++now_;
}

void Ordering::atomic(int thread, const void* address) {
  if (const auto found = passed_on_.find(address); found != passed_on_.end()) clock_of(thread).merge(found->second);
  if (has_fenced_[thread]) release(thread, passed_on_[address]);
  has_fenced_[thread] = false;
}

void Ordering::barrier() {
  last_barrier_ = ++now_;
  Clock pooled;
  for (const Clock& clock : clocks_) pooled.merge(clock);
  if (!clocks_.empty()) clocks_.assign(emulator::threads_per_cluster(), pooled);
}

void Ordering::meeting(int warp, unsigned mask, bool orders_writes) {
  any_meetings_[warp].hold(mask, ++now_);
  if (!orders_writes) return;
  syncs_[warp].hold(mask, now_);
  if (clocks_.empty()) return;
  const auto clock_of_first = [&](unsigned lanes) -> Clock& {
    return clock_of(warp * warp_size + std::countr_zero(lanes));
  };
  Clock pooled;
  for (unsigned rest = mask; rest != 0; rest &= rest - 1) pooled.merge(clock_of_first(rest));
  for (unsigned rest = mask; rest != 0; rest &= rest - 1) clock_of_first(rest) = pooled;
}

Clock& Ordering::clock_of(int thread) {
  if (thread >= std::ssize(clocks_)) clocks_.resize(thread + 1);
  return clocks_[thread];
}

void Ordering::release(int thread, Clock& clock) {
  const int warp = thread / warp_size, lane = thread % warp_size;
  for (int other = 0; other < warp_size; ++other)
    clock.advance(warp * warp_size + other, any_meetings_[warp].last(lane, other), syncs_[warp].last(lane, other));
  ++now_;
  clock.advance(thread, now_, now_);
  clock.merge(clock_of(thread));
}

void Ordering::global_atomic() {
  blocks_.back().published = last_fence_;
  has_acquired_ = true;
}

void Ordering::Meetings::hold(unsigned mask, Time now) {
  if (mask == all_lanes) {
    of_all = now;
    return;
  }
  std::array<Time, warp_size> pooled{};  // Each lane also learns what the others had heard.
  for (unsigned rest = mask; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    std::ranges::transform(pooled, of_pair[lane], pooled.begin(), [](Time a, Time b) { return std::max(a, b); });
    pooled[lane] = now;
  }
  for (unsigned rest = mask; rest != 0; rest &= rest - 1) of_pair[std::countr_zero(rest)] = pooled;
}

const Ordering::Block& Ordering::block_at(Time time) const {
  return *(std::ranges::upper_bound(blocks_, time, {}, &Block::start) - 1);
}

std::span<History> Shadow::of(std::uintptr_t address, std::size_t bytes) {
  const std::uintptr_t number = address / page_bytes;
  const int shift = std::countr_zero(bytes);
  Page*& page = recent_[number % recent_.size()];
  if (page == nullptr || page->number != number) {
    page = &pages_[number];
    if (page->cells.empty()) *page = {number, shift, std::vector<History>(page_bytes >> shift)};
  }
  if (shift < page->shift) {
    std::vector<History> finer(page_bytes >> shift);
    for (std::size_t i = 0; i < finer.size(); ++i) finer[i] = page->cells[i >> (page->shift - shift)];
    *page = {number, shift, std::move(finer)};
  }
  return {&page->cells[address % page_bytes >> page->shift], bytes >> page->shift};
}

void Shadow::clear() {
  pages_.clear();
  recent_ = {};
}

void Shadow::take_out(std::uintptr_t address, std::size_t bytes, Pages& pages) {
  for (std::uintptr_t number = address / page_bytes; number * page_bytes < address + bytes; ++number) {
    if (auto node = pages_.extract(number)) pages.push_back(std::move(node.mapped()));
  }
  recent_ = {};
}

void Shadow::put_back(Pages pages, const Access& writer) {
  for (Page& page : pages) {
    for (History& history : page.cells) history = {history.writer.time == 0 ? Access() : writer};
    pages_[page.number] = std::move(page);
  }
}

void Shadow::for_each_run(bool written, const std::function<void(std::uintptr_t, std::size_t)>& visit) const {
  std::vector<const Page*> sorted;
  sorted.reserve(pages_.size());
  for (const auto& [number, page] : pages_) sorted.push_back(&page);
  std::ranges::sort(sorted, {}, &Page::number);

  std::uintptr_t start = 0, end = 0;
  for (const Page* page : sorted) {
    for (std::size_t i = 0; i < page->cells.size(); ++i) {
      if ((written ? page->cells[i].writer : page->cells[i].readers[0]).time == 0) continue;
      const std::uintptr_t address = page->number * page_bytes + (i << page->shift);
      if (address != end && end != 0) visit(start, end - start);
      if (address != end) start = address;
      end = address + (std::size_t{1} << page->shift);
    }
  }
  if (end != 0) visit(start, end - start);
}

const Access* find_race(const History& history, const Access& access, const Ordering& ordering) {
  const auto races = [&](const Access& earlier) {
    return !ordering.precedes(earlier, access.thread) && conflict(earlier.use, access.use);
  };
  if (access.use != Use::read) {
    for (const Access& reader : history.readers) {
      if (races(reader)) return &reader;
    }
  }
  return races(history.writer) ? &history.writer : nullptr;
}

void remember(History& history, const Access& access, const Ordering& ordering) {
  if (access.use != Use::read) {
    history.writer = access;
    return;
  }
  // Of the earlier readers, keep one that is still unordered: from another warp if possible, which __syncwarp can't
  // hide.
  auto& [latest, other] = history.readers;
  if (!ordering.precedes(latest, access.thread)) {
    const bool is_near = ordering.in_this_block(other) && other.thread / warp_size == access.thread / warp_size;
    if (is_near || ordering.precedes(other, access.thread)) other = latest;
  }
  latest = access;
}

}  // namespace simt::checked

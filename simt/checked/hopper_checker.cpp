#include "simt/checked/hopper_checker.hpp"

#include <fmt/format.h>

#include "simt/checked/checker.hpp"
#include "simt/emulator/cluster.hpp"

namespace simt::checked {
namespace {

using emulator::Bytes;
using emulator::warpgroup_size;

constexpr int first_tma_engine = first_engine + first_engine / warpgroup_size;
constexpr std::size_t most_barriers = 2048;  // An Access has 12 bits for its agent.
/// Checking and multiplying one vector of an operand takes about as long as this many steps.
constexpr int steps_per_vector = 200;

bool is_copy(const Access& access) { return access.thread >= first_tma_engine; }
bool is_wgmma(const Access& access) { return access.thread >= first_engine && !is_copy(access); }

}  // namespace

void HopperChecker::start_block() {
  barriers_.clear();
  named_barriers_.clear();
  stores_.clear();
  wgmmas_.clear();
}

int HopperChecker::new_tma_engine() {
  const std::size_t taken = barriers_.size() + stores_.size();
  if (taken == most_barriers) checker_.misuse("the checks can follow only 2048 barriers in a block");
  return first_tma_engine + static_cast<int>(taken);
}

/// No warp makes TMA's requests, so a profile gets one for each sector.
void HopperChecker::record_sectors(Operation operation, Bytes bytes) {
  for (std::uintptr_t at = number(bytes.data()) / 32 * 32; at < number(bytes.data() + bytes.size()); at += 32)
    checker_.record(operation, at, 32);
}

/// Initialising a barrier counts as a write and all else as a read, so a missing __syncthreads between them is a race.
HopperChecker::Barrier& HopperChecker::use_barrier(const void* barrier, Use use) {
  if (checker_.memory_.nearest(number(barrier)).space != Region::shared)
    checker_.misuse("a barrier must lie in shared memory");
  checker_.check_alignment(barrier, 8);
  checker_.check_access(barrier, 8, use);
  if (use == Use::write && !barriers_.contains(barrier)) {
    const int engine = new_tma_engine();
    barriers_[barrier].engine = engine;
  }
  if (!barriers_.contains(barrier))
    checker_.misuse("a barrier is used before its init, which a __syncthreads() must follow");
  return barriers_[barrier];
}

void HopperChecker::init_barrier(const void* barrier) { use_barrier(barrier, Use::write); }

void HopperChecker::arrive(const void* barrier) {
  checker_.check_second_writes();
  Barrier& known = use_barrier(barrier, Use::read);
  checker_.ordering_.release(checker_.thread_, known.open_round);
}

void HopperChecker::end_round(const void* barrier) { barriers_[barrier].last_round = barriers_[barrier].open_round; }

void HopperChecker::begin_wait(const void* barrier) {
  use_barrier(barrier, Use::read);
  checker_.begin_waiting(Checker::Thread::asleep);
}

void HopperChecker::end_wait(const void* barrier) {
  checker_.ordering_.clock_of(emulator::running_thread()).merge(barriers_[barrier].last_round);
}

HopperChecker::Started HopperChecker::start() {
  return {checker_.ordering_.tick(), checker_.thread_, checker_.this_line()};
}

void HopperChecker::start_copy(const void* barrier, Bytes tile, std::span<const Bytes> sources) {
  Barrier& known = use_barrier(barrier, Use::read);
  const Started& copy = known.copies.emplace_back(start());
  for (const Bytes source : sources) {
    check_access(source, Use::read, known.engine, copy);
    record_sectors(Operation::global_load, source);
  }
  if (checker_.memory_.nearest(number(tile.data())).space != Region::shared)
    checker_.misuse("an asynchronous copy must go to shared memory");
  check_access(tile, Use::write, known.engine, copy);
}

void HopperChecker::land_copy(const void* barrier) {
  Barrier& known = barriers_[barrier];
  const Time after = known.copies.front().time + 1;
  known.open_round.advance(known.engine, after, after);
  known.copies.pop_front();
}

void HopperChecker::start_store(Bytes tile, std::span<const Bytes> targets) {
  if (!stores_.contains(checker_.thread_)) stores_.insert({checker_.thread_, {new_tma_engine(), {}}});
  Stores& stores = stores_[checker_.thread_];
  const Started& store = stores.in_flight.emplace_back(start());
  check_access(tile, Use::read, stores.engine, store);
  for (const Bytes target : targets) {
    check_access(target, Use::write, stores.engine, store);
    record_sectors(Operation::global_store, target);
  }
}

/// The wait covers only TMA's reads. Its writes are over when the kernel is.
void HopperChecker::finish_store() {
  Stores& stores = stores_[checker_.thread_];
  checker_.ordering_.clock_of(checker_.thread_).advance(stores.engine, stores.in_flight.front().time + 1, 0);
  stores.in_flight.pop_front();
}

void HopperChecker::arrive_at_named(int id, bool waits) {
  checker_.check_second_writes();
  checker_.ordering_.release(checker_.thread_, named_barriers_[id].open_round);
  if (waits) checker_.begin_waiting(Checker::Thread::asleep);
}

void HopperChecker::open_named(int id) { named_barriers_[id].last_round = named_barriers_[id].open_round; }

void HopperChecker::leave_named(int id) {
  checker_.ordering_.clock_of(emulator::running_thread()).merge(named_barriers_[id].last_round);
}

std::optional<Fault> HopperChecker::unfinished_copy() const {
  for (const auto& [address, barrier] : barriers_) {
    if (barrier.copies.empty()) continue;
    const Started& copy = barrier.copies.front();
    return checker_.fault(Mistake::missing_wait,
                          "missing wait: the block ends while TMA may still be writing to it\n  started by " +
                              checker_.who(copy.thread, copy.line),
                          copy.line);
  }
  return std::nullopt;
}

int HopperChecker::warpgroup() const { return checker_.thread_ / warpgroup_size; }

void HopperChecker::join_warpgroup(bool to_multiply) {
  checker_.begin_waiting(Checker::Thread::asleep);
  if (to_multiply) checker_.record(Operation::matrix_multiply);
}

void HopperChecker::start_wgmma(std::span<const Bytes> operands) {
  Started wgmma = wgmmas_[warpgroup()].emplace_back(start());
  // No warp waits for another on a GPU, so each of the four must know for itself that the operands are there.
  for (int first = 0; first < warpgroup_size; first += warp_size) {
    wgmma.thread = warpgroup() * warpgroup_size + first;
    for (const Bytes vector : operands) check_access(vector, Use::read, first_engine + warpgroup(), wgmma);
    if (checker_.watch_->profile) checker_.profiler_.replay(wgmma.thread / warp_size);
  }
  checker_.steps_ += steps_per_vector * std::ssize(operands);
  checker_.end_overdue_sample();
}

void HopperChecker::finish_wgmma() {
  std::deque<Started>& in_flight = wgmmas_[warpgroup()];
  for (int i = 0; i < warpgroup_size; ++i) {
    Clock& clock = checker_.ordering_.clock_of(warpgroup() * warpgroup_size + i);
    clock.advance(first_engine + warpgroup(), in_flight.front().time + 1, 0);
  }
  in_flight.pop_front();
}

void HopperChecker::finish_thread() {
  if (const auto stores = stores_.find(checker_.thread_);
      stores != stores_.end() && !stores->second.in_flight.empty()) {
    const LineId line = stores->second.in_flight.front().line;
    checker_.stop(checker_.fault(
        Mistake::missing_wait,
        "missing wait: a thread returns while TMA may still be reading its tile\n  started by " +
            checker_.who(checker_.thread_, line) + "\n  No commit_stores() and wait_for_stores() have covered it.",
        line));
  }
  const auto in_flight = wgmmas_.find(warpgroup());
  if (in_flight == wgmmas_.end() || in_flight->second.empty()) return;
  const LineId line = in_flight->second.front().line;
  checker_.stop(checker_.fault(
      Mistake::missing_wait,
      "missing wait: a thread returns while wgmma may still be writing its sums\n  started by " +
          checker_.who(checker_.thread_, line) + "\n  No commit_wgmmas() and wait_for_wgmmas() have covered it.",
      line));
}

void HopperChecker::check_access(Bytes bytes, Use use, int engine, const Started& by) {
  if (bytes.empty()) return;
  const std::uintptr_t first = number(bytes.data());
  const Region& region = checker_.memory_.nearest(first);
  if (!region.holds(first, bytes.size()))
    checker_.stop(checker_.access_fault(Mistake::out_of_bounds, "out-of-bounds", region, first, bytes.size(), use));
  if (use == Use::write && !region.written)
    checker_.stop(
        checker_.access_fault(Mistake::write_to_input, "input changed by a", region, first, bytes.size(), use));
  if (!region.written || region.space == Region::program) return;

  const Ordering& ordering = checker_.ordering_;
  const Access as_thread{by.time, static_cast<std::uint16_t>(by.thread), use, by.line};
  const Access as_engine{by.time, static_cast<std::uint16_t>(engine), use, by.line};
  const std::size_t piece = widest_piece(first, bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    for (History& history : checker_.shadow_.of(first + at, piece)) {
      if (region.space == Region::shared) forget_other_blocks(history, ordering);
      if (region.space == Region::shared && use == Use::read && history.writer.time == 0) {
        checker_.stop(checker_.fault(
            Mistake::missing_wait,
            fmt::format("missing wait for {}\n  {}\n  Nothing has written it yet. Wait on the copy's barrier first.",
                        region.describe(first + at), describe(as_engine)),
            by.line));
      }
      if (const Access* earlier = find_race(history, as_thread, ordering))
        checker_.stop(race(&bytes[at], *earlier, as_engine));
      remember(history, as_engine, ordering);
    }
  }
}

std::string HopperChecker::describe(const Access& access) const {
  const char* use = access.use == Use::read ? "read" : "write";
  const uint3 block = checker_.ordering_.block_of(access);
  if (access.thread < first_engine)
    return fmt::format("{} by {}", use, checker_.who(access.thread, access.line, block));
  const std::string engine =
      is_copy(access) ? "TMA" : fmt::format("wgmma of warpgroup {}", access.thread - first_engine);
  const char* owner = emulator::cluster_size > 1 ? "the cluster that starts with block" : "block";
  return fmt::format("{} by {} of {} {}, started at {}", use, engine, owner, emulator::text_of(block),
                     checker_.source_.text_of(access.line));
}

Fault HopperChecker::race(const void* address, const Access& earlier, const Access& later) const {
  const char* advice = "No barrier lies between them.";
  if (is_copy(earlier)) advice = "No wait on the copy's barrier lies between them, or that expected too few bytes.";
  if (is_copy(earlier) && earlier.use == Use::read) advice = "No wait for that copy lies between them.";
  if (is_wgmma(earlier)) advice = "The tile is reused too early: wait_for_wgmmas() must come before it is handed back.";
  if (!checker_.ordering_.in_this_block(earlier)) advice = "Only another launch orders them.";
  const bool unawaited = is_copy(earlier) && checker_.ordering_.in_this_block(earlier);
  return checker_.fault(unawaited ? Mistake::missing_wait : Mistake::race,
                        fmt::format("{} {}\n  {}\n  {}\n  {}", unawaited ? "missing wait for" : "race on",
                                    checker_.memory_.nearest(number(address)).describe(number(address)),
                                    describe(earlier), describe(later), advice),
                        later.line, earlier.line);
}

Fault HopperChecker::deadlock() const {
  std::string report =
      "threads wait for ever: a barrier's arrivals or bytes do not add up, its parity is wrong, or "
      "wgmma lacks some of its 128 threads";
  std::vector<LineId> lines;
  for (int thread = 0; thread < std::ssize(checker_.threads_); ++thread) {
    const auto& waiting = checker_.threads_[thread];
    if (waiting.state == Checker::Thread::returned || std::ranges::count(lines, waiting.line) > 0) continue;
    lines.push_back(waiting.line);
    report += "\n  " + checker_.who(thread, waiting.line) + " waits";
  }
  return checker_.fault(Mistake::endless, report, lines.front(), lines.size() > 1 ? lines[1] : 0);
}

}  // namespace simt::checked

/// @file
/// Runs one block at a time on one CPU thread, and within it each CUDA thread until it returns or waits.
///
/// A CUDA thread that waits must keep its stack, so threads run on fibers. Most threads never wait, though. A fiber
/// therefore runs one thread after another as plain calls, and only a waiting thread costs a fiber of its own.
///
/// A block that waits for the whole grid is parked with its shared memory, and goes on once all others have had a turn.
#pragma once

#include <algorithm>
#include <bit>
#include <deque>
#include <exception>
#include <map>
#include <tuple>
#include <utility>

#include "simt/emulator/cluster.hpp"
#include "simt/emulator/saved_memory.hpp"
#include "simt/emulator/worker.hpp"

namespace simt::emulator {

alignas(1024) inline std::array<std::byte, most_cluster_blocks * dynamic_shared_stride> dynamic_shared_bytes;

/// A block whose threads all wait for the rest of the grid.
struct ParkedBlock {
  uint3 index;
  std::vector<Worker*> workers;
  std::any state;
  SavedMemory shared;
};

/// A lane that wants to know which others are at the same place.
struct Converging {
  Worker* worker;
  const void* place;
  unsigned* lanes;
};

class BlockRunner {
 public:
  void start_launch(BoundKernel kernel, std::size_t shared_bytes) {
    if (!parked_.empty()) drop_workers();  // The last launch has failed.
    kernel_ = kernel;
    shared_bytes_ = shared_bytes;
  }

  /// Starts block `blockIdx` with the rest of its cluster, or lets it go on from the grid's barrier.
  Outcome run_block() {
    start_block();
    if (!parked_.empty() && parked_.front().index.x == blockIdx.x && parked_.front().index.y == blockIdx.y &&
        parked_.front().index.z == blockIdx.z)
      unpark();
    while (next_thread_ < threads_ && !abandoned_) resume(idle_worker());
    while (!abandoned_ && (!woken_.empty() || wake_converged())) {
      Worker* worker = woken_.front();
      woken_.pop_front();
      resume(worker);
    }
    blockIdx.x = first_block_;
    if (!abandoned_ && alive_ == 0) return Outcome::finished;
    if (!abandoned_ && std::ssize(at_grid_barrier_) == alive_) return park();

    drop_workers();
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
    return Outcome::stuck;
  }

  [[noreturn]] void abandon(bool whole_block) {
    abandoned_ = whole_block;
    while (true) pause();
  }

  [[noreturn]] void fail(std::exception_ptr failure) {
    thrown_ = std::move(failure);
    abandon(true);
  }

  bool is_on_fiber(const void* frame) const {
    const Worker* worker = running_;
    return worker != nullptr && frame >= worker->stack.bottom() && frame < worker->stack.bottom() + stack_bytes;
  }

  int lane() const { return running_->thread % warp_size; }

  Worker& running() const { return *running_; }

  int barrier(bool vote) {
    votes_ += vote ? 1 : 0;
    at_barrier_.push_back(running_);
    open_barrier_if_full();
    pause();
    return counted_votes_;
  }

  void meet_warp(unsigned mask, void* offer, void (*combine)(const Offers&)) {
    Warp& warp = warps_[running_->thread / warp_size];
    warp.appointments[lane()] = {running_, mask, offer, combine};
    warp.waiting |= 1U << lane();
    hold_meeting_if_full(warp, mask);
    pause();
  }

  void sleep_on(const void* key) {
    asleep_[key].push_back(running_);
    pause();
  }

  void wake_all(const void* key) {
    std::vector<Worker*>& sleepers = asleep_[key];
    woken_.insert(woken_.end(), sleepers.begin(), sleepers.end());
    sleepers.clear();
  }

  void grid_barrier() {
    at_grid_barrier_.push_back(running_);
    pause();
  }

  unsigned active_lanes(const void* place) {
    unsigned lanes = 0;
    converging_.push_back({running_, place, &lanes});
    pause();
    return lanes;
  }

  void yield() {
    if (next_thread_ == threads_) wake_converged();
    woken_.push_back(running_);
    pause();
  }

  bool has_ended(int rank) const {
    const int warps = threads_per_block() / warp_size;
    return std::all_of(&warps_[rank * warps], &warps_[rank * warps] + warps,
                       [](const Warp& w) { return w.alive == 0; });
  }

  bool is_cooperative() const { return kernel_.is_cooperative; }

  std::any block_state;

 private:
  /// Threads that are stuck will never go on, so this gives up their stacks.
  void drop_workers() {
    idle_.clear();
    woken_.clear();
    at_barrier_.clear();
    at_grid_barrier_.clear();
    converging_.clear();
    parked_.clear();
    workers_.clear();
  }

  /// The checks keep shared memory elsewhere, and save it themselves.
  Outcome park() {
    ParkedBlock& block =
        parked_.emplace_back(ParkedBlock{blockIdx, std::exchange(at_grid_barrier_, {}), std::move(block_state)});
    if (observer == nullptr) {
      block.shared.save(dynamic_shared_bytes.data(), shared_bytes_);
      block.shared.save_thread_locals();
    }
    return Outcome::parked;
  }

  void unpark() {
    ParkedBlock& block = parked_.front();
    block.shared.restore();
    block_state = std::move(block.state);
    next_thread_ = threads_;
    alive_ = static_cast<int>(block.workers.size());
    for (Warp& warp : warps_) warp.alive = 0;
    for (const Worker* worker : block.workers)
      warps_[worker->thread / warp_size].alive |= 1U << worker->thread % warp_size;
    woken_.assign(block.workers.begin(), block.workers.end());
    parked_.pop_front();
  }

  /// In each warp, the lanes that are earliest in the code go on together. They may yet catch up with the others.
  bool wake_converged() {
    if (converging_.empty()) return false;
    std::array<std::pair<const void*, unsigned>, max_threads_per_block / warp_size> earliest{};
    for (const Converging& lane : converging_) {
      auto& [place, lanes] = earliest[lane.worker->thread / warp_size];
      if (place == nullptr || lane.place < place) std::tie(place, lanes) = std::pair(lane.place, 0U);
      if (lane.place == place) lanes |= 1U << lane.worker->thread % warp_size;
    }
    std::erase_if(converging_, [&](const Converging& lane) {
      const auto [place, lanes] = earliest[lane.worker->thread / warp_size];
      *lane.lanes = lanes;
      if (lane.place == place) woken_.push_back(lane.worker);
      return lane.place == place;
    });
    return true;
  }

  void start_block() {
    block_state.reset();
    asleep_.clear();
    threads_ = alive_ = threads_per_cluster();
    first_block_ = next_block_ = blockIdx.x;
    next_thread_ = votes_ = 0;
    abandoned_ = false;
    next_index_ = {0, 0, 0};
    for (int first = 0; first < threads_; first += warp_size) {
      Warp& warp = warps_[first / warp_size];
      warp.alive = all_lanes >> std::max(first + warp_size - threads_, 0);
      warp.waiting = 0;
    }
  }

  Worker* idle_worker() {
    if (!idle_.empty()) {
      Worker* worker = idle_.back();
      idle_.pop_back();
      return worker;
    }
    const auto body = [this](boost::context::fiber&& scheduler) -> boost::context::fiber {
      scheduler_ = std::move(scheduler);
      while (true) {
        while (next_thread_ < threads_) run_next_thread();
        idle_.push_back(running_);
        pause();
      }
    };
    Worker& worker = workers_.emplace_back();
    worker.fiber = {std::allocator_arg, GuardedStack::Loan{worker.stack.bottom()}, body};
    return &worker;
  }

  void run_next_thread() {
    running_->thread = next_thread_++;
    threadIdx = running_->index = next_index_;
    blockIdx.x = running_->block = next_block_;
    if (++next_index_.x == blockDim.x) {
      next_index_.x = 0;
      if (++next_index_.y == blockDim.y) next_index_ = {0, 0, (next_index_.z + 1) % blockDim.z};
      if (next_index_.y == 0 && next_index_.z == 0) ++next_block_;
    }

    if (observer) observer->start_thread(running_->thread, __builtin_frame_address(0));
    try {
      kernel_.run(kernel_.arguments);
    } catch (...) {
      thrown_ = std::current_exception();  // It must not leave the fiber.
    }
    if (thrown_) {
      if (observer) observer->leave_kernel({});
      abandon(true);
    }
    if (observer) observer->finish_thread();
    running_->copies.clear();
    running_->open_group = running_->repeats = 0;

    // Nobody waits for a thread that has returned, so it may have been the last that others were waiting for.
    --alive_;
    if (!at_barrier_.empty()) open_barrier_if_full();
    Warp& warp = warps_[running_->thread / warp_size];
    warp.alive &= ~(1U << lane());
    for (unsigned rest = warp.waiting; rest != 0; rest &= (rest - 1) & warp.waiting) {
      hold_meeting_if_full(warp, warp.appointments[std::countr_zero(rest)].mask);
    }
  }

  void open_barrier_if_full() {
    if (std::ssize(at_barrier_) < alive_) return;
    if (observer) observer->open_barrier();
    counted_votes_ = std::exchange(votes_, 0);
    woken_.insert(woken_.end(), at_barrier_.begin(), at_barrier_.end());
    at_barrier_.clear();
  }

  void hold_meeting_if_full(Warp& warp, unsigned mask) {
    const unsigned invited = mask & warp.alive;
    if (invited == 0 || (warp.waiting & invited) != invited) return;

    const Appointment& first = warp.appointments[std::countr_zero(invited)];
    Offers offers{};
    for (unsigned rest = invited; rest != 0; rest &= rest - 1) {
      const Appointment& appointment = warp.appointments[std::countr_zero(rest)];
      if (appointment.mask != mask || appointment.combine != first.combine) return;  // It is at another meeting.
      offers[std::countr_zero(rest)] = appointment.offer;
    }
    if (observer) observer->hold_meeting(mask, invited);
    first.combine(offers);
    warp.waiting &= ~invited;
    for (unsigned rest = invited; rest != 0; rest &= rest - 1) {
      woken_.push_back(warp.appointments[std::countr_zero(rest)].worker);
    }
  }

  void resume(Worker* worker) {
    running_ = worker;
    threadIdx = worker->index;
    blockIdx.x = worker->block;
    worker->fiber = std::move(worker->fiber).resume();
    running_ = nullptr;
  }

  void pause() { scheduler_ = std::move(scheduler_).resume(); }

  BoundKernel kernel_{};
  std::size_t shared_bytes_ = 0;
  int threads_ = 0, alive_ = 0, next_thread_ = 0;
  uint3 next_index_{};
  unsigned first_block_ = 0, next_block_ = 0;  // Along x. They differ only within a cluster.
  bool abandoned_ = false;
  std::exception_ptr thrown_;

  std::deque<Worker> workers_;  // Kept between launches: making a stack costs far more than running a thread.
  std::vector<Worker*> idle_;
  std::deque<Worker*> woken_;
  Worker* running_ = nullptr;
  boost::context::fiber scheduler_;

  std::map<const void*, std::vector<Worker*>> asleep_;
  std::vector<Worker*> at_barrier_, at_grid_barrier_;
  std::vector<Converging> converging_;
  std::deque<ParkedBlock> parked_;  // In the order in which they will go on.
  int votes_ = 0, counted_votes_ = 0;
  std::array<Warp, max_threads_per_block / warp_size> warps_;
};

}  // namespace simt::emulator

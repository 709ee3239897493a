/// @file
/// Runs a grid on one CPU thread: block after block, and within a block each CUDA thread until it returns or waits.
///
/// A CUDA thread that waits must keep its stack, so threads run on fibers. Most threads never wait, though. A fiber
/// therefore runs one thread after another as plain calls, and only a waiting thread costs a fiber of its own.
#include "simt/emulator/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <sys/mman.h>

namespace simt::emulator {
namespace {

constexpr int max_threads_per_block = 1024;

/// A stack above a range that faults, so that an overflow stops the program rather than corrupting a neighbour.
/// Boost has one too, but Debian's static build of it cannot be loaded into a running program.
struct GuardedStack {
  static constexpr std::size_t usable = 64 << 10, guard = 64 << 10;

  static boost::context::stack_context allocate() {
    void* bottom = mmap(nullptr, guard + usable, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bottom == MAP_FAILED || mprotect(bottom, guard, PROT_NONE) != 0) throw std::bad_alloc();
    return {.size = usable, .sp = static_cast<char*>(bottom) + guard + usable};
  }

  static void deallocate(const boost::context::stack_context& stack) {
    munmap(static_cast<char*>(stack.sp) - usable - guard, guard + usable);
  }
};

struct AsyncCopy {
  static constexpr std::size_t bytes = 16;
  void* to;
  const void* from;
  int group;
};

/// A stack, and the CUDA thread that is using it.
struct Worker {
  boost::context::fiber fiber;
  int thread = 0;
  uint3 index{};
  std::vector<AsyncCopy> copies;  // Started, and not yet waited for.
  int open_group = 0;
};

/// A lane that waits for others.
struct Appointment {
  Worker* worker;
  unsigned mask;
  void* offer;
  void (*combine)(const Offers&);
};

struct Warp {
  unsigned alive = 0, waiting = 0;
  std::array<Appointment, warp_size> appointments{};
};

class Scheduler {
 public:
  /// Runs block `blockIdx`, and returns whether all its threads finished.
  bool run_block(BoundKernel kernel) {
    start_block(kernel);
    while (next_thread_ < threads_) resume(idle_worker());
    while (!woken_.empty()) {
      Worker* worker = woken_.front();
      woken_.pop_front();
      resume(worker);
    }
    if (alive_ == 0) return true;

    // The stuck threads will never go on, so give up their stacks.
    idle_.clear();
    at_barrier_.clear();
    workers_.clear();
    return false;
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

 private:
  void start_block(BoundKernel kernel) {
    kernel_ = kernel;
    threads_ = alive_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    next_thread_ = votes_ = 0;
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
    return &workers_.emplace_back(Worker{.fiber = {std::allocator_arg, GuardedStack(), body}});
  }

  void run_next_thread() {
    running_->thread = next_thread_++;
    threadIdx = running_->index = next_index_;
    if (++next_index_.x == blockDim.x) {
      next_index_.x = 0;
      if (++next_index_.y == blockDim.y) next_index_ = {0, 0, next_index_.z + 1};
    }

    kernel_.run(kernel_.arguments);
    running_->copies.clear();
    running_->open_group = 0;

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
    first.combine(offers);
    warp.waiting &= ~invited;
    for (unsigned rest = invited; rest != 0; rest &= rest - 1) {
      woken_.push_back(warp.appointments[std::countr_zero(rest)].worker);
    }
  }

  void resume(Worker* worker) {
    running_ = worker;
    threadIdx = worker->index;
    worker->fiber = std::move(worker->fiber).resume();
  }

  void pause() { scheduler_ = std::move(scheduler_).resume(); }

  BoundKernel kernel_{};
  int threads_ = 0, alive_ = 0, next_thread_ = 0;
  uint3 next_index_{};

  std::deque<Worker> workers_;  // Kept between launches: making a stack costs far more than running a thread.
  std::vector<Worker*> idle_;
  std::deque<Worker*> woken_;
  Worker* running_ = nullptr;
  boost::context::fiber scheduler_;

  std::vector<Worker*> at_barrier_;
  int votes_ = 0, counted_votes_ = 0;
  std::array<Warp, max_threads_per_block / warp_size> warps_;
};

// Never destroyed, since a program's static destructors may still launch kernels.
Scheduler& scheduler = *new Scheduler;
alignas(128) std::array<std::byte, emulator_facts.shared_bytes_per_block> dynamic_shared_bytes;

std::string text_of(unsigned x, unsigned y, unsigned z) {
  return '(' + std::to_string(x) + "," + std::to_string(y) + "," + std::to_string(z) + ")";
}

bool within(dim3 size, dim3 limit) {
  return size.x > 0 && size.y > 0 && size.z > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

void check_launch(dim3 grid, dim3 block, std::size_t shared_bytes) {
  const auto refuse = [](const std::string& what) { throw std::runtime_error("a GPU would refuse " + what); };
  if (!within(grid, {INT32_MAX, 65535, 65535})) {
    refuse("a grid of " + text_of(grid.x, grid.y, grid.z) + ": the limits are 1 to (2147483647,65535,65535)");
  }
  if (!within(block, {1024, 1024, 64}) || block.x * block.y * block.z > max_threads_per_block) {
    refuse("a block of " + text_of(block.x, block.y, block.z) + ": it holds 1 to 1024 threads, at most 64 along z");
  }
  if (shared_bytes > dynamic_shared_bytes.size()) {
    refuse(std::to_string(shared_bytes) + " bytes of shared memory: the limit is " +
           std::to_string(dynamic_shared_bytes.size()));
  }
}

}  // namespace

void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes, BoundKernel kernel) {
  check_launch(grid, block, shared_bytes);
  static std::mutex one_launch_at_a_time;  // Shared memory and the built-in variables are process-wide.
  const std::scoped_lock lock(one_launch_at_a_time);
  gridDim = grid;
  blockDim = block;
  for (unsigned z = 0; z < grid.z; ++z) {
    for (unsigned y = 0; y < grid.y; ++y) {
      for (unsigned x = 0; x < grid.x; ++x) {
        blockIdx = {x, y, z};
        if (!scheduler.run_block(kernel)) {
          throw std::runtime_error("deadlock in block " + text_of(x, y, z) +
                                   ": its threads wait at barriers or warp operations that the others never reach");
        }
      }
    }
  }
}

void* dynamic_shared_memory() { return dynamic_shared_bytes.data(); }
int lane() { return scheduler.lane(); }
int barrier(bool vote) { return scheduler.barrier(vote); }
void meet_warp(unsigned mask, void* offer, void (*combine)(const Offers&)) {
  scheduler.meet_warp(mask, offer, combine);
}

void start_copy(void* to, const void* from) {
  Worker& worker = scheduler.running();
  worker.copies.push_back({to, from, worker.open_group});
}

void commit_copies() { ++scheduler.running().open_group; }

void finish_copies(int groups_left_in_flight) {
  static constexpr std::array<std::byte, AsyncCopy::bytes> zeros{};
  Worker& worker = scheduler.running();
  auto copy = worker.copies.begin();
  for (; copy != worker.copies.end() && copy->group < worker.open_group - groups_left_in_flight; ++copy) {
    std::memcpy(copy->to, copy->from ? copy->from : zeros.data(), AsyncCopy::bytes);
  }
  worker.copies.erase(worker.copies.begin(), copy);
}

}  // namespace simt::emulator

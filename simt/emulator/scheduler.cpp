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
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <sys/mman.h>

#include "simt/emulator/failure.hpp"
#include "simt/emulator/observer.hpp"
#include "simt/emulator/rewritten.hpp"

namespace simt::emulator {
namespace {

constexpr int max_threads_per_block = 1024;

/// A stack above a range that faults, so that an overflow stops the program rather than corrupting a neighbour.
/// Boost has one too, but Debian's static build of it cannot be loaded into a running program.
class GuardedStack {
 public:
  GuardedStack() : mapping_(mmap(nullptr, guard + usable, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED || mprotect(mapping_, guard, PROT_NONE) != 0) throw std::bad_alloc();
  }
  GuardedStack(const GuardedStack&) = delete;
  GuardedStack& operator=(const GuardedStack&) = delete;
  ~GuardedStack() { munmap(mapping_, guard + usable); }

  char* bottom() const { return static_cast<char*>(mapping_) + guard; }

  /// Lends the stack to a fiber.
  struct Loan {
    boost::context::stack_context allocate() const { return {.size = usable, .sp = bottom + usable}; }
    static void deallocate(const boost::context::stack_context&) {}
    char* bottom;
  };

 private:
  static constexpr std::size_t usable = stack_bytes, guard = 64 << 10;
  void* mapping_;
};

struct AsyncCopy {
  static constexpr std::size_t bytes = 16;
  void* to;
  const void* from;
  int group;
};

/// A stack, and the CUDA thread that is using it.
struct Worker {
  /// A fiber's destructor would unwind its stack, which a kernel that was stopped between two instructions cannot bear.
  ~Worker() { std::construct_at(&fiber); }

  GuardedStack stack;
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
    while (next_thread_ < threads_ && !abandoned_) resume(idle_worker());
    while (!woken_.empty() && !abandoned_) {
      Worker* worker = woken_.front();
      woken_.pop_front();
      resume(worker);
    }
    if (alive_ == 0 && !abandoned_) return true;

    // The stuck threads will never go on, so give up their stacks.
    idle_.clear();
    woken_.clear();
    at_barrier_.clear();
    workers_.clear();
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
    return false;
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

  std::any block_state;

 private:
  void start_block(BoundKernel kernel) {
    block_state.reset();
    asleep_.clear();
    kernel_ = kernel;
    threads_ = alive_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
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
    if (++next_index_.x == blockDim.x) {
      next_index_.x = 0;
      if (++next_index_.y == blockDim.y) next_index_ = {0, 0, next_index_.z + 1};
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
    worker->fiber = std::move(worker->fiber).resume();
    running_ = nullptr;
  }

  void pause() { scheduler_ = std::move(scheduler_).resume(); }

  BoundKernel kernel_{};
  int threads_ = 0, alive_ = 0, next_thread_ = 0;
  uint3 next_index_{};
  bool abandoned_ = false;
  std::exception_ptr thrown_;

  std::deque<Worker> workers_;  // Kept between launches: making a stack costs far more than running a thread.
  std::vector<Worker*> idle_;
  std::deque<Worker*> woken_;
  Worker* running_ = nullptr;
  boost::context::fiber scheduler_;

  std::map<const void*, std::vector<Worker*>> asleep_;
  std::vector<Worker*> at_barrier_;
  int votes_ = 0, counted_votes_ = 0;
  std::array<Warp, max_threads_per_block / warp_size> warps_;
};

// Never destroyed, since a program's static destructors may still launch kernels.
Scheduler& scheduler = *new Scheduler;
alignas(1024) std::array<std::byte, emulator_facts.shared_bytes_per_block> dynamic_shared_bytes;

bool within(dim3 size, dim3 limit) {
  return size.x > 0 && size.y > 0 && size.z > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

}  // namespace

std::string why_refused(dim3 grid, dim3 block, std::size_t shared_bytes) {
  const std::string refusal = "a GPU would refuse ";
  if (!within(grid, {INT32_MAX, 65535, 65535})) {
    return refusal + "a grid of " + text_of({grid.x, grid.y, grid.z}) +
           ": the limits are 1 to (2147483647,65535,65535)";
  }
  if (!within(block, {1024, 1024, 64}) || block.x * block.y * block.z > max_threads_per_block) {
    return refusal + "a block of " + text_of({block.x, block.y, block.z}) +
           ": it holds 1 to 1024 threads, at most 64 along z";
  }
  if (shared_bytes > dynamic_shared_bytes.size()) {
    return refusal + std::to_string(shared_bytes) + " bytes of shared memory: the limit is " +
           std::to_string(dynamic_shared_bytes.size());
  }
  return "";
}

Observer* observer = nullptr;

std::string text_of(uint3 index) {
  return '(' + std::to_string(index.x) + "," + std::to_string(index.y) + "," + std::to_string(index.z) + ")";
}

void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes, BoundKernel kernel) {
  const std::string refusal = why_refused(grid, block, shared_bytes);
  static std::mutex one_launch_at_a_time;  // Shared memory and the built-in variables are process-wide.
  const std::scoped_lock lock(one_launch_at_a_time);
  gridDim = grid;
  blockDim = block;
  if (observer) {
    observer->run_grid({grid, block, shared_bytes, kernel, SIMT_CALLER(), refusal},
                       [&] { return scheduler.run_block(kernel); });
    return;
  }

  if (!refusal.empty()) throw Failure(Failure::refused, refusal);
  for (unsigned z = 0; z < grid.z; ++z) {
    for (unsigned y = 0; y < grid.y; ++y) {
      for (unsigned x = 0; x < grid.x; ++x) {
        blockIdx = {x, y, z};
        if (!scheduler.run_block(kernel)) {
          throw Failure(Failure::deadlock,
                        "deadlock in block " + text_of(blockIdx) +
                            ": its threads wait at barriers or warp operations that the others never reach");
        }
      }
    }
  }
}

void fail(const Failure& failure) {
  if (observer) observer->leave_kernel(SIMT_CALLER());
  scheduler.fail(std::make_exception_ptr(failure));
}

void trap() {
  if (observer) observer->leave_kernel(SIMT_CALLER());
  fail({Failure::trap, "thread " + text_of(threadIdx) + " of block " + text_of(blockIdx) + " called __trap()"});
}

void require_bounds(unsigned most_threads, unsigned, unsigned) {
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  if (threads <= most_threads) return;
  if (observer) observer->leave_kernel(SIMT_CALLER());
  fail({Failure::past_bounds, "a GPU would refuse a block of " + std::to_string(threads) +
                                  " threads: the kernel's __launch_bounds__ allow " + std::to_string(most_threads)});
}

bool in_kernel() { return scheduler.is_on_fiber(__builtin_frame_address(0)); }

void abandon_thread() { scheduler.abandon(false); }
void abandon_block() { scheduler.abandon(true); }

void* dynamic_shared_memory() { return observer ? observer->dynamic_shared_memory() : dynamic_shared_bytes.data(); }
int lane() { return scheduler.lane(); }
int running_thread() { return scheduler.running().thread; }
std::any& block_state() { return scheduler.block_state; }

void sleep_on(const void* key) { scheduler.sleep_on(key); }
void wake_all(const void* key) { scheduler.wake_all(key); }

int barrier(bool vote) {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->arrive_at_barrier();
  return scheduler.barrier(vote);
}

void meet_warp(unsigned mask, void* offer, void (*combine)(const Offers&), Purpose purpose) {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->arrive_at_meeting(mask, purpose);
  scheduler.meet_warp(mask, offer, combine);
}

void start_copy(void* to, const void* from) {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->start_copy(to, from);
  Worker& worker = scheduler.running();
  worker.copies.push_back({to, from, worker.open_group});
}

void commit_copies() { ++scheduler.running().open_group; }

void finish_copies(int groups_left_in_flight) {
  static constexpr std::array<std::byte, AsyncCopy::bytes> zeros{};
  const Intrinsic inside(SIMT_CALLER());
  Worker& worker = scheduler.running();
  auto copy = worker.copies.begin();
  for (; copy != worker.copies.end() && copy->group < worker.open_group - groups_left_in_flight; ++copy) {
    if (observer) observer->finish_copy(copy->to);
    std::memcpy(copy->to, copy->from ? copy->from : zeros.data(), AsyncCopy::bytes);
  }
  worker.copies.erase(worker.copies.begin(), copy);
}

void begin_atomic(const void* address, std::size_t bytes, bool compares) {
  if (observer == nullptr) return;
  observer->leave_kernel(SIMT_CALLER());
  observer->atomic(address, bytes, compares);
}

void end_atomic() {
  if (observer) observer->return_to_kernel(scheduler.running().thread);
}

void fence() {
  if (observer) observer->fence();
}

void fence_block() {}

}  // namespace simt::emulator

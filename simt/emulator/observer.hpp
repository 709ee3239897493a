/// @file
/// What the scheduler tells the checks in simt/checked. The plain emulator has no observer.
#pragma once

#include <any>
#include <cstddef>
#include <functional>
#include <string>

#include "simt/emulator/scheduler.hpp"

namespace simt::emulator {

/// A stack frame's link to its caller, as code with frame pointers lays it out on x86-64 and ARM64.
struct Caller {
  const Caller* above;
  const char* pc;  ///< Where the call will return to.
};

#define SIMT_CALLER() (*static_cast<const simt::emulator::Caller*>(__builtin_frame_address(0)))

/// For each fiber.
inline constexpr std::size_t stack_bytes = 256 << 10;

inline constexpr int max_threads_per_block = 1024;

/// How a block's turn has ended. A parked block waits at the grid's barrier, and needs another turn.
enum class Outcome { finished, parked, stuck };

struct Launch {
  dim3 grid, block;
  std::size_t shared_bytes;
  BoundKernel kernel;
  Caller caller;
  std::string refusal;  ///< Why a GPU would not run it, if so.
};

class HopperObserver;

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void allocated(const void* memory, std::size_t bytes) = 0;
  virtual void released(const void* memory) = 0;
  virtual void* dynamic_shared_memory() = 0;
  virtual bool admit_library_call() = 0;

  /// Chooses the blocks to run. `run_block` gives block `blockIdx` a turn.
  virtual void run_grid(const Launch& launch, const std::function<Outcome()>& run_block) = 0;

  /// The thread's own frames will lie below `stack_top`.
  virtual void start_thread(int thread, const void* stack_top) = 0;
  virtual void finish_thread() = 0;

  /// The running thread calls the emulator, whose own accesses are not the kernel's. The events below come in between.
  virtual void leave_kernel(Caller caller) = 0;
  virtual void return_to_kernel(int thread) = 0;

  virtual void arrive_at_barrier() = 0;
  virtual void open_barrier() = 0;
  virtual void arrive_at_meeting(unsigned mask, Purpose purpose) = 0;
  /// `present` are those of `mask`'s lanes in the running thread's warp that exist and have not returned.
  virtual void hold_meeting(unsigned mask, unsigned present) = 0;
  virtual void start_copy(void* to, const void* from) = 0;
  virtual void finish_copy(void* to) = 0;
  virtual void atomic(const void* address, std::size_t bytes, bool compares) = 0;
  virtual void fence(bool for_whole_grid) = 0;
  virtual void arrive_at_grid_barrier() = 0;
  /// Several warps meet. `key` stands for the group.
  virtual void arrive_at_group(const void* key) = 0;
  virtual void leave_group(const void* key) = 0;
  /// Other threads are about to run, but nothing is ordered.
  virtual void give_way() = 0;
  /// Stops the launch.
  virtual void misuse(const std::string& what) = 0;
  virtual HopperObserver& hopper() = 0;
};

extern Observer* observer;

/// Its number in its block.
int running_thread();

/// For as long as it lives, the running thread is in the emulator rather than in its kernel.
class Intrinsic {
 public:
  explicit Intrinsic(Caller caller) {
    if (observer) observer->leave_kernel(caller);
  }
  Intrinsic(const Intrinsic&) = delete;
  Intrinsic& operator=(const Intrinsic&) = delete;
  ~Intrinsic() {
    if (observer) observer->return_to_kernel(running_thread());
  }
};

/// Stops the running thread until one of its block calls `wake_all` with the same key.
void sleep_on(const void* key);
void wake_all(const void* key);

/// For instructions that keep something of their own for the running block. It is empty when a block starts.
std::any& block_state();

/// For the stand-ins for NVIDIA's libraries, which a sampled profile has no time for.
inline bool skips_library_call() { return observer && !observer->admit_library_call(); }

/// Lets the other threads go on, and never resumes the running one. Its block will count as unfinished.
[[noreturn]] void abandon_thread();
/// The same for all of the block's threads.
[[noreturn]] void abandon_block();

/// Such as "(3,0,0)".
std::string text_of(uint3 index);

}  // namespace simt::emulator

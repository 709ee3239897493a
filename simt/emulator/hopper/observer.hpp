/// @file
/// What Hopper's instructions tell the checks.
#pragma once

#include <cstddef>
#include <span>

namespace simt::emulator {

using Bytes = std::span<const std::byte>;

inline constexpr int warpgroup_size = 128;

/// All events are the running thread's, between leave_kernel and return_to_kernel.
class HopperObserver {
 public:
  virtual ~HopperObserver() = default;

  virtual void init_barrier(const void* barrier) = 0;
  virtual void arrive(const void* barrier) = 0;
  virtual void end_round(const void* barrier) = 0;
  virtual void begin_wait(const void* barrier) = 0;
  virtual void end_wait(const void* barrier) = 0;

  /// A barrier's copies land in the order in which they were started.
  virtual void start_copy(const void* barrier, Bytes tile, std::span<const Bytes> sources) = 0;
  virtual void land_copy(const void* barrier) = 0;

  /// So do a thread's stores.
  virtual void start_store(Bytes tile, std::span<const Bytes> targets) = 0;
  virtual void finish_store() = 0;

  virtual void arrive_at_named(int id, bool waits) = 0;
  virtual void open_named(int id) = 0;
  virtual void leave_named(int id) = 0;

  virtual void join_warpgroup(bool to_multiply) = 0;
  /// These come once, when the whole warpgroup is there. Its multiplications finish in order too.
  virtual void start_wgmma(std::span<const Bytes> operands) = 0;
  virtual void finish_wgmma() = 0;
};

}  // namespace simt::emulator

/// @file
/// The checks on Hopper's instructions. An engine's accesses are noted when a thread starts them, under the engine's
/// name. They are over only for a thread whose clock says so, and that comes from a wait.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "simt/checked/profiler.hpp"
#include "simt/checked/races.hpp"
#include "simt/emulator/hopper/observer.hpp"

namespace simt::checked {

class Checker;

class HopperChecker final : public emulator::HopperObserver {
 public:
  explicit HopperChecker(Checker& checker) : checker_(checker) {}

  void init_barrier(const void* barrier) override;
  void arrive(const void* barrier) override;
  void end_round(const void* barrier) override;
  void begin_wait(const void* barrier) override;
  void end_wait(const void* barrier) override;
  void start_copy(const void* barrier, emulator::Bytes tile, std::span<const emulator::Bytes> sources) override;
  void land_copy(const void* barrier) override;
  void start_store(emulator::Bytes tile, std::span<const emulator::Bytes> targets) override;
  void finish_store() override;
  void arrive_at_named(int id, bool waits) override;
  void open_named(int id) override;
  void leave_named(int id) override;
  void join_warpgroup(bool to_multiply) override;
  void start_wgmma(std::span<const emulator::Bytes> operands) override;
  void finish_wgmma() override;

  // From the Checker.
  void start_block();
  void finish_thread();
  /// For a block whose threads have all returned.
  std::optional<Fault> unfinished_copy() const;
  /// For a block in which a thread sleeps for ever.
  Fault deadlock() const;
  /// For two accesses of which at least one is an engine's.
  Fault race(const void* address, const Access& earlier, const Access& later) const;

 private:
  struct Started {
    Time time;
    int thread;
    LineId line;
  };
  struct Barrier {
    int engine;
    Clock open_round, last_round;
    std::deque<Started> copies;
  };

  struct Stores {
    int engine;
    std::deque<Started> in_flight;
  };

  int new_tma_engine();
  Barrier& use_barrier(const void* barrier, Use use);
  void record_sectors(Operation operation, emulator::Bytes bytes);
  Started start();
  void check_access(emulator::Bytes bytes, Use use, int engine, const Started& by);
  std::string describe(const Access& access) const;
  int warpgroup() const;

  Checker& checker_;
  std::map<const void*, Barrier> barriers_;
  std::map<int, Barrier> named_barriers_;
  std::map<int, Stores> stores_;               // By thread.
  std::map<int, std::deque<Started>> wgmmas_;  // In flight, by warpgroup.
};

}  // namespace simt::checked

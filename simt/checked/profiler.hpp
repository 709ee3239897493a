/// @file
/// Puts a warp's requests together again, although its lanes ran one after another.
///
/// Each lane records where it has been. The replay always advances the lanes that are earliest in the source, all at
/// once. Lanes that skip a branch or leave a loop thus wait for the others after it, as they do on a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "simt/checked/source.hpp"

namespace simt::checked {

class Profiler {
 public:
  explicit Profiler(Source& source) : source_(source) {}

  void record(int thread, Caller caller, const void* stack_top, Operation operation, std::uintptr_t address = 0,
              int bytes = 0);
  void count_barrier(LineId line, int threads);

  /// For when the warp's lanes are all in one place.
  void replay(int warp);
  void replay_all();

  /// Adds the launch's counts to `kernel`, multiplied by `scale`.
  void report(KernelProfile& kernel, double scale) const;
  void clear();

 private:
  struct Tally {
    Counts counts;
    Request worst;
  };
  /// An instruction, and the calls that led to it.
  struct Place {
    std::vector<const char*> calls;  // Outermost first, so that comparing them gives the source's order.
    Operation operation;
    int bytes;
    Tally* tally;
  };
  struct Step {
    const Place* place;
    std::uintptr_t address;
  };

  static bool comes_first(const Place& a, const Place& b);
  static void count(const Place& place, Request& request);

  Source& source_;
  std::unordered_map<std::uint64_t, Place> places_;
  std::map<std::pair<LineId, Operation>, Tally> tallies_;
  std::array<std::vector<Step>, 1024> trails_;
};

}  // namespace simt::checked

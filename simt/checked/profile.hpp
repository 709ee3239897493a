/// @file
/// What a profile holds. A *request* is one instruction of one warp, as in Nsight Compute.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "simt/device_properties.hpp"

namespace simt::checked {

enum class Operation {
  global_load,
  global_store,
  global_atomic,
  shared_load,
  shared_store,
  shared_atomic,
  barrier,          ///< Counted once for the whole block.
  warp_exchange,    ///< A shuffle, a vote or __syncwarp.
  matrix_multiply,  ///< mma.sync.
  code,             ///< A stretch of the kernel without a branch. Fewer than 32 lanes mean divergence.
};

struct Counts {
  double requests = 0;
  double lanes = 0;         ///< That took part, over all requests.
  double bytes = 0;         ///< That the lanes asked for.
  double transactions = 0;  ///< 32-byte sectors of global memory, or passes through shared memory's banks.
  double ideal = 0;         ///< The fewest transactions that could have served the same requests.

  void add(const Counts& more, double times = 1) {
    requests += times * more.requests;
    lanes += times * more.lanes;
    bytes += times * more.bytes;
    transactions += times * more.transactions;
    ideal += times * more.ideal;
  }
};

struct Request {
  unsigned lanes = 0;                             ///< A bit for each that took part.
  int bytes = 0;                                  ///< For each lane.
  std::array<std::int64_t, warp_size> offsets{};  ///< From the 128-byte boundary below the lowest address.
  int transactions = 0, ideal = 0;
};

struct LineProfile {
  std::string file;
  int line = 0;
  Operation operation{};
  Counts counts;
  Request worst;  ///< For accesses: the request that wasted the most transactions.
};

/// All launches of one kernel. Counts are scaled up from the threads that ran to all of them.
struct KernelProfile {
  const void* function = nullptr;
  std::string name;
  std::int64_t launches = 0, blocks = 0, threads = 0, counted_threads = 0;
  bool cut_short = false;  ///< Threads were stopped on the way, so that ratios hold but totals are too low.
  std::vector<LineProfile> lines;
};

struct Profile {
  /// Whether to run only a few blocks of a large grid, and no library calls, which leaves the results undefined.
  bool sampled = false;
  std::vector<KernelProfile> kernels;
  int library_calls = 0;  ///< Of cuBLAS and its like, whose accesses are not counted.

  Counts total(Operation operation) const {
    Counts sum;
    for (const KernelProfile& kernel : kernels) {
      for (const LineProfile& line : kernel.lines) {
        if (line.operation == operation) sum.add(line.counts);
      }
    }
    return sum;
  }
};

}  // namespace simt::checked

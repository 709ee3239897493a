/// @file
/// Fourier transforms by cuFFT, which wants a plan for each shape.
#pragma once

#include <list>

#include "simt/blas.hpp"

namespace simt::gpu {

/// Plans hold tables, which transforms only read, so only the latest few are kept, and those that a CUDA graph may
/// still replay.
class FourierPlans {
 public:
  FourierPlans() = default;
  FourierPlans(const FourierPlans&) = delete;
  FourierPlans& operator=(const FourierPlans&) = delete;
  ~FourierPlans();

  bool can_run(Stream stream, const Fourier& grids) const;
  void run(Stream stream, const Fourier& grids);

 private:
  struct Plan {
    bool serves(const Fourier& other) const {
      return grids.rows == other.rows && grids.columns == other.columns && grids.count == other.count &&
             grids.inverse == other.inverse;
    }

    Fourier grids;
    int handle;
    std::size_t work_bytes;
    bool captured = false;
  };

  std::list<Plan> plans_;  // The latest first.
};

}  // namespace simt::gpu

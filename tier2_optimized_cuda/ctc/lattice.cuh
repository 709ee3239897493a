/// @file
/// What the CTC loss's kernels pass on to each other, and the steps on either side of the recursions.
#pragma once

#include "api/contract/problems/ctc.hpp"
#include "api/contract/rung.hpp"
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/ctc/probability.cuh"

namespace tierdnn::tier2 {

/// Links the places where one class occurs in a target.
struct LabelLink {
  int next;  ///< The target's length, after the last.
  bool is_first;
};

struct FrameSoftmax {
  __device__ float log2_probability(float logit) const { return (logit - shift) * 1.44269504F - log2_sum; }

  float shift, log2_sum;
};

// [lattice]
/// Beta is the alpha of the reversed frames and the reversed target. So one recursion serves both `directions`, and
/// each counts its steps and its states from its own start.
struct CtcLattice {
  /// The base 2 logarithms of the blank's probability, and then of each label's.
  __device__ float* emissions_at(std::int64_t n, int t) const { return emissions + (n * T + t) * (longest + 1); }
  /// For each state, the probability that the frames before this step lead to it.
  __device__ Probability* arrivals_at(std::int64_t n, int direction, int step) const {
    return arrivals + ((n * directions + direction) * (T + 1) + step) * 2 * (longest + 1);
  }

  /// Takes what arrives at the last blank after the last frame.
  __device__ void finish(int n, Probability arrived) const {
    const Probability p = likelihoods[n] = targets[n].is_valid ? arrived.normalised() : Probability{NAN, 0};
    const double cost = 0 - (p.exponent + log2(double{p.fraction})) * 0.69314718055994531;
    costs[n] = zero_infinity && isinf(cost) ? 0 : static_cast<float>(cost);
  }

  int T, N, longest, directions;
  CtcSequence* targets;
  LabelLink* links;         ///< `longest` for each sequence.
  FrameSoftmax* softmaxes;  ///< Frame t of sequence n is number t * N + n.
  float* emissions;
  Probability *arrivals, *likelihoods;
  float* costs;
  bool zero_infinity;
};
// [lattice]

/// A tensor of frames x sequences x classes.
template <class T>
struct CtcFrames {
  CtcFrames(const Tensor& tensor)
      : data(static_cast<T*>(tensor.data)), strides{tensor.strides[0], tensor.strides[1], tensor.strides[2]} {}
  __device__ T& operator()(int t, int n, int c) const { return data[t * strides[0] + n * strides[1] + c * strides[2]]; }

  T* data;
  std::int64_t strides[3];
};

/// The kernels on either side have a warp for each frame, and a lane asks for so many classes before it uses any.
inline constexpr int frames_per_block = 4, classes_in_flight = 8;

/// What every rung asks.
Support fits_lattice(const CtcLoss& p, const Context& context);

/// Takes the arrays from the workspace. A rung that keeps its arrivals on chip stores them only for a gradient.
CtcLattice take_lattice(const CtcLoss& p, bool stores_arrivals, Schedule& steps);

/// Fills in all that the recursions read.
void gather_emissions(const CtcLoss& p, const CtcLattice& lattice, simt::Stream stream);

/// Turns what they wrote into dx, if that is wanted.
void scatter_gradient(const CtcLoss& p, const CtcLattice& lattice, simt::Stream stream);

}  // namespace tierdnn::tier2

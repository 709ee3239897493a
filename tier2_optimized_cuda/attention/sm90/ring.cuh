/// @file
/// A ring of stages between a producer warp, which fills them, and the warps that read them.
#pragma once

#include "simt/hopper.cuh"

namespace tierdnn::tier2::attention::sm90 {

using namespace simt::hopper;

/// How many stages a ring can have, when so much of the block's shared memory is taken.
constexpr int stages_that_fit(std::size_t stage_bytes, std::size_t taken_bytes) {
  constexpr std::size_t system_and_barriers = 2048;
  return static_cast<int>((shared_kib * std::size_t{1024} - system_and_barriers - taken_bytes) / stage_bytes);
}

// [ring]
/// A warp's place in a ring. A barrier tells one lap from the next only by its parity.
struct Cursor {
  int index = 0, parity = 0;
};

/// Whole warps call these. A `Note` is what the producer has to say about a stage.
template <class Stage, int Size, class Note = char>
struct alignas(1024) Ring {
  /// Every lane reads a note, and so arrives for itself: compute-sanitizer does not let one lane vouch for the others.
  static constexpr unsigned arriving_lanes = std::is_same_v<Note, char> ? 1 : 32;

  /// Waits for the next stage to be free, and returns its index. On the first lap that is at once.
  __device__ int claim(Cursor& at) {
    empty[at.index].wait(at.parity ^ 1);
    __syncwarp();
    return advance(at);
  }

  /// Waits for the next stage to be full, and returns its index.
  __device__ int take(Cursor& at) {
    full[at.index].wait(at.parity);
    return advance(at);
  }

  __device__ void release(int index) {
    if constexpr (arriving_lanes == 1) __syncwarp();
    if (threadIdx.x % 32 < arriving_lanes) empty[index].arrive();
  }
  // [ring]

  __device__ void init(int reading_warps) {
    const int lane = threadIdx.x % 32;
    if (lane == 0) producers.init(1);
    if (lane >= Size) return;
    full[lane].init(1);
    empty[lane].init(reading_warps * arriving_lanes);
  }

  __device__ static int advance(Cursor& at) {
    const int index = at.index;
    at = index + 1 < Size ? Cursor{index + 1, at.parity} : Cursor{0, at.parity ^ 1};
    return index;
  }

  Stage stages[Size];
  Note notes[Size];
  Barrier full[Size], empty[Size];
  Barrier producers;  ///< For a Filler.
};

// [filler]
/// Fills stages for the producer warp. TMA knows where a tensor ends, but not where a shorter sequence does. What lies
/// between may be NaN, which a probability of 0 would not hide. So such a stage lands on a barrier of the producer's
/// own, and is cleared before anyone else sees it.
struct Filler {
  /// `load(barrier)` starts the copies of so many bytes. Rows of the stage from `clear_from` on must be zeros.
  template <class Stage, class Load>
  __device__ __forceinline__ void fill(Stage& stage, Barrier& full, int bytes, int clear_from, const Load& load) {
    const bool is_first_lane = threadIdx.x % 32 == 0;
    Barrier& landed = clear_from == nowhere ? full : own;
    if (is_first_lane) {
      landed.arrive_expecting(bytes);
      load(landed);
    }
    if (clear_from == nowhere) return;
    own.wait(parity);
    parity ^= 1;
    stage.clear_from(clear_from);
    fence_for_engines();
    __syncwarp();
    if (is_first_lane) full.arrive();
  }
  // [filler]

  /// For a tile of `rows` tokens from `first` on, in a sequence of some `length`, in a tensor of `size` tokens.
  __device__ static int row_to_clear_from(int first, int rows, int length, int size) {
    return length < min(first + rows, size) ? max(length - first, 0) : nowhere;
  }

  static constexpr int nowhere = -1;

  Barrier& own;
  int parity = 0;
};

}  // namespace tierdnn::tier2::attention::sm90

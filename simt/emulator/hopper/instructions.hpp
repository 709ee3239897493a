/// @file
/// The emulator's twins of simt/gpu/hopper.cuh. Copies and multiplications happen as late as they may, at the wait
/// that covers them, so that a missing wait gives wrong results here too.
#pragma once

#include <cstdint>

#include "simt/emulator/launch.hpp"
#include "simt/tensor_map.hpp"

struct CUtensorMap_st {
  simt::hopper::GlobalTensor tensor;
  unsigned along_w = 0, along_n = 0;  ///< For boxes.
  unsigned windows = 0;               ///< For windows, as are the ranges.
  simt::hopper::WindowRange w{}, h{};
};

namespace simt::hopper {

/// The emulator keeps an A100's shared memory, so a ring of tiles is shorter here than on an H100.
inline constexpr int shared_kib = emulator_properties.shared_bytes_per_block / 1024 + 1;

template <class T>
T& shared_tiles() {
  return *dynamic_shared<T>();
}

/// From the start of dynamic shared memory, which is where tiles must lie.
unsigned shared_address(const void* memory);

class alignas(8) Barrier {
 public:
  void init(int arrivals);
  void arrive();
  void arrive_expecting(int bytes);
  void wait(int parity);

  // For cuda::barrier.
  int parity() const;
  /// Starts a plain copy, and makes the present round wait for it.
  void copy_and_expect(void* to, const void* from, std::size_t bytes, std::size_t alignment);

 private:
  void count_arrival(int bytes);
  bool land_next_copy();
  void end_round_if_complete();

  std::uint32_t arrivals_ : 15, arrivals_missing_ : 15, parity_ : 1;
  std::int32_t bytes_missing_;  // Negative if bytes land before they are expected.
};

inline void prefetch(const CUtensorMap&) {}
void load_box(void* tile, const CUtensorMap& map, Barrier& landed, int c, int w, int h, int n);
void load_windows(void* tile, const CUtensorMap& map, Barrier& landed, int c, int w, int h, int n,
                  std::uint16_t offset_w, std::uint16_t offset_h);

/// One wgmma, but for its sums.
struct Product {
  struct Operand {
    bool operator==(const Operand&) const = default;
    std::uint64_t descriptor;
    bool transposed;
  };
  bool operator==(const Product&) const = default;

  Element element;
  int columns;
  Operand a, b;
};

void start_wgmma(float* sums, const Product& product);
void finish_wgmmas(int groups_left_in_flight);

template <class T, bool TransposedA, bool TransposedB, int Count>
void wgmma(float (&sums)[Count], std::uint64_t a, std::uint64_t b) {
  static_assert(Count % 32 == 0 && Count <= 128, "the columns must be 64, 128, 192 or 256");
  static_assert(sizeof(T) == 2 || !(TransposedA || TransposedB), "wgmma cannot transpose TF32");
  start_wgmma(sums, {element_of<T>, 2 * Count, {a, TransposedA}, {b, TransposedB}});
}

inline void begin_wgmmas() {}
void commit_wgmmas();

template <int InFlight>
void wait_for_wgmmas() {
  finish_wgmmas(InFlight);
}

template <int Count>
void pin(float (&)[Count]) {}

}  // namespace simt::hopper

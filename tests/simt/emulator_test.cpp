/// @file
/// What only the emulator does: software 16-bit floats, and errors where a GPU would hang.
#include <cmath>
#include <thread>

#include <doctest/doctest.h>

#include "simt/kernel.cuh"

namespace {

__global__ void wait_for_each_other() {
  if (threadIdx.x == 0) {
    __syncthreads();
  } else {
    __syncwarp();
  }
}

__global__ void count_those_who_stay(int* count) {
  if (threadIdx.x >= 40) return;
  *count = __syncthreads_count(1) * 100 + __popc(__ballot_sync(simt::all_lanes, 1));
}

__global__ void give_up_after_a_barrier() {
  __syncthreads();
  if (threadIdx.x == 3) __trap();
}

/// Every finite value must come back, and every point between two must go to the nearer, or on a tie to the even one.
template <class T>
void check_all_roundings(std::uint16_t largest_bits, double largest, double smallest) {
  const auto value_of = [](unsigned bits) -> double { return std::bit_cast<T>(static_cast<std::uint16_t>(bits)); };
  const auto bits_of = [](double value) -> unsigned { return std::bit_cast<std::uint16_t>(T(value)); };
  CHECK(value_of(1) == smallest);
  CHECK(value_of(largest_bits) == largest);
  int wrong = 0;
  for (unsigned bits = 0; bits < largest_bits; ++bits) {
    const double tie = (value_of(bits) + value_of(bits + 1)) / 2;
    const bool right = bits_of(value_of(bits)) == bits && bits_of(-value_of(bits)) == (bits | 0x8000) &&
                       bits_of(tie) == bits + bits % 2 && bits_of(std::nextafter(tie, 0)) == bits &&
                       bits_of(std::nextafter(tie, largest)) == bits + 1;
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(bits_of(1e-300) == 0);
  CHECK(value_of(bits_of(1e300)) == INFINITY);
  CHECK(value_of(bits_of(-INFINITY)) == -INFINITY);
  CHECK(std::isnan(value_of(bits_of(NAN))));
}

}  // namespace

TEST_CASE("software half and bfloat16 round correctly from double") {
  check_all_roundings<simt::Half>(0x7BFF, 65504, 0x1p-24);
  check_all_roundings<simt::BFloat16>(0x7F7F, 0x1.FEp127, 0x1p-133);
}

TEST_CASE("nobody waits for a thread that has returned, and a deadlock is an error that can be survived") {
  CHECK_THROWS_WITH(simt::launch(wait_for_each_other, 1, 32, 0, nullptr),
                    doctest::Contains("deadlock in block (0,0,0)"));
  int count = 0;
  simt::launch(count_those_who_stay, 1, 64, 0, nullptr, &count);
  CHECK(count == 4008);
}

TEST_CASE("__trap() fails the launch") {
  CHECK_THROWS_WITH(simt::launch(give_up_after_a_barrier, 2, 64, 0, nullptr),
                    "thread (3,0,0) of block (0,0,0) called __trap()");
}

TEST_CASE("launches from several host threads take turns") {
  const auto launch_often = [] {
    for (int i = 0, count = 0; i < 200; ++i) {
      simt::launch(count_those_who_stay, 2, 32, 0, nullptr, &count);
      CHECK(count == 3232);
    }
  };
  const std::jthread first(launch_often), second(launch_often);
}

TEST_CASE("a launch that a GPU would refuse is refused") {
  CHECK_THROWS_WITH(simt::launch(wait_for_each_other, 0, 1, 0, nullptr), doctest::Contains("a grid of (0,1,1)"));
  CHECK_THROWS_WITH(simt::launch(wait_for_each_other, dim3(1, 65536), 1, 0, nullptr), doctest::Contains("a grid of"));
  CHECK_THROWS_WITH(simt::launch(wait_for_each_other, 1, dim3(33, 32), 0, nullptr), doctest::Contains("a block of"));
  CHECK_THROWS_WITH(simt::launch(wait_for_each_other, 1, 1, 1 << 20, nullptr), doctest::Contains("shared memory"));
}

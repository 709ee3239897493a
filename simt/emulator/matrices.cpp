#include "simt/emulator/matrices.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "simt/emulator/scheduler.hpp"
#include "simt/float16.hpp"

namespace simt::emulator {
namespace {

/// With a lane missing, a GPU's result is undefined. Here the registers are left as they were.
bool whole_warp(const Offers& offers) { return std::ranges::count(offers, nullptr) == 0; }

struct Row {
  std::array<std::uint16_t, 8> cells;
  unsigned* blocks;
};

template <bool Transposed>
void deal_out_rows(const Offers& offers) {
  if (!whole_warp(offers)) return;
  const auto of_lane = [&](int l) -> Row& { return *static_cast<Row*>(offers[l]); };
  for (int l = 0; l < warp_size; ++l) {
    for (int block = 0; block < 4; ++block) {
      const auto cell = [&](int i, int j) -> unsigned {
        return Transposed ? of_lane(8 * block + j).cells[i] : of_lane(8 * block + i).cells[j];
      };
      of_lane(l).blocks[block] = cell(l / 4, l % 4 * 2) | cell(l / 4, l % 4 * 2 + 1) << 16;
    }
  }
}

struct Fragments {
  float* sums;
  unsigned words[6];
};

template <class T>
void multiply(const Offers& offers) {
  if (!whole_warp(offers)) return;
  constexpr int per_word = 4 / sizeof(T), depth = 8 * per_word;
  constexpr unsigned bits_read = sizeof(T) == 4 ? 0xFFFFE000 : 0xFFFFFFFF;  // TF32 ignores float's last 13 bits.
  float rows[24][depth];                                                    // a's 16, then b's 8.
  for (int l = 0; l < warp_size; ++l) {
    for (int i = 0; i < 6; ++i) {
      const unsigned word = static_cast<Fragments*>(offers[l])->words[i] & bits_read;
      std::ranges::copy(std::bit_cast<std::array<T, per_word>>(word),
                        &rows[i % 3 * 8 + l / 4][(i / 3 * 4 + l % 4) * per_word]);
    }
  }
  for (int l = 0; l < warp_size; ++l) {
    for (int i = 0; i < 4; ++i) {
      float sum = 0;
      for (int k = 0; k < depth; ++k) sum += rows[i / 2 * 8 + l / 4][k] * rows[16 + l % 4 * 2 + i % 2][k];
      static_cast<Fragments*>(offers[l])->sums[i] += sum;
    }
  }
}

}  // namespace

void exchange_rows(unsigned (&blocks)[4], const uint4& row, bool transposed) {
  Row mine{std::bit_cast<decltype(Row::cells)>(row), blocks};
  meet_warp(all_lanes, &mine, transposed ? deal_out_rows<true> : deal_out_rows<false>, {Purpose::load_matrices});
}

template <class T>
void multiply_fragments(float* sums, const unsigned (&a)[4], unsigned b0, unsigned b1) {
  Fragments mine{sums, {a[0], a[1], b0, a[2], a[3], b1}};
  meet_warp(all_lanes, &mine, multiply<T>, {Purpose::multiply_matrices});
}

template void multiply_fragments<Half>(float*, const unsigned (&)[4], unsigned, unsigned);
template void multiply_fragments<BFloat16>(float*, const unsigned (&)[4], unsigned, unsigned);
template void multiply_fragments<float>(float*, const unsigned (&)[4], unsigned, unsigned);

}  // namespace simt::emulator

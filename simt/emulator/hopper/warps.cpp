/// @file
/// What warps do together on Hopper: named barriers, stmatrix and movmatrix.
#include <bit>

#include "simt/emulator/hopper/block.hpp"
#include "simt/emulator/warp.hpp"

namespace simt::hopper {
namespace {

void come_to(int id, int threads, bool waits) {
  if (id < 1 || id > 15) misuse("a named barrier's number must be 1 to 15: 0 is __syncthreads()'s");
  if (threads < 1 || threads % warp_size != 0) misuse("a named barrier must expect whole warps");
  id += 16 * cluster_rank();  // Each block has its own.
  NamedBarrier& barrier = this_block().named_barriers[id];
  if (barrier.arrived > 0 && barrier.expected != threads)
    misuse("threads disagree on how many a named barrier expects");
  barrier.expected = threads;
  if (checks()) checks()->arrive_at_named(id, waits);
  if (++barrier.arrived == threads) {
    barrier.arrived = 0;
    if (checks()) checks()->open_named(id);
    emulator::wake_all(&barrier);
  } else if (waits) {
    emulator::sleep_on(&barrier);
  }
  if (waits && checks()) checks()->leave_named(id);
}

/// One lane's share of four 8 x 8 matrices, and the row of them that it gets.
struct Shares {
  std::array<std::array<std::uint16_t, 2>, 4> blocks;
  std::array<std::uint16_t, 8> row;
};

template <bool Transposed>
void gather_rows(const emulator::Offers& offers) {
  if (std::ranges::count(offers, nullptr) > 0) return;
  const auto of_lane = [&](int l) -> Shares& { return *static_cast<Shares*>(offers[l]); };
  for (int l = 0; l < warp_size; ++l) {
    for (int cell = 0; cell < 8; ++cell) {
      const int i = Transposed ? cell : l % 8, j = Transposed ? l % 8 : cell;
      of_lane(l).row[cell] = of_lane(4 * i + j / 2).blocks[l / 8][j % 2];
    }
  }
}

}  // namespace

void wait_at(int id, int threads) {
  const emulator::Intrinsic inside(SIMT_CALLER());
  come_to(id, threads, true);
}

void arrive_at(int id, int threads) {
  const emulator::Intrinsic inside(SIMT_CALLER());
  come_to(id, threads, false);
}

uint4 gather_row(const unsigned (&blocks)[4], bool transposed) {
  Shares mine{std::bit_cast<decltype(Shares::blocks)>(blocks), {}};
  emulator::meet_warp(all_lanes, &mine, transposed ? gather_rows<true> : gather_rows<false>,
                      {emulator::Purpose::load_matrices});
  return std::bit_cast<uint4>(mine.row);
}

unsigned transpose_matrix(unsigned block) {
  // All four blocks are this one, so each lane is given column lane % 8, and wants a word of column lane / 4.
  const auto column = std::bit_cast<std::array<unsigned, 4>>(gather_row({block, block, block, block}, true));
  return emulator::shuffle(all_lanes, column, emulator::lane() / 4)[emulator::lane() % 4];
}

}  // namespace simt::hopper

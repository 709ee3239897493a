#include "simt/emulator/wmma.hpp"

#include <algorithm>
#include <cstdint>

#include "simt/emulator/misuse.hpp"

namespace simt::emulator {
namespace {

struct Parts {
  FragmentPart* sums;
  const FragmentPart *a, *b;
};

void do_nothing(const Offers&) {}

void multiply_parts(const Offers& offers) {
  if (std::ranges::count(offers, nullptr) > 0) return;  // A GPU's result is undefined, and the checks report it.
  const auto parts_of = [&](int lane) { return *static_cast<Parts*>(offers[lane]); };
  const auto for_each_cell = [&](auto Parts::* matrix, const auto& visit) {
    for (int lane = 0; lane < warp_size; ++lane) {
      auto& [shape, values] = *(parts_of(lane).*matrix);
      for (int i = 0; i < shape.rows * shape.columns / warp_size; ++i) visit(shape.cell_of(lane, i), values[i]);
    }
  };

  using Cell = FragmentShape::Cell;
  double a[32][16], b[32][16];
  const int depth = parts_of(0).a->shape.columns;
  for_each_cell(&Parts::a, [&](Cell at, double value) { a[at.row][at.column] = value; });
  for_each_cell(&Parts::b, [&](Cell at, double value) { b[at.row][at.column] = value; });
  for_each_cell(&Parts::sums, [&](Cell at, double& sum) {
    for (int k = 0; k < depth; ++k) sum += a[at.row][k] * b[at.column][k];
  });
}

}  // namespace

void begin_fragment_access(const void* memory, std::size_t pitch_bytes) {
  if (reinterpret_cast<std::uintptr_t>(memory) % 16 != 0 || pitch_bytes % 16 != 0) {
    const Intrinsic inside(SIMT_CALLER());
    misuse("WMMA needs a matrix whose address and leading dimension are multiples of 16 bytes");
  }
  meet_warp(all_lanes, &memory, do_nothing, {Purpose::order_memory});
}

void multiply_add(FragmentPart& sums, const FragmentPart& a, const FragmentPart& b) {
  Parts mine{&sums, &a, &b};
  meet_warp(all_lanes, &mine, multiply_parts, {Purpose::multiply_matrices});
  // A GPU needs two `mma.sync` for 256 sums, so a profile must count two.
  if (sums.shape.rows * sums.shape.columns == 256)
    meet_warp(all_lanes, &mine, do_nothing, {Purpose::multiply_matrices});
}

}  // namespace simt::emulator

/// @file
/// What `<mma.h>` asks of the emulator.
#pragma once

#include <cstddef>

namespace simt::emulator {

/// A matrix in blocks of 8 rows, which are numbered downwards first. Of each block, lane l holds `run` neighbours in
/// row l / 4.
struct FragmentShape {
  struct Cell {
    int row, column;
  };

  constexpr Cell cell_of(int lane, int element) const {
    const int block = element / run, blocks_down = rows / 8;
    return {block % blocks_down * 8 + lane / 4, (block / blocks_down * 4 + lane % 4) * run + element % run};
  }

  int rows, columns, run;
};

/// One lane's elements. A double holds those of any type exactly.
struct FragmentPart {
  FragmentShape shape;
  double values[16];
};

/// Checks the alignment, and waits for the warp.
void begin_fragment_access(const void* memory, std::size_t pitch_bytes);

/// sums += a times the transpose of b. The whole warp must call.
void multiply_add(FragmentPart& sums, const FragmentPart& a, const FragmentPart& b);

}  // namespace simt::emulator

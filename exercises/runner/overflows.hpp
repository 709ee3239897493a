/// @file
/// Notes where an int overflows in an answer's kernels. The compiler calls the hooks, and the int then wraps around.
#pragma once

#include "simt/checked/checked.hpp"

namespace lab {

/// The line of an overflow in the launch that has just been skimmed, or 0. The next launch starts afresh.
/// One in a later block that has no work does no harm: an offset may be worked out before its guard.
int take_overflow(const simt::checked::Spread& spread);

/// Lines, or 0 for none. A sum may wrap around and back again without harm, and a product hardly can.
struct Overflows {
  int latest = 0, first_product = 0;
};

Overflows overflows();
void forget_overflows();

}  // namespace lab

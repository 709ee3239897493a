/// @file
/// Finds `kernel<<<grid, block>>>(arguments)`.
#pragma once

#include "simt/front_end/tokens.hpp"

namespace simt::front_end {

/// The places of three tokens.
struct Launch {
  int kernel;   ///< Where the expression that names the kernel starts.
  int opening;  ///< The first `<` of three.
  int closing;  ///< The first `>` of three.
};

/// Whether `<<<` starts at `i`. Some editors write it as `<< <`, which nvcc accepts.
bool opens_launch(const Passage& tokens, int i);

/// Those that are well formed.
std::vector<Launch> find_launches(const Passage& tokens);

}  // namespace simt::front_end

/// @file
/// A host compiler lets any function call any other, but nvcc keeps the host's and the device's apart.
#pragma once

#include <map>
#include <string>

#include "simt/front_end/tokens.hpp"

namespace simt::front_end {

/// Why nvcc would refuse a call, by the place of the called name. Names are not looked up as a compiler does it, so a
/// name that may mean two things is let through.
std::map<int, std::string> find_calls_across_sides(const Passage& tokens, std::string_view preprocessed);

}  // namespace simt::front_end

/// @file
/// Finds the functions and variables that are declared with CUDA's keywords.
#pragma once

#include "simt/front_end/tokens.hpp"

namespace simt::front_end {

/// Each number is the place of a token.
struct Declaration {
  /// The place of a keyword that comes before the first name, or a negative number.
  int find(const Passage& tokens, std::string_view keyword) const;
  bool has(const Passage& tokens, std::string_view keyword) const { return find(tokens, keyword) >= 0; }

  int first = 0;
  int last = 0;            ///< Its `;`, or the end of its body.
  std::vector<int> names;  ///< `__device__ int a, b;` has two. A lambda's is the token before its parameters.
  bool is_function = false;
  int body = -1;  ///< A function's `{`, if it is defined here.
  bool at_namespace_scope = false;
};

/// Those with `__global__`, `__device__`, `__constant__`, `__managed__` or `__shared__`.
std::vector<Declaration> find_declarations(const Passage& tokens);

}  // namespace simt::front_end

/// @file
/// What the files of tier 0 share: their loops, and the record that makes a definition a rung.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "api/contract/rung.hpp"

namespace tierdnn::tier0 {

/// `for (const auto [n, c] : each_index(N, C))` is nested loops, with the last index innermost. No size is 0.
template <class Integer, std::size_t Rank>
class IndexRange {
 public:
  struct End {};

  explicit IndexRange(std::array<Integer, Rank> sizes) : sizes_(sizes) {}
  IndexRange begin() const { return *this; }
  static End end() { return {}; }

  std::array<Integer, Rank> operator*() const { return at_; }
  bool operator!=(End) const { return at_[0] < sizes_[0]; }
  void operator++() {
    std::size_t axis = Rank - 1;
    while (++at_[axis] == sizes_[axis] && axis > 0) at_[axis--] = 0;
  }

 private:
  std::array<Integer, Rank> at_{}, sizes_;
};

template <class Integer, class... Rest>
IndexRange<Integer, 1 + sizeof...(Rest)> each_index(Integer first, Rest... rest) {
  return IndexRange<Integer, 1 + sizeof...(Rest)>({first, rest...});
}

/// Calls `body(i, j)` for every i < I and j < J, spread over the CPU's cores. No two calls may write the same cell.
void in_parallel(int I, int J, const std::function<void(int, int)>& body);

template <class Problem>
Rung reference(void (*run)(const Problem&, const Context&)) {
  return make_rung<Problem>({"reference", "the definition, summed in double and rounded once"}, always, run);
}

}  // namespace tierdnn::tier0

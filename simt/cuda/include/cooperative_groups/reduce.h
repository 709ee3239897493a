/// @file
/// Reductions and scans over a tile or a coalesced group. Each is one meeting of its members.
#pragma once

#include "cooperative_groups.h"

namespace cooperative_groups {

#define SIMT_OPERATION(name, result)                \
  template <class T>                                \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };

SIMT_OPERATION(plus, a + b)
SIMT_OPERATION(less, b < a ? b : a)
SIMT_OPERATION(greater, a < b ? b : a)
SIMT_OPERATION(bit_and, a& b)
SIMT_OPERATION(bit_or, a | b)
SIMT_OPERATION(bit_xor, a ^ b)
#undef SIMT_OPERATION

template <class T, class Operation>
struct Contribution {
  T value;
  Operation* operation;
};

/// As a tree, like the shuffles that a GPU uses.
template <class T, class Operation>
T reduce(const partition& group, T value, Operation operation) {
  Contribution<T, Operation> mine{value, &operation};
  group.meet(mine, [](Contribution<T, Operation>** all, unsigned count) {
    for (unsigned half = std::bit_ceil(count) / 2; half > 0; half /= 2) {
      for (unsigned i = 0; i < half && i + half < count; ++i)
        all[i]->value = (*all[i]->operation)(all[i]->value, all[i + half]->value);
    }
    for (unsigned i = 1; i < count; ++i) all[i]->value = all[0]->value;
  });
  return mine.value;
}

template <class T, class Operation = plus<T>>
T inclusive_scan(const partition& group, T value, Operation operation = {}) {
  Contribution<T, Operation> mine{value, &operation};
  group.meet(mine, [](Contribution<T, Operation>** all, unsigned count) {
    for (unsigned i = 1; i < count; ++i) all[i]->value = (*all[i]->operation)(all[i - 1]->value, all[i]->value);
  });
  return mine.value;
}

template <class T, class Operation = plus<T>>
T exclusive_scan(const partition& group, T value, Operation operation = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, operation), 1);
  return group.thread_rank() == 0 ? T() : before;
}

}  // namespace cooperative_groups

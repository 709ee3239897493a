/// @file
/// What the library knows of an operation besides its rungs. Each file of api/operations/ defines it for one primitive.
#pragma once

#include <algorithm>
#include <string_view>

#include "api/operations/common/arguments.hpp"
#include "api/operations/common/checks.hpp"
#include "api/operations/common/problem_line.hpp"

namespace tierdnn {

/// What TIERDNN_VERIFY needs to know in order to tell rounding from a fault.
struct Numerics {
  double reduction_length = 1;            ///< The terms of one result's sum.
  cudnnMathType_t math = CUDNN_FMA_MATH;  ///< Any other allows TF32.
  bool rounds_each_step = false;          ///< Whether a result is rounded to its type, and then used again.
  const Tensor* opaque = nullptr;         ///< A buffer that holds values of several types, and so cannot be compared.
  const Tensor* logarithms = nullptr;     ///< A result that is rightly -inf where there was nothing to add up.
};

/// For sums that share out `terms` among the `results`.
inline Numerics summing(const Tensor& terms, const Tensor& results) {
  return {std::max(static_cast<double>(terms.elements()) / static_cast<double>(results.elements()), 1.0)};
}

// [operation]
/// The problem's type is hidden here, as in a Rung.
struct Operation {
  std::string_view name;
  std::size_t problem_bytes;
  void (*validate)(const void* problem);
  Arguments (*arguments)(void* problem);
  void (*describe)(ProblemLine&, const void* problem);  ///< Names the operation and its options.
  Numerics (*numerics)(const void* problem);
  bool (*equal)(const void* first, const void* second);
};
// [operation]

using Operations = std::vector<Operation>;

/// Gathers the overloads of `validate`, `arguments`, `describe` and, if it has sums, `numerics` for this problem.
template <class Problem>
Operation define_operation() {
  static_assert(std::is_trivially_copyable_v<Problem>, "a plan copies its problem as bytes");
  static_assert(std::is_same_v<decltype(&Problem::operator==), bool (Problem::*)(const Problem&) const>,
                "a base's comparison would let different problems share a plan");
  static constexpr auto typed = [](const void* p) -> const Problem& { return *static_cast<const Problem*>(p); };
  return {Problem::operation,
          sizeof(Problem),
          [](const void* p) { validate(typed(p)); },
          [](void* p) { return arguments(*static_cast<Problem*>(p)); },
          [](ProblemLine& line, const void* p) { describe(line, typed(p)); },
          []([[maybe_unused]] const void* p) {
            if constexpr (requires(const Problem& problem) { numerics(problem); }) return numerics(typed(p));
            return Numerics{};
          },
          [](const void* first, const void* second) { return typed(first) == typed(second); }};
}

template <class... Problems>
Operations define_operations() {
  return {define_operation<Problems>()...};
}

/// Null if there is none of that name.
const Operation* find_operation(std::string_view name);

template <class Problem>
const Operation& operation_of() {
  static const Operation& operation = *find_operation(Problem::operation);
  return operation;
}

template <class Problem>
void require_valid(const Problem& problem) {
  operation_of<Problem>().validate(&problem);
}

}  // namespace tierdnn

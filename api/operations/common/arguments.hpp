/// @file
/// The parts of a problem that change from call to call, while its plan stays the same.
#pragma once

#include <vector>

#include "api/contract/blend.hpp"
#include "api/contract/tensor.hpp"

namespace tierdnn {

/// One of a problem's tensors. It points into the problem, so that the data can be swapped.
struct Operand {
  Tensor* tensor;
  bool written;
  bool described = true;  ///< False for a plain buffer, whose type and layout the caller does not choose.
  bool optional = false;  ///< Whether its data may be null.

  Operand plain() const { return {tensor, written, false, optional}; }
  Operand if_given() const { return {tensor, written, described, true}; }
};

inline Operand reads(Tensor& tensor) { return {&tensor, false}; }
inline Operand writes(Tensor& tensor) { return {&tensor, true}; }

/// Where they lie in the problem. Leaving a scalar out is safe: each of its values then gets a plan of its own.
struct Arguments {
  std::vector<Operand> operands;  ///< The first gives a problem line its type and layout.
  std::vector<double*> scalars;
  std::vector<const int**> tables;  ///< Arrays in host memory.
};

inline std::vector<double*> scalars_of(Blend& blend) { return {&blend.alpha, &blend.beta}; }

/// Their values for one call, in the same order.
struct Bindings {
  std::vector<void*> pointers;
  std::vector<double> scalars;
  std::vector<const int*> tables;
};

}  // namespace tierdnn

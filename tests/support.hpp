/// @file
/// What the tests share. TIERDNN_DEVICE decides whether tiers 1 and 2 run on the emulator or on a GPU.
#pragma once

#include <functional>
#include <limits>
#include <string>

#include <doctest/doctest.h>

#include "tools/problems/trial.hpp"

namespace tierdnn::tests {

using namespace tools;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double NaN = std::numeric_limits<double>::quiet_NaN();

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// `OnTier handle(1)` is a handle on that tier.
using OnTier = Handle;

/// `OWNED(Pooling)` is a new pooling descriptor.
#define OWNED(Kind) \
  tierdnn::Owner<cudnn##Kind##Descriptor_t, cudnnCreate##Kind##Descriptor, cudnnDestroy##Kind##Descriptor>()

struct TensorDescriptor : decltype(OWNED(Tensor)) {
  TensorDescriptor() = default;
  explicit TensorDescriptor(const Dims& dims, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    check(cudnnSetTensorNdDescriptorEx(*this, CUDNN_TENSOR_NCHW, type, static_cast<int>(dims.size()), dims.data()));
  }
};

/// Every line that `{a|b}` choices in the pattern stand for.
std::vector<std::string> expand(const std::string& pattern);

/// Runs the problems on every rung that accepts them, with the `given` tensors in place of the seeded ones.
/// The outputs named in `expected` must match within `tolerance`, relative to each element, or on a rung that is not
/// exact within the type's. Some rung of each tier must run, though tier 2 may leave out doubles and integers.
void check_example(const std::string& pattern, const Results& given, const Results& expected, double tolerance = 0);

/// Whether the last call ran on this rung, which was forced. If not, it must have given a reason.
bool has_run(const Handle& handle, const tierdnnRung_t& rung);

/// Holds tier 0's backward pass against central differences of its forward pass, in double.
/// The gradient for a tensor "x" is the backward line's "dx", and the forward line's result is "y".
void check_gradients(const std::string& forward, const std::string& backward, const std::vector<std::string>& inputs,
                     const std::string& output = "y");

/// A backward line's results must not depend on which tier ran its forward pass, nor which runs the line itself.
void check_tier_pairs(const std::string& backward);

double dot(const Values& a, const Values& b);

/// The status must be `expected`, and the last error must contain `words`.
void check_refused(cudnnStatus_t status, const std::string& words, cudnnStatus_t expected = CUDNN_STATUS_BAD_PARAM);

/// The library must refuse the problems in the same way.
void check_refused(const std::string& pattern, const std::string& words,
                   cudnnStatus_t expected = CUDNN_STATUS_BAD_PARAM);

/// Winograd and FFT round inside their transforms, so not even small whole numbers come out exactly.
inline bool is_exact(const tierdnnRung_t& rung) {
  return rung.name != std::string("winograd") && rung.name != std::string("fft");
}

/// Whether a line of a table says "only", and does not name this rung. A CPU then need not run it.
bool is_spared(const std::string& problem, const tierdnnRung_t& rung);

/// The lines of all tables in tests/problems, expanded.
std::vector<std::string> problem_table();

}  // namespace tierdnn::tests

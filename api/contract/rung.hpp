/// @file
/// The contract between the library and its tiers. A rung is one way to compute one operation.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "simt/facts.hpp"

namespace simt {
class Blas;
}  // namespace simt

namespace tierdnn {

/// What a rung may use besides its problem. Other calls may be running, so it writes only to its outputs, to this
/// workspace and to a simt::Scratch of its own.
struct Context {
  simt::Stream stream;
  simt::Facts device;
  simt::Blas* blas;  ///< Tier 2 only.
  void* workspace;   ///< As large as the rung asked for, and aligned to 16 bytes.
};

/// A rung's answer to "can you run this?".
struct Verdict {
  const char* reason_to_decline = nullptr;
};

inline constexpr Verdict accept{};
constexpr Verdict decline(const char* reason) { return {reason}; }

constexpr Verdict first_objection(std::initializer_list<Verdict> verdicts) {
  for (const Verdict verdict : verdicts) {
    if (verdict.reason_to_decline) return verdict;
  }
  return accept;
}

/// What a rung says about itself.
struct About {
  const char* name;
  const char* idea;
  int algorithm = 0;          ///< For a convolution, the value of cuDNN's `algo` argument that asks for this rung.
  bool tensor_cores = false;  ///< Whether it uses them where the math type allows.
  bool steady = false;      ///< Whether its verdict and workspace depend on nothing but the problem's line and tensors.
  bool on_request = false;  ///< Whether it runs only when asked for, since one value can spoil unrelated results.
};

/// A rung has no state. Its problem is valid, and every pointer is one that the rung's device can use.
template <class Problem>
struct Rung {
  About about;
  Verdict (*applies)(const Problem&, const Context&) = [](const Problem&, const Context&) { return accept; };
  void (*run)(const Problem&, const Context&);
  std::size_t (*workspace)(const Problem&, const Context&) = [](const Problem&, const Context&) {
    return std::size_t{0};
  };
  /// An estimate in microseconds, for ladders whose best rung depends on the problem. The cheapest goes first.
  double (*cost)(const Problem&, const Context&) = nullptr;
};

/// A rung with its problem's type hidden, so that one list and one dispatcher serve every operation.
struct AnyRung {
  template <class Problem>
  AnyRung(const Rung<Problem>& rung)
      : operation(Problem::operation),
        about(rung.about),
        applies(untyped(rung.applies)),
        workspace(untyped(rung.workspace)),
        run(untyped(rung.run)),
        cost(rung.cost ? untyped(rung.cost) : nullptr) {}

  template <class Result>
  using Step = std::function<Result(const void* problem, const Context&)>;

  std::string_view operation;
  About about;
  Step<Verdict> applies;
  Step<std::size_t> workspace;
  Step<void> run;
  Step<double> cost;  ///< May be empty.

 private:
  template <class Result, class Problem>
  static Step<Result> untyped(Result (*step)(const Problem&, const Context&)) {
    return [step](const void* problem, const Context& context) {
      return step(*static_cast<const Problem*>(problem), context);
    };
  }
};

/// Rungs in order of preference.
using Rungs = std::vector<AnyRung>;

inline Rungs join(std::initializer_list<Rungs> lists) {
  Rungs all;
  for (const Rungs& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// Each tier lists its rungs in its own rungs.cpp.
namespace tier0 {
Rungs rungs();
}  // namespace tier0
namespace tier1 {
Rungs rungs();
}  // namespace tier1
namespace tier2 {
Rungs rungs();
}  // namespace tier2

}  // namespace tierdnn

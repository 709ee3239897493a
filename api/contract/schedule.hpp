/// @file
/// What a rung does for one problem: the arrays that it takes from the workspace, and the work that it launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "api/contract/workspace.hpp"
#include "simt/device_properties.hpp"

namespace simt {
class Blas;
}  // namespace simt

namespace tierdnn {

/// What a rung may use besides its problem. Other calls may be running, so it writes only to its outputs, to this
/// workspace and to a simt::Scratch of its own.
struct Context {
  simt::Stream stream;
  simt::DeviceProperties device;
  simt::Blas* blas;  ///< Tier 2 only.
  void* workspace;   ///< As large as the rung asked for, and aligned to 16 bytes.
};

// [schedule]
/// A rung lists its steps once. A dry run of that list gives the workspace's size or the cost, so neither can
/// disagree with what is launched.
class Schedule {
 public:
  enum class Purpose { run, find_workspace, find_cost };

  /// The cost of a step that nobody has modelled. Such rungs come last, in their ladder's order.
  static constexpr double no_estimate = std::numeric_limits<double>::infinity();

  Schedule(const Context& context, Purpose purpose)
      : context(context), purpose_(purpose), cutter_(purpose == Purpose::run ? context.workspace : nullptr) {}

  /// An array in the workspace. In a dry run it is only an aligned address.
  template <class T>
  T* take(std::int64_t count) {
    alignas(16) static std::byte nowhere[16];
    T* array = cutter_.take<T>(count);
    return array ? array : reinterpret_cast<T*>(nowhere);
  }

  /// A step that should take so long. A dry run does not call `launch`.
  template <class Launch>
  void add(double microseconds, const Launch& launch) {
    cost += microseconds;
    if (purpose_ == Purpose::run) launch();
  }

  /// A size query has no pointers, and must allow for the worst. A cost assumes the usual.
  bool may_be_misaligned(const void* data) const { return !data && purpose_ == Purpose::find_workspace; }
  std::size_t workspace_bytes() const { return cutter_.used(); }

  const Context& context;
  double cost = 0;

 private:
  Purpose purpose_;
  WorkspaceCutter cutter_;
};
// [schedule]

}  // namespace tierdnn

/// @file
/// Ownership of the C interface's objects.
#pragma once

#include <utility>

#include "error.hpp"

namespace tierdnn {
inline namespace v0 {

/// The type of `adopt`.
struct Adopt {};
/// Tells a constructor to take over a raw object.
inline constexpr Adopt adopt{};

/// The type of `borrow`.
struct Borrow {};
/// Tells a constructor to use a raw object that stays the caller's.
inline constexpr Borrow borrow{};

/// The base of every descriptor: the one owner of a raw object, to which it converts.
template <class Raw, cudnnStatus_t (*create)(Raw*), cudnnStatus_t (*destroy)(Raw)>
class Owner {
 public:
  /// Creates an object, for the C interface to set.
  Owner() { check(create(&raw_)); }
  /// Takes `raw` over, and destroys it in the end.
  Owner(Adopt, Raw raw) noexcept : raw_(raw) {}
  /// Leaves the other owner empty.
  Owner(Owner&& other) noexcept : raw_(other.release()) {}
  /// Destroys the present object first.
  Owner& operator=(Owner&& other) noexcept {
    destroy(std::exchange(raw_, other.release()));
    return *this;
  }
  ~Owner() { destroy(raw_); }

  /// The raw object, or null once it has been released or moved.
  Raw get() const noexcept { return raw_; }
  /// The same, for passing to a C function.
  operator Raw() const noexcept { return raw_; }
  /// Makes the caller the owner.
  [[nodiscard]] Raw release() noexcept { return std::exchange(raw_, nullptr); }

 private:
  Raw raw_ = nullptr;
};

}  // namespace v0
}  // namespace tierdnn

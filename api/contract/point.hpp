/// @file
/// Positions and sizes in space. Every image has three spatial axes here; a flat one has depth 1.
#pragma once

#include <cstdint>

namespace tierdnn {

/// Arithmetic on points goes axis by axis, so one line of code is the formula for 1, 2 and 3 dimensions.
struct Point {
  int d, h, w;

  constexpr bool operator==(const Point&) const = default;
  constexpr Point operator+(Point b) const { return {d + b.d, h + b.h, w + b.w}; }
  constexpr Point operator-(Point b) const { return {d - b.d, h - b.h, w - b.w}; }
  constexpr Point operator*(Point b) const { return {d * b.d, h * b.h, w * b.w}; }
  constexpr Point operator/(Point b) const { return {d / b.d, h / b.h, w / b.w}; }
  constexpr Point operator+(int b) const { return {d + b, h + b, w + b}; }
  constexpr Point operator-(int b) const { return {d - b, h - b, w - b}; }
};

constexpr std::int64_t volume(Point size) { return std::int64_t{size.d} * size.h * size.w; }

constexpr bool inside(Point at, Point size) {
  return at.d >= 0 && at.d < size.d && at.h >= 0 && at.h < size.h && at.w >= 0 && at.w < size.w;
}

/// `for (const Point at : each_point(size))` is three nested loops, with w innermost.
class each_point {
 public:
  struct End {};

  constexpr explicit each_point(Point size) : at_{size.h > 0 && size.w > 0 ? 0 : size.d, 0, 0}, size_(size) {}
  constexpr each_point begin() const { return *this; }
  static constexpr End end() { return {}; }

  constexpr Point operator*() const { return at_; }
  constexpr bool operator!=(End) const { return at_.d < size_.d; }
  constexpr void operator++() {
    if (++at_.w < size_.w) return;
    at_.w = 0;
    if (++at_.h < size_.h) return;
    at_.h = 0;
    ++at_.d;
  }

 private:
  Point at_, size_;
};

}  // namespace tierdnn

/// @file
/// The part of a window that meets the image. A window may be nearly all padding, so no loop visits that.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "api/contract/point.hpp"

namespace tierdnn::tier0 {

/// `for (const Point at : box)` goes from `first` through `size` points along each axis, in row-major order.
struct Box {
  struct Cursor {
    Point operator*() const { return first + *offset; }
    bool operator!=(each_point::End end) const { return offset != end; }
    void operator++() { ++offset; }

    Point first;
    each_point offset;
  };

  Cursor begin() const { return {first, each_point(size)}; }
  static each_point::End end() { return {}; }

  Point first, size;
};

/// Along one axis: the first i < count for which 0 <= start + i * step < size, and how many there are.
inline std::pair<int, int> steps_inside(std::int64_t start, std::int64_t step, int count, int size) {
  if (step < 0) return steps_inside(size - 1 - start, -step, count, size);  // The same in a mirror.
  const auto steps_to_reach = [&](std::int64_t edge) {
    return static_cast<int>(std::clamp<std::int64_t>((edge - start + step - 1) / step, 0, count));
  };
  const int first = steps_to_reach(0);
  return {first, steps_to_reach(size) - first};
}

/// The points i < count for which start + i * step is inside an image of this size.
inline Box steps_inside(Point start, Point step, Point count, Point size) {
  const auto [d, depth] = steps_inside(start.d, step.d, count.d, size.d);
  const auto [h, height] = steps_inside(start.h, step.h, count.h, size.h);
  const auto [w, width] = steps_inside(start.w, step.w, count.w, size.w);
  return {{d, h, w}, {depth, height, width}};
}

/// The cells of a window that are inside an image of this size.
inline Box cells_inside(Box window, Point size) {
  const Box steps = steps_inside(window.first, {1, 1, 1}, window.size, size);
  return {window.first + steps.first, steps.size};
}

}  // namespace tierdnn::tier0

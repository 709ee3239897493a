/// @file
/// A tensor's memory, fenced so that a stray write or a changed input is noticed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/common/handle.hpp"
#include "tools/problems/line.hpp"

namespace tierdnn::tools {

/// Elements in row-major order, whatever their type and layout in memory.
using Values = std::vector<double>;

/// An element type, with its name in a problem line.
struct ElementType {
  const char* name;
  cudnnDataType_t type;
  int bytes;
  double tolerance;  ///< The largest error() that rounding explains.
  void (*encode)(double value, std::byte* to);
  double (*decode)(const std::byte* from);
  int lanes = 1;  ///< How many neighbouring channels share a vector.
};

const std::vector<ElementType>& element_types();
const ElementType& element_type(cudnnDataType_t type);

/// Where a tensor's elements lie.
struct Arrangement {
  cudnnDataType_t type;
  Dims dims;
  Dims strides;   ///< In vectors, for a type that has lanes.
  int shift = 0;  ///< In elements, past a 256-byte boundary.
};

/// Refuses sizes below 1, and a tensor too large for these tools.
std::int64_t count_of(const Dims& dims);

/// nhwc puts channels innermost, chwn the batch; gaps leaves unused cells after every row, plane and image.
Dims strides_of(const Dims& dims, const std::string& layout);

/// Enough for a timing to see ordinary data. A prime, so that no two rows are alike.
inline constexpr int repeated_values = 16381;

/// Fills `count` neighbouring elements with the values, again and again, which takes a GPU no time.
void fill_by_repeating(const Handle& handle, void* data, std::int64_t count, cudnnDataType_t type,
                       const Values& values);

/// A workspace or a reserve: bytes that start as NaN, whose contents are the library's business.
class ScratchBuffer {
 public:
  ScratchBuffer(const Handle& handle, std::size_t bytes, bool filled = true);
  void* data() const;
  /// Throws if the bytes on either side have changed.
  void check_fences() const;

 private:
  Memory memory_;
};

class Buffer {
 public:
  /// Without values, the memory stays as it was allocated.
  Buffer(const Handle& handle, std::string name, Arrangement arrangement, const Values& values, bool written);

  const std::string& name() const { return name_; }
  const Arrangement& arrangement() const { return arrangement_; }
  bool written() const { return written_; }
  void* data() const { return static_cast<std::byte*>(memory_.data()) + first_; }

  Values read() const;
  void write(const Values& values);

  /// Takes the present contents as those that check_fences() expects.
  void remember();
  /// Throws if anything has changed but the elements of a written tensor.
  void check_fences() const;

 private:
  template <class Visit>
  void for_each_offset(const Visit& visit) const;

  std::string name_;
  Arrangement arrangement_;
  bool written_;
  std::size_t first_;
  std::vector<std::byte> expected_;
  Memory memory_;
};

}  // namespace tierdnn::tools

#include "tools/problems/buffer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include <fmt/ranges.h>

#include "simt/float16.hpp"
#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {
namespace {

constexpr std::size_t fence_bytes = 512;
constexpr std::byte fence_byte{0xFF};  // Reads as NaN in every floating-point type.
constexpr double max_cells = 1 << 30;

template <class T>
ElementType describe(const char* name, cudnnDataType_t type, double tolerance, int lanes = 1) {
  const auto encode = [](double value, std::byte* to) {
    if constexpr (std::is_integral_v<T>) {  // fmin turns the NaN of an unset output into the largest value.
      value = std::fmax(std::fmin(std::rint(value), std::numeric_limits<T>::max()), std::numeric_limits<T>::min());
    }
    *reinterpret_cast<T*>(to) = static_cast<T>(value);
  };
  const auto decode = [](const std::byte* from) -> double { return *reinterpret_cast<const T*>(from); };
  return {name, type, sizeof(T), tolerance, encode, decode, lanes};
}

/// The same cells with strides in elements: a vector's lanes become an axis of their own, after the channels'.
Arrangement in_elements(Arrangement arrangement) {
  const int lanes = element_type(arrangement.type).lanes;
  if (lanes == 1) return arrangement;
  auto& [type, dims, strides, shift] = arrangement;
  for (int& stride : strides) stride = static_cast<int>(std::min<double>(1.0 * stride * lanes, max_cells));
  dims[1] /= lanes;
  dims.insert(dims.begin() + 2, lanes);
  strides.insert(strides.begin() + 2, 1);
  return arrangement;
}

std::size_t span_bytes(const Arrangement& arrangement) {
  const auto& [type, dims, strides, shift] = in_elements(arrangement);
  double cells = 1;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) cells += (dims[axis] - 1.0) * strides[axis];
  if (std::ranges::min(strides) < 0 || cells > max_cells) {
    reject("the strides {} must not be negative, nor span more than 2^30 elements", fmt::join(strides, ","));
  }
  if (shift < 0 || shift > 255) reject("a shift of {} is not between 0 and 255", shift);
  return static_cast<std::size_t>(cells + shift) * element_type(type).bytes;
}

}  // namespace

/// A 16-bit result may round the other way, which is one unit in the last place. A wider one has its sums' rounding.
const std::vector<ElementType>& element_types() {
  static const std::vector<ElementType> types{describe<float>("float", CUDNN_DATA_FLOAT, 1e-4),
                                              describe<double>("double", CUDNN_DATA_DOUBLE, 1e-12),
                                              describe<simt::Half>("half", CUDNN_DATA_HALF, 0x1p-10),
                                              describe<simt::BFloat16>("bf16", CUDNN_DATA_BFLOAT16, 0x1p-7),
                                              describe<std::int8_t>("int8", CUDNN_DATA_INT8, 0),
                                              describe<std::uint8_t>("uint8", CUDNN_DATA_UINT8, 0),
                                              describe<std::int32_t>("int32", CUDNN_DATA_INT32, 0),
                                              describe<std::int8_t>("int8x4", CUDNN_DATA_INT8x4, 0, 4),
                                              describe<std::uint8_t>("uint8x4", CUDNN_DATA_UINT8x4, 0, 4)};
  return types;
}

const ElementType& element_type(cudnnDataType_t type) {
  return *std::ranges::find(element_types(), type, &ElementType::type);
}

std::int64_t count_of(const Dims& dims) {
  const double count = std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies<double>());
  if (dims.empty() || std::ranges::min(dims) < 1) reject("a tensor of {} has a size below 1", fmt::join(dims, "x"));
  if (count > max_cells) reject("a tensor of {} is past this tool's limit of 2^30 elements", fmt::join(dims, "x"));
  return static_cast<std::int64_t>(count);
}

Dims strides_of(const Dims& dims, const std::string& layout) {
  Dims outermost_first(dims.size());
  std::iota(outermost_first.begin(), outermost_first.end(), 0);
  if (dims.size() > 1 && (layout == "nhwc" || layout == "chwn")) {
    const auto moved_inside = outermost_first.begin() + (layout == "nhwc" ? 1 : 0);
    std::rotate(moved_inside, moved_inside + 1, outermost_first.end());
  }
  Dims strides(dims.size());
  double step = 1;
  for (auto axis = outermost_first.rbegin(); axis != outermost_first.rend(); ++axis) {
    strides[*axis] = static_cast<int>(std::min(step, max_cells));
    step = step * dims[*axis] + (layout == "gaps" ? 3 : 0);
  }
  return strides;
}

void fill_by_repeating(const Handle& handle, void* data, std::int64_t count, cudnnDataType_t type,
                       const Values& values) {
  const ElementType& element = element_type(type);
  std::vector<std::byte> first(values.size() * element.bytes);
  for (std::size_t i = 0; i < values.size(); ++i) element.encode(values[i], &first[i * element.bytes]);
  const std::size_t bytes = count * element.bytes;
  check(tierdnnMemcpy(handle, data, first.data(), std::min(bytes, first.size())));
  for (std::size_t done = first.size(); done < bytes; done *= 2) {
    check(tierdnnMemcpy(handle, static_cast<std::byte*>(data) + done, data, std::min(done, bytes - done)));
  }
}

ScratchBuffer::ScratchBuffer(const Handle& handle, std::size_t bytes, bool filled)
    : memory_(handle, bytes + 2 * fence_bytes) {
  if (filled) memory_.upload(std::vector(memory_.bytes(), fence_byte).data());
}

void* ScratchBuffer::data() const { return static_cast<std::byte*>(memory_.data()) + fence_bytes; }

void ScratchBuffer::check_fences() const {
  for (const std::size_t offset : {std::size_t{0}, memory_.bytes() - fence_bytes}) {
    std::vector<std::byte> fence(fence_bytes);
    check(tierdnnMemcpy(memory_.handle(), fence.data(), static_cast<std::byte*>(memory_.data()) + offset, fence_bytes));
    if (fence != std::vector(fence_bytes, fence_byte)) throw std::runtime_error("it wrote outside its workspace");
  }
}

Buffer::Buffer(const Handle& handle, std::string name, Arrangement arrangement, const Values& values, bool written)
    : name_(std::move(name)),
      arrangement_(std::move(arrangement)),
      written_(written),
      first_(fence_bytes + static_cast<std::size_t>(arrangement_.shift) * element_type(arrangement_.type).bytes),
      memory_(handle, span_bytes(arrangement_) + 2 * fence_bytes) {
  if (!values.empty()) write(values);
}

/// Calls `visit(i, byte offset)` for each element, counting through the axes like an odometer.
template <class Visit>
void Buffer::for_each_offset(const Visit& visit) const {
  const auto& [type, dims, strides, shift] = in_elements(arrangement_);
  const int width = element_type(type).bytes;
  Dims at(dims.size());
  std::int64_t offset = 0;
  for (std::int64_t i = 0, count = count_of(dims); i < count; ++i) {
    visit(i, first_ + offset * width);
    for (std::size_t axis = dims.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++at[axis] < dims[axis]) break;
      offset -= std::int64_t{std::exchange(at[axis], 0)} * strides[axis];
    }
  }
}

Values Buffer::read() const {
  std::vector<std::byte> image(memory_.bytes());
  memory_.download(image.data());
  Values values(count_of(arrangement_.dims));
  const auto decode = element_type(arrangement_.type).decode;
  for_each_offset([&](std::int64_t i, std::size_t offset) { values[i] = decode(&image[offset]); });
  return values;
}

void Buffer::write(const Values& values) {
  expected_.resize(memory_.bytes(), fence_byte);
  const auto encode = element_type(arrangement_.type).encode;
  for_each_offset([&](std::int64_t i, std::size_t offset) { encode(values.at(i), &expected_[offset]); });
  memory_.upload(expected_.data());
}

void Buffer::remember() { memory_.download(expected_.data()); }

void Buffer::check_fences() const {
  std::vector<std::byte> image(memory_.bytes());
  memory_.download(image.data());
  const std::size_t width = element_type(arrangement_.type).bytes;
  if (written_) {
    for_each_offset([&](std::int64_t, std::size_t offset) { std::memcpy(&image[offset], &expected_[offset], width); });
  }
  if (image != expected_) throw std::runtime_error((written_ ? "it wrote outside " : "it changed its input ") + name_);
}

}  // namespace tierdnn::tools

/// @file
/// Moving up to 16 bytes of neighbouring elements with one instruction.
#pragma once

#include <bit>
#include <cstring>
#include <tuple>

#include "api/contract/blend.hpp"
#include "api/contract/tensor.hpp"
#include "simt/kernel.cuh"
#include "tier2_optimized_cuda/common/dispatch.cuh"

namespace tierdnn::tier2 {

template <int Width>
using Floats = std::array<float, Width>;

template <class T>
inline constexpr int full_width = 16 / sizeof(T);

// [vector]
/// Holds plain words until its values are wanted. Unpacking waits for the load, so a thread that unpacked at once
/// would have only one load in flight.
template <class T, int Width>
struct Vector {
  using Words = std::tuple_element_t<std::countr_zero(sizeof(T) * Width) - 1,
                                     std::tuple<std::uint16_t, std::uint32_t, uint2, uint4>>;

  __device__ static Vector load(const T* from) { return {*reinterpret_cast<const Words*>(from)}; }
  __device__ void store(T* to) const { *reinterpret_cast<Words*>(to) = words; }

  template <class Value>
  __device__ static Vector pack(const std::array<Value, Width>& values) {
    T elements[Width];
    for (int e = 0; e < Width; ++e) elements[e] = static_cast<T>(values[e]);
    Vector vector;
    memcpy(&vector.words, elements, sizeof elements);
    return vector;
  }

  template <class Value = float>
  __device__ std::array<Value, Width> unpack() const {
    T elements[Width];
    memcpy(static_cast<void*>(elements), &words, sizeof elements);
    std::array<Value, Width> values;
    for (int e = 0; e < Width; ++e) values[e] = static_cast<Value>(elements[e]);
    return values;
  }

  Words words;
};
// [vector]

/// `f` of each element of the arguments.
template <class F, std::size_t Width, class... Others>
__device__ Floats<Width> each_element(const F& f, const std::array<float, Width>& first, const Others&... others) {
  Floats<Width> results;
#pragma unroll
  for (std::size_t e = 0; e < Width; ++e) results[e] = f(first[e], others[e]...);
  return results;
}

/// A Blend for vectors. Its factors are rounded on the host, since a GPU converts doubles slowly.
struct VectorBlend {
  VectorBlend(Blend blend = {})
      : alpha(static_cast<float>(blend.alpha)),
        beta(static_cast<float>(blend.beta)),
        is_plain(alpha == 1 && beta == 0) {}

  /// `old()` gives what the output held, and is called only if that counts.
  template <std::size_t Width, class Old>
  __device__ Floats<Width> operator()(std::array<float, Width> values, const Old& old) const {
    if (is_plain) [[likely]]
      return values;
    for (float& value : values) value *= alpha;
    if (beta == 0) return values;
    return each_element([&](float value, float held) { return value + beta * held; }, values, old());
  }

  template <class T, std::size_t Width>
  __device__ void store(T* to, const std::array<float, Width>& values) const {
    using Packed = Vector<T, Width>;
    Packed::pack((*this)(values, [&] { return Packed::load(to).unpack(); })).store(to);
  }

  float alpha, beta;
  bool is_plain;
};

}  // namespace tierdnn::tier2

/// @file
/// CUDA's built-in variables and vector types, for a host compiler.
#pragma once

#include <type_traits>

#include "simt/device_properties.hpp"
#include "simt/emulator/keywords.hpp"
#include "simt/emulator/unsupported.hpp"

using cudaStream_t = simt::Stream;

namespace simt::emulator {

/// In the checked build each shared variable has a slot to itself. It fills at most 48 KiB, so a gap follows it.
inline constexpr unsigned shared_slot_bytes = 64 << 10;

}  // namespace simt::emulator

// Structs of their own, and not a template's instances, so that a program's operators for them are found everywhere.
#define SIMT_VECTORS(name, T)                                                   \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  constexpr name##1 make_##name##1(T x) { return {x}; }                         \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

SIMT_VECTORS(char, signed char)
SIMT_VECTORS(uchar, unsigned char)
SIMT_VECTORS(short, short)
SIMT_VECTORS(ushort, unsigned short)
SIMT_VECTORS(int, int)
SIMT_VECTORS(uint, unsigned)
SIMT_VECTORS(long, long)
SIMT_VECTORS(ulong, unsigned long)
SIMT_VECTORS(longlong, long long)
SIMT_VECTORS(ulonglong, unsigned long long)
SIMT_VECTORS(float, float)
SIMT_VECTORS(double, double)
#undef SIMT_VECTORS

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
  unsigned x, y, z;
};

// One CUDA thread runs at a time, and the scheduler sets these before it does.
inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;
inline constexpr int warpSize = simt::warp_size;

// There is no cache to give hints to.
template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
void __stcg(T* address, const std::type_identity_t<T>& value) {
  *address = value;
}

#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldcv __ldg
#define __ldlu __ldg
#define __stcs __stcg
#define __stwb __stcg
#define __stwt __stcg

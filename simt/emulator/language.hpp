/// @file
/// CUDA's keywords, built-in variables and vector types, for a host compiler.
#pragma once

#include <type_traits>

#include "simt/emulator/unsupported.hpp"
#include "simt/facts.hpp"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __grid_constant__

// Blocks run one after another, so one static copy serves them all.
#ifdef SIMT_CHECKED
#define __shared__ static __align__(simt::emulator::shared_slot_bytes)
#else
#define __shared__ static
#endif

using cudaStream_t = simt::Stream;

namespace simt::emulator {

/// In the checked build each shared variable has a slot to itself. It fills at most 48 KiB, so a gap follows it.
inline constexpr unsigned shared_slot_bytes = 64 << 10;

template <class T>
struct alignas(2 * sizeof(T)) Vector2 {
  T x, y;
};

template <class T>
struct alignas(4 * sizeof(T)) Vector4 {
  T x, y, z, w;
};

}  // namespace simt::emulator

using float2 = simt::emulator::Vector2<float>;
using float4 = simt::emulator::Vector4<float>;
using double2 = simt::emulator::Vector2<double>;
using int2 = simt::emulator::Vector2<int>;
using int4 = simt::emulator::Vector4<int>;
using uint2 = simt::emulator::Vector2<unsigned>;
using uint4 = simt::emulator::Vector4<unsigned>;
using char4 = simt::emulator::Vector4<signed char>;
using uchar4 = simt::emulator::Vector4<unsigned char>;

inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline double2 make_double2(double x, double y) { return {x, y}; }
inline int2 make_int2(int x, int y) { return {x, y}; }
inline int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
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
#define __stcs __stcg

/// @file
/// Atomics and fences. A thread is never paused in the middle of one, so plain code is atomic.
#pragma once

#include <algorithm>
#include <type_traits>

#include "simt/emulator/scheduler.hpp"

namespace simt::emulator {

/// Stores `change(old)` and returns the old value.
template <class T, class Change>
T atomically(T* address, Change change, bool compares = false) {
  begin_atomic(address, sizeof(T), compares);
  const T old = *address;
  *address = change(old);
  end_atomic();
  return old;
}

}  // namespace simt::emulator

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return old + value; });
}

template <std::integral T>
T atomicSub(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return old - value; });
}

template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T) { return value; });
}

template <std::integral T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return old == expected ? value : old; }, true);
}

template <std::integral T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return std::min(old, value); });
}

template <std::integral T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return std::max(old, value); });
}

template <std::integral T>
T atomicAnd(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return old & value; });
}

template <std::integral T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return old | value; });
}

template <std::integral T>
T atomicXor(T* address, std::type_identity_t<T> value) {
  return simt::emulator::atomically(address, [=](T old) { return old ^ value; });
}

inline unsigned atomicInc(unsigned* address, unsigned last) {
  return simt::emulator::atomically(address, [=](unsigned old) { return old >= last ? 0 : old + 1; });
}

inline unsigned atomicDec(unsigned* address, unsigned last) {
  return simt::emulator::atomically(address, [=](unsigned old) { return old == 0 || old > last ? last : old - 1; });
}

inline void __threadfence() { simt::emulator::fence(); }
inline void __threadfence_system() { simt::emulator::fence(); }
inline void __threadfence_block() { simt::emulator::fence_block(); }

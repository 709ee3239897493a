/// @file
/// What stands before the checker's copy of a student's file: checker/source.py's marks, and the mixtures of types that
/// the emulator's headers would take and nvcc's do not.
#pragma once

#include <concepts>
#include <type_traits>

#include "simt/checked/unset.hpp"
#include "simt/kernel.cuh"

extern "C" {
inline char lab_side_host, lab_side_device, lab_side_kernel, lab_side_both;
}

/// Does nothing, but the object file then tells for which side the function was written.
#define LAB_SIDE(side) asm volatile("" : : "r"(&lab_side_##side))

namespace lab {

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// CUDA has a `min` for float with double, and for integers that differ only in their sign.
template <class A, class B>
concept HaveNoMin = Number<A> && Number<B> &&
                    (std::is_floating_point_v<A> != std::is_floating_point_v<B> ||
                     (std::is_integral_v<A> && sizeof(+A()) != sizeof(+B())));

}  // namespace lab

#define LAB_AMBIGUOUS(advice) __attribute__((unavailable("nvcc would refuse it as ambiguous: " advice)))

#define LAB_MIXED_TYPES(name)                                          \
  template <class A, class B, class Common = std::common_type_t<A, B>> \
    requires lab::HaveNoMin<A, B>                                      \
  LAB_AMBIGUOUS("give both arguments one type")                        \
  Common name(A a, B b);

LAB_MIXED_TYPES(min)
LAB_MIXED_TYPES(max)

#define LAB_NO_ATOMIC(name, kind, condition)                                                                      \
  template <kind T>                                                                                               \
    requires(std::integral<T> && (condition))                                                                     \
  __attribute__((unavailable("nvcc would refuse it: CUDA has it for int and unsigned, but not for this type"))) T \
  name(T* address, std::type_identity_t<T> value);

LAB_NO_ATOMIC(atomicAdd, class, sizeof(T) != 4 && !(std::same_as<T, unsigned long long>))
LAB_NO_ATOMIC(atomicExch, class, sizeof(T) < 4)
LAB_NO_ATOMIC(atomicSub, std::integral, sizeof(T) != 4)
LAB_NO_ATOMIC(atomicMin, std::integral, sizeof(T) < 4)
LAB_NO_ATOMIC(atomicMax, std::integral, sizeof(T) < 4)
LAB_NO_ATOMIC(atomicAnd, std::integral, sizeof(T) < 4)
LAB_NO_ATOMIC(atomicOr, std::integral, sizeof(T) < 4)
LAB_NO_ATOMIC(atomicXor, std::integral, sizeof(T) < 4)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAB_ONTO_NUMBER(symbol)                       \
  template <lab::Number T, int E>                     \
  LAB_AMBIGUOUS("convert the half with __half2float") \
  float operator symbol(const T&, const simt::Float16<E>&);
#define LAB_EITHER_WAY(symbol)                        \
  LAB_ONTO_NUMBER(symbol)                             \
  template <lab::Number T, int E>                     \
  LAB_AMBIGUOUS("convert the half with __half2float") \
  float operator symbol(const simt::Float16<E>&, const T&);
// NOLINTEND(bugprone-macro-parentheses)

LAB_EITHER_WAY(+)
LAB_EITHER_WAY(-)
LAB_EITHER_WAY(*)
LAB_EITHER_WAY(/)
LAB_EITHER_WAY(<)
LAB_EITHER_WAY(>)
LAB_EITHER_WAY(<=)
LAB_EITHER_WAY(>=)
LAB_ONTO_NUMBER(+=)
LAB_ONTO_NUMBER(-=)
LAB_ONTO_NUMBER(*=)
LAB_ONTO_NUMBER(/=)

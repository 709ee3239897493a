/// @file
/// The macros that the front end writes. They stand apart from rewritten.hpp, since a file that `tierdnn cc` has
/// preprocessed holds that header's declarations but has lost its macros.
#pragma once

#define SIMT_ADDRESS_OF(...) ::simt::emulator::address_of(simt_unused, __VA_ARGS__)
#define SIMT_KERNEL(...)                                                                                        \
  (::simt::emulator::NamedKernel{                                                                               \
      #__VA_ARGS__,                                                                                             \
      [&](auto simt_unused) -> decltype(SIMT_ADDRESS_OF(__VA_ARGS__)) { return SIMT_ADDRESS_OF(__VA_ARGS__); }, \
      [&](auto&... simt_arguments) { __VA_ARGS__(simt_arguments...); }})
#define SIMT_DYNAMIC_SHARED ::simt::emulator::DynamicShared()
#define SIMT_BOUNDS ::simt::emulator::require_bounds
#define SIMT_VARIABLE(name, kind)                            \
  [[maybe_unused]] static const bool simt_announced_##name = \
      ::simt::emulator::announce_variable(#name, &(name), sizeof(name), ::simt::emulator::VariableKind::kind)
#define SIMT_UNTYPED ::simt::emulator::untyped

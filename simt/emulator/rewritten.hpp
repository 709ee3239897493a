/// @file
/// What the front end turns CUDA's own syntax into. simt/front_end/rewrite.hpp has the table.
#ifndef SIMT_REWRITTEN_HPP  // A precompiled header cannot rely on #pragma once.
#define SIMT_REWRITTEN_HPP

#include <cstddef>
#include <type_traits>
#include <utility>

#include "simt/emulator/launch.hpp"
#include "simt/emulator/rewritten_macros.hpp"

namespace simt::emulator {

/// Overloads, and templates whose arguments are deduced, have no one address. The unused parameter keeps the compiler
/// from finding that out until it is asked, when it is no error.
template <class... Parameters>
auto address_of(int /*unused*/, void (*kernel)(Parameters...)) {
  return kernel;
}

/// A launch that lacks only its arguments. `call` calls the kernel by its name, so overloads and deduction work.
template <class Call, class Address = void>
struct ConfiguredKernel {
  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    submit_threads(configuration, [call = call, arguments...] { call(arguments...); }, nullptr, name);
  }

  const char* name;
  Call call;
  Configuration configuration;
};

template <class T>
concept PlainParameter = std::is_trivially_destructible_v<T> && std::is_trivially_move_constructible_v<T>;

/// A GPU's threads get an argument's bytes, and neither construct nor destroy it. A class that is not plain is passed
/// by its address, and its caller does both of those. So this caller can leave them out.
template <class T>
struct ArgumentBytes {
  using Parameter = T&;
  explicit ArgumentBytes(const T& value) { __builtin_memcpy(bytes, static_cast<const void*>(&value), sizeof(T)); }
  T& get() { return *reinterpret_cast<T*>(bytes); }
  alignas(T) unsigned char bytes[sizeof(T)];
};

template <PlainParameter T>
struct ArgumentBytes<T> {
  using Parameter = T;
  T& get() { return value; }
  T value;
};

/// Where the parameters are known, the arguments are converted as in any call: once, and on the host.
template <class Call, class... Parameters>
struct ConfiguredKernel<Call, void (*)(Parameters...)> {
  void operator()(Parameters... arguments) const {
    if constexpr ((PlainParameter<Parameters> && ...)) {
      submit_kernel<Parameters...>(configuration, kernel, name, arguments...);
    } else {
      void* address = reinterpret_cast<void*>(kernel);
      const auto same = reinterpret_cast<void (*)(typename ArgumentBytes<Parameters>::Parameter...)>(address);
      const auto thread = [same, ... held = ArgumentBytes<Parameters>{arguments}] {
        same(ArgumentBytes<Parameters>(held).get()...);
      };
      submit_threads(configuration, thread, address, name);
    }
  }

  /// Only a call by name knows the default arguments.
  template <class... Arguments>
    requires(sizeof...(Arguments) < sizeof...(Parameters))
  void operator()(Arguments... arguments) const {
    ConfiguredKernel<Call>{name, call, configuration}(arguments...);
  }

  const char* name;
  Call call;
  Configuration configuration;
  void (*kernel)(Parameters...);
};

template <class FindAddress, class Call>
struct NamedKernel {
  auto operator()(dim3 grid, dim3 block, std::size_t shared_bytes = 0, Stream stream = nullptr) const {
    const Configuration configuration{grid, block, shared_bytes, stream};
    if constexpr (std::is_invocable_v<FindAddress, int>) {
      return ConfiguredKernel<Call, decltype(find_address(0))>{name, call, configuration, find_address(0)};
    } else {
      return ConfiguredKernel<Call>{name, call, configuration};
    }
  }

  const char* name;
  FindAddress find_address;
  Call call;
};

template <class FindAddress, class Call>
NamedKernel(const char*, FindAddress, Call) -> NamedKernel<FindAddress, Call>;

/// Becomes a reference to an array of any type.
struct DynamicShared {
  template <class Array>
  operator Array&() const {
    return *static_cast<Array*>(dynamic_shared_memory());
  }
};

/// Refuses the running launch if its blocks are larger. The other two bounds only guide the compiler.
void require_bounds(unsigned most_threads, unsigned blocks_per_multiprocessor = 0, unsigned blocks_per_cluster = 0);

enum class VariableKind { device, constant, managed };

/// Tells the runtime, if the program has one, of a variable that kernels may use.
bool announce_variable(const char* name, const volatile void* address, std::size_t bytes, VariableKind kind) noexcept;

/// Launches `kernel` with arguments that are known only by their addresses.
using UntypedLauncher = void (*)(const Configuration&, const void* kernel, void** arguments);
void announce_launcher(const void* kernel, UntypedLauncher launcher);

template <class... Parameters>
void launch_untyped(const Configuration& configuration, const void* kernel, [[maybe_unused]] void** arguments) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    submit_kernel<Parameters...>(configuration, reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(kernel)),
                                 nullptr, *static_cast<std::remove_reference_t<Parameters>*>(arguments[I])...);
  }(std::index_sequence_for<Parameters...>());
}

template <class... Parameters>
void* untyped(void (*kernel)(Parameters...)) {
  announce_launcher(reinterpret_cast<void*>(kernel), launch_untyped<Parameters...>);
  return reinterpret_cast<void*>(kernel);
}

/// For a variable that merely has a kernel's name.
template <class T>
T untyped(T other) {
  return other;
}

}  // namespace simt::emulator

#endif

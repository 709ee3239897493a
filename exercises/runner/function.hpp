/// @file
/// Calling a lab's function by name, with arguments whose types only the function knows.
#pragma once

#include <cstddef>
#include <utility>

namespace lab {

/// Where each argument's value lies, and how large the checker made it.
struct Arguments {
  const void* const* values;
  const std::size_t* sizes;
  std::size_t count;
};

/// Making one adds it to the list that starts at `first`.
class Function {
 public:
  template <class... Parameters>
  Function(const char* name, void (*function)(Parameters...))
      : name(name),
        next(std::exchange(first, this)),
        function_(reinterpret_cast<void (*)()>(function)),
        call_([](void (*untyped)(), const Arguments& arguments) {
          return call_with(reinterpret_cast<void (*)(Parameters...)>(untyped), arguments,
                           std::index_sequence_for<Parameters...>());
        }) {}

  /// False, without calling it, if the arguments do not fit its parameters.
  bool call(const Arguments& arguments) const { return call_(function_, arguments); }

  static inline const Function* first = nullptr;
  const char* const name;
  const Function* const next;

 private:
  template <class... Parameters, std::size_t... I>
  static bool call_with(void (*function)(Parameters...), const Arguments& arguments, std::index_sequence<I...>) {
    if (arguments.count != sizeof...(I) || ((arguments.sizes[I] != sizeof(Parameters)) || ...)) return false;
    function(*static_cast<const Parameters*>(arguments.values[I])...);
    return true;
  }

  void (*function_)();
  bool (*call_)(void (*)(), const Arguments&);
};

}  // namespace lab

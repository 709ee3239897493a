/// @file
/// How a file adds its functions to the module, and how those read their options.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "api/include/tierdnn/tierdnn.hpp"

namespace tierdnn::python {

namespace nb = nanobind;

/// An argument that may be None.
using Optional = std::optional<nb::handle>;

/// A file defines one of these, and its function is called when the module is imported.
struct Bindings {
  explicit Bindings(void (*define)(nb::module_&));
};

/// The position of `given` among the names, as an enumerator.
template <class Enum = int>
Enum choose(const char* option, std::string_view given, std::initializer_list<std::string_view> names) {
  const auto found = std::ranges::find(names, given);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string all;
  for (const std::string_view name : names) all.append(all.empty() ? "" : ", ").append(name);
  detail::refuse(option + (" is '" + std::string(given)) + "', but must be one of " + all);
}

/// As Python's `str` gives it.
std::string text_of(nb::handle given);
/// As Python's `if` sees it.
bool is_true(nb::handle given);
/// A whole number, or a sequence of them.
Shape numbers_of(nb::handle given, const char* option);
/// The same, with one for each axis.
Shape numbers_of(nb::handle given, const char* option, int axes);
/// The same, as the C++ interface's options take it.
PerAxis per_axis(nb::handle given, const char* option);
/// An axis of the shape, which counts from the end if it is negative.
int axis_of(int given, const Shape& shape);
/// A name, or a name and a coefficient.
Activation activation_of(nb::handle given);

/// Such as "float32".
const char* name_of(cudnnDataType_t type);
/// The type of that name, or `otherwise` for None.
cudnnDataType_t type_named(const std::optional<std::string_view>& name, cudnnDataType_t otherwise);

}  // namespace tierdnn::python

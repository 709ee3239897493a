/// @file
/// What all descriptors share: they are created empty, set as a whole or not at all, and read back.
#pragma once

#include <algorithm>
#include <optional>

#include "api/runtime/errors.hpp"

namespace tierdnn {

template <class Settings>
struct Descriptor {
  std::optional<Settings> settings;
};

template <class Settings>
const Settings& settings_of(const Descriptor<Settings>* descriptor, const char* name) {
  require(descriptor != nullptr, "{}Desc is null", name);
  if (!descriptor->settings) refuse(CUDNN_STATUS_BAD_PARAM, "{}Desc has been created but not set", name);
  return *descriptor->settings;
}

/// For getters, which like cuDNN's give zeros for a descriptor that has not been set.
template <class Settings>
Settings settings_or_zeros(const Descriptor<Settings>* descriptor, const char* name) {
  require(descriptor != nullptr, "{}Desc is null", name);
  return descriptor->settings.value_or(Settings{});
}

template <class Object>
cudnnStatus_t create(Object** result, const char* function = __builtin_FUNCTION()) {
  const auto body = [&] {
    require(result != nullptr, "the pointer for the result is null");
    *result = new Object;
  };
  return entry(body, function);
}

template <class Object>
cudnnStatus_t destroy(Object* object) {
  delete object;
  return CUDNN_STATUS_SUCCESS;
}

/// Reads one of a setter's arrays, whose entries must be `least` or more.
inline Shape read_array(int rank, int highest_rank, const int* values, int least, const char* name) {
  if (rank < 1 || rank > highest_rank) {
    refuse(rank < 1 ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_NOT_SUPPORTED, "the rank is {}, but must be 1 to {}", rank,
           highest_rank);
  }
  require(values != nullptr, "{} is null", name);
  Shape shape;
  shape.rank = rank;
  std::copy_n(values, rank, shape.dims.begin());
  require(std::ranges::min(shape) >= least, "{} is {}, but each must be at least {}", name, shape, least);
  return shape;
}

/// Fills one of a getter's arrays.
inline void write_array(const Shape& shape, int capacity, int* values) {
  std::copy_n(shape.begin(), std::clamp(capacity, 0, shape.rank), values);
}

/// Fills a getter's separate outputs, one for each axis. A shape that has not been set gives zeros.
inline void write_each(const Shape& shape, std::initializer_list<int*> outputs) {
  int axis = 0;
  for (int* output : outputs) *output = shape.rank == 0 ? 0 : shape[axis++];
}

}  // namespace tierdnn

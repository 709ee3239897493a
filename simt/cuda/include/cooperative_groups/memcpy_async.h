/// @file
/// A group copies together. Each member does its share at once, so the checks report a missing wait() as a race.
#pragma once

#include "cooperative_groups.h"

namespace cooperative_groups {

template <class Group, class T>
void memcpy_async(const Group& group, T* to, const T* from, std::size_t bytes) {
  for (std::size_t i = group.thread_rank(); i < bytes / sizeof(T); i += group.size()) to[i] = from[i];
  if (group.thread_rank() == 0) __builtin_memcpy(to + bytes / sizeof(T), from + bytes / sizeof(T), bytes % sizeof(T));
}

template <class Group, class T>
void memcpy_async(const Group& group, T* to, std::size_t to_count, const T* from, std::size_t from_count) {
  memcpy_async(group, to, from, sizeof(T) * (to_count < from_count ? to_count : from_count));
}

template <class Group>
void wait(const Group& group) {
  group.sync();
}

template <unsigned StagesLeftInFlight, class Group>
void wait_prior(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups

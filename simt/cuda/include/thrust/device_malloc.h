/// @file
/// In place of Thrust's own, which on a CPU would call malloc.
#pragma once

#include <thrust/device_ptr.h>
#include <thrust/system/cpp/memory_resource.h>

THRUST_NAMESPACE_BEGIN

inline device_ptr<void> device_malloc(std::size_t bytes) {
  return device_ptr<void>(simt::cuda::ThrustMemory<false>().do_allocate(bytes));
}

template <class T>
device_ptr<T> device_malloc(std::size_t count) {
  return device_ptr<T>(static_cast<T*>(device_malloc(count * sizeof(T)).get()));
}

THRUST_NAMESPACE_END

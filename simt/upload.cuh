/// @file
/// Copying a short table from the host inside kernel arguments.
///
/// A launch takes its arguments with it. So unlike cudaMemcpyAsync, this never waits, and a CUDA graph that captures
/// it does not depend on the host's copy.
#pragma once

#include <array>

#include "simt/kernel.cuh"

namespace simt {

template <class T>
using Parcel = std::array<T, 2048 / sizeof(T)>;

template <class T>
__global__ void unpack_kernel(T* to, int count, Parcel<T> parcel) {
  if (const std::int64_t i = global_thread_index(); i < count) to[i] = parcel[i];
}

template <class T>
void upload(Stream stream, T* to, const T* from, std::int64_t count) {
  Parcel<T> parcel{};
  for (std::int64_t done = 0; done < count; done += std::ssize(parcel)) {
    const auto size = static_cast<int>(std::min<std::int64_t>(std::ssize(parcel), count - done));
    std::copy_n(from + done, size, parcel.begin());
    launch_for_each(size, stream, unpack_kernel<T>, to + done, size, parcel);
  }
}

}  // namespace simt

/// @file
/// Known patterns of shared loads, for against_nsight.py. Built for the checks, it prints their passes and conflicts.
#include <cstdio>

#include "simt/device.hpp"
#include "simt/kernel.cuh"
#ifdef SIMT_CHECKED
#include "simt/checked/checked.hpp"
#endif

namespace {

/// Each run of `sharers` lanes reads one element, and the runs are `stride` elements apart.
template <class T>
__global__ void pattern_kernel(T* out, int stride, int sharers) {
  __shared__ T tile[1024];
  for (unsigned i = threadIdx.x; i < 1024; i += 32) tile[i] = out[i];
  __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x / sharers * stride];
}

template <class T>
void run(simt::Device& device, int stride, int sharers) {
  const simt::Allocation memory = allocate(device, 1024 * sizeof(T));
  const auto work = [&] {
    simt::launch(pattern_kernel<T>, 1, 32, 0, nullptr, reinterpret_cast<T*>(memory.get()), stride, sharers);
  };
#ifdef SIMT_CHECKED
  simt::checked::Profile profile;
  simt::checked::watch({.profile = &profile}, work);
  const simt::checked::Counts loads = profile.total(simt::checked::Operation::shared_load);
  std::printf("%zu,%d,%d,%g,%g\n", sizeof(T), stride, sharers, loads.transactions, loads.transactions - loads.ideal);
#else
  work();
  device.synchronize(nullptr);
#endif
}

}  // namespace

int main() {
  const auto device = simt::open_device();
  for (const int stride : {2, 32, 33}) run<float>(*device, stride, 1);
  run<__half>(*device, 32, 1);
  for (const auto& [stride, sharers] : {std::pair{1, 1}, {4, 1}, {1, 2}}) {
    run<double>(*device, stride, sharers);
    run<float4>(*device, stride, sharers);
  }
  run<float4>(*device, 8, 4);
}

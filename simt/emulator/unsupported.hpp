/// @file
/// CUDA that the emulator lacks and that a kernel is likely to reach for. Using it fails with what to do instead.
#pragma once

#define SIMT_UNSUPPORTED(name, advice) __attribute__((unavailable("the emulator lacks it: " advice))) int name(...)

SIMT_UNSUPPORTED(__activemask, "work the mask out with __ballot_sync before the branch");
SIMT_UNSUPPORTED(__shfl, "use __shfl_sync");
SIMT_UNSUPPORTED(__shfl_up, "use __shfl_up_sync");
SIMT_UNSUPPORTED(__shfl_down, "use __shfl_down_sync");
SIMT_UNSUPPORTED(__shfl_xor, "use __shfl_xor_sync");
SIMT_UNSUPPORTED(__ballot, "use __ballot_sync");
SIMT_UNSUPPORTED(__nanosleep, "blocks run in turn, so none can wait for another; use two launches");
SIMT_UNSUPPORTED(clock64, "it has no clock; `tierdnn profile` counts instead");
SIMT_UNSUPPORTED(__cvta_generic_to_shared, "use simt/mma.cuh and simt/async_copy.cuh in place of inline PTX");
SIMT_UNSUPPORTED(__pipeline_memcpy_async, "use simt::copy_async_16");
SIMT_UNSUPPORTED(cudaMalloc, "use simt::allocate");
SIMT_UNSUPPORTED(cudaMemcpy, "use simt::Device::copy");
SIMT_UNSUPPORTED(cudaMemset, "use simt::Device::fill");
SIMT_UNSUPPORTED(cudaDeviceSynchronize, "use simt::Device::synchronize");

#undef SIMT_UNSUPPORTED

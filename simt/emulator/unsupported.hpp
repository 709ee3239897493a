/// @file
/// CUDA that the emulator lacks and that a kernel is likely to reach for. Using it fails with what to do instead.
#pragma once

#define SIMT_UNSUPPORTED(name, advice) __attribute__((unavailable("the emulator lacks it: " advice))) int name(...)

SIMT_UNSUPPORTED(__shfl, "use __shfl_sync");
SIMT_UNSUPPORTED(__shfl_up, "use __shfl_up_sync");
SIMT_UNSUPPORTED(__shfl_down, "use __shfl_down_sync");
SIMT_UNSUPPORTED(__shfl_xor, "use __shfl_xor_sync");
SIMT_UNSUPPORTED(__ballot, "use __ballot_sync");
SIMT_UNSUPPORTED(__cvta_generic_to_shared, "use simt/mma.cuh and simt/async_copy.cuh in place of inline PTX");

#undef SIMT_UNSUPPORTED

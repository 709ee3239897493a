/// @file
/// Hopper's *clusters*: a few neighbouring blocks that run at the same time, and can reach each other's shared memory.
///
/// The emulator runs a cluster's threads together, as it otherwise runs a block's. There a cluster has at most 1024
/// threads, in blocks of whole warpgroups, and its shared memory must all be dynamic.
#pragma once

#include "simt/hopper.cuh"

#if defined(__CUDACC__) && !defined(SIMT_PROGRAM)
#include "simt/gpu/cluster.cuh"
#else
#include "simt/emulator/hopper/cluster.hpp"
#endif

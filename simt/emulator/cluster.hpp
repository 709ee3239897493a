/// @file
/// Clusters, as the scheduler and the checks see them. A cluster takes its turn as if it were one large block: its
/// threads are numbered through, and only `blockIdx`, __syncthreads and dynamic shared memory tell its blocks apart.
#pragma once

#include "simt/emulator/scheduler.hpp"

namespace simt::emulator {

/// What the hardware promises on every GPU that has clusters.
inline constexpr int most_cluster_blocks = 8;

/// From one block's dynamic shared memory to the next's. The gap lets the checks see an overrun.
inline constexpr std::size_t dynamic_shared_stride = 256 << 10;

/// The running launch's blocks for each cluster: 1 after an ordinary launch.
inline int cluster_size = 1;

inline int threads_per_block() { return static_cast<int>(blockDim.x * blockDim.y * blockDim.z); }
inline int threads_per_cluster() { return cluster_size * threads_per_block(); }

/// `run_grid` for clusters of `size` neighbours along x.
void run_clusters(int size, dim3 grid, dim3 block, std::size_t shared_bytes, BoundKernel kernel);

/// The running block's place in its cluster.
inline int cluster_rank() { return static_cast<int>(blockIdx.x) % cluster_size; }

/// Waits for all threads of the cluster that have not returned.
void cluster_barrier();

/// Whether all threads of that block of the running cluster have returned.
bool block_has_ended(int rank);

}  // namespace simt::emulator

// Cooperative groups, up to a grid whose blocks keep their shared memory while they wait for each other.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "../expect.h"

namespace cg = cooperative_groups;

__device__ int sum_through(cg::thread_group group, int* cells, int value) {
  for (unsigned half = group.size() / 2; half > 0; half /= 2) {
    cells[group.thread_rank()] = value;
    group.sync();
    if (group.thread_rank() < half) value += cells[group.thread_rank() + half];
    group.sync();
  }
  return value;
}

__global__ void use_tiles(int* out) {
  __shared__ int cells[128];
  const cg::thread_block block = cg::this_thread_block();
  const int rank = static_cast<int>(block.thread_rank());
  const auto eight = cg::tiled_partition<8>(block);
  const auto wide = cg::tiled_partition<64>(block);
  const int of_block = sum_through(block, cells, rank);
  const int of_eight = sum_through(eight, cells + rank / 8 * 8, rank);
  block.sync();
  cells[rank] = rank;
  wide.sync();
  const int results[] = {of_eight,
                         cg::reduce(eight, rank, cg::greater<int>()),
                         cg::exclusive_scan(eight, 2),
                         eight.shfl_down(rank, 3),
                         static_cast<int>(eight.ballot(rank % 2)),
                         cg::reduce(wide, rank, cg::plus<int>()),
                         cells[rank ^ 32],
                         static_cast<int>(eight.meta_group_rank())};
  if (rank == 0) out[8] = of_block;
  for (int i = 0; i < 8 && rank == 72; ++i) out[i] = results[i];
}

/// One atomic for each warp.
__global__ void keep_odd(int* count, int* kept) {
  if (threadIdx.x % 2 == 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  int first = 0;
  if (active.thread_rank() == 0) first = atomicAdd(count, static_cast<int>(active.size()));
  kept[active.shfl(first, 0) + active.thread_rank()] = 1;
}

/// Each value moves on by one block in each round, and each block adds its own number from shared memory.
template <class T>
__global__ void pass_round(T* values, int rounds) {
  __shared__ int own;
  extern __shared__ int carried[];
  const cg::grid_group grid = cg::this_grid();
  if (threadIdx.x == 0) own = static_cast<int>(blockIdx.x);
  for (int round = 0; round < rounds; ++round) {
    carried[threadIdx.x] = values[(grid.thread_rank() + blockDim.x) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = carried[threadIdx.x ^ 1] + own;
    grid.sync();
  }
}

int main() {
  const Managed<int> out(9);
  use_tiles<<<1, 128>>>(out.data);
  const int wanted[] = {604, 79, 0, 75, 0xAA, 6112, 104, 9, 8128};
  for (int i = 0; i < 9; ++i) EXPECT(out[i], wanted[i]);

  const Managed<int> count(1), kept(64);
  keep_odd<<<2, 64>>>(count.data, kept.data);
  EXPECT(count[0], 64);
  for (int i = 0; i < 64; ++i) EXPECT(kept[i], 1);

  Managed<int> values(4 * 64);
  int rounds = 3;
  void* arguments[] = {&values.data, &rounds};
  OK(cudaLaunchCooperativeKernel((void*)pass_round<int>, 4, 64, arguments, 64 * sizeof(int)));
  for (int block = 0; block < 4; ++block) EXPECT(values[64 * block + 5], 6 - (block + 3) % 4);
  EXPECT(cudaLaunchCooperativeKernel((void*)pass_round<int>, 100'000, 64, arguments),
         cudaErrorCooperativeLaunchTooLarge);
  return failures;
}

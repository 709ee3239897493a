/// @file
/// GEMM, rung 10: the splits of K are a cluster, and meet in shared memory. Builds on rungs 8 and 9.
///
/// @par Bottleneck
/// A product that takes a few microseconds has fewer tiles than there are SMs, and each waits for its own loads.
/// Splitting K spreads the loads, but the second launch, which adds the splits up, costs as much as that saves.
/// @par Idea
/// Let the splits of a tile be the blocks of one cluster. Each sends its sums straight into the others' shared memory,
/// and adds up and stores its own share of the tile. A block has just one tile, and four producers.
/// @par Applies when
/// As rung 9, with tiles of 64 x 64 and up to eight splits. A float B may be transposed too.
/// @par Numerics and ceiling
/// Deterministic, since the splits are added in the order of their ranks. So small a tile loads much for each product,
/// which pays only while larger ones would leave SMs idle.
#pragma once

#include "simt/cluster.cuh"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"
#include "tier2_optimized_cuda/gemm/9_any_major.cuh"

namespace tierdnn::tier2::gemm::cluster_split_k {

// [exchange]
/// A tile is cut into eight pieces of 16 x 32: piece i is half i / 4 of warp i % 4's rows. The block whose rank is
/// i % splits adds it up.
inline constexpr int pieces = 8;
using Sums = float[16];  ///< A lane's part of a piece.

struct Cluster {
  int splits, count;
  FastDivmod by_splits;
};

struct Inbox {
  __device__ void expect(int rank, const Cluster& cluster) {
    const int mine = cluster.by_splits.divide(pieces - 1 - rank).quotient + 1;
    landed.init(1);
    landed.arrive_expecting(mine * cluster.splits * sizeof slots[0]);
  }

  __device__ void send(int piece, const float* sums, int rank, const Cluster& cluster) {
    const int owner = cluster.by_splits.divide(piece).remainder;
#pragma unroll
    for (int i = 0; i < 4; ++i, sums += 4) {
      const uint4 bits{__float_as_uint(sums[0]), __float_as_uint(sums[1]), __float_as_uint(sums[2]),
                       __float_as_uint(sums[3])};
      send_to_block(owner, &slots[piece - owner + rank][i][threadIdx.x % 32], bits, landed);
    }
  }

  /// Adds up the block's `nth` piece.
  __device__ void receive(int nth, Sums& sums, int splits) {
    landed.wait(0);
    for (float& sum : sums) sum = 0;
    for (int from = 0; from < splits; ++from) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const uint4 bits = slots[nth * splits + from][i][threadIdx.x % 32];
        const unsigned words[] = {bits.x, bits.y, bits.z, bits.w};
        for (int j = 0; j < 4; ++j) sums[4 * i + j] += __uint_as_float(words[j]);
      }
    }
  }

  uint4 slots[14][4][32];  ///< Seven splits need most: two pieces from each.
  Barrier landed;
};
// [exchange]

// [transpose]
/// Makes a transposed float tile K-major, in place. Each of its two blocks is 8 x 8 patches of 4 x 4, one for each
/// thread. Mirror images belong to the same eight lanes, whose vectors then lie in different banks both ways.
__device__ inline void transpose(char (&tile)[64][row_bytes]) {
  const int thread = threadIdx.x, across = thread % 8, down = across ^ thread / 8 % 8;
  const auto vector = [&](int row, int column) -> float4& {
    return *reinterpret_cast<float4*>(&tile[thread / 64 * 32 + row][(column ^ row % 8) * 16]);
  };
  const float4 a = vector(4 * down, across), b = vector(4 * down + 1, across);
  const float4 c = vector(4 * down + 2, across), d = vector(4 * down + 3, across);
  __syncwarp();
  vector(4 * across, down) = {a.x, b.x, c.x, d.x};
  vector(4 * across + 1, down) = {a.y, b.y, c.y, d.y};
  vector(4 * across + 2, down) = {a.z, b.z, c.z, d.z};
  vector(4 * across + 3, down) = {a.w, b.w, c.w, d.w};
  fence_for_engines();
  wait_at(1, 128);  // For the consumers alone.
}
// [transpose]

/// Two blocks fit on an SM, so the next launch can wait there.
struct Shared {
  static constexpr int size = 5;

  TmaStage<64, 64> stages[size];
  Inbox inbox;
  Barrier full[size], empty[size];
};

// [kernel]
/// Warps 0 to 3 consume. The others take turns at producing, so the first four steps are all asked for at once.
template <class Loader, class T = typename Loader::Element>
__global__ void __launch_bounds__(256, 2)
    cluster_split_k_kernel(const __grid_constant__ Loader loader, Cluster cluster) {
  auto& ring = simt::hopper::shared_tiles<Shared>();
  RingCursor<Shared::size> at;
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32, splits = cluster.splits;
  const auto [index, rank] = cluster.by_splits.divide(blockIdx.x);
  if (threadIdx.x < 2 * Shared::size) (lane % 2 == 0 ? ring.full : ring.empty)[lane / 2].init(lane % 2 == 0 ? 1 : 4);
  if (threadIdx.x == 32) loader.prefetch_maps();
  if (threadIdx.x == 64 && splits > 1) ring.inbox.expect(rank, cluster);
  auto tile = loader.locate(rank * cluster.count + index);
  typename Loader::Walk walk(loader, tile);
  __syncthreads();

  int step = 0;
  const auto go_to = [&](int next) {
    for (; step < next; ++step, at.advance()) walk.advance();
  };
  const auto load = [&] {
    ring.full[at.index].arrive_expecting(sizeof ring.stages[0]);
    walk.load(ring.stages[at.index], ring.full[at.index]);
  };
  const int piece = rank + warp * splits;  // A consumer's.
  std::int64_t rows[2] = {};
  if (warp >= 4) {
    go_to(min(warp - 4, tile.k_tiles));
    simt::wait_for_previous_kernel();
    if (lane == 0 && step < tile.k_tiles) load();
  } else {
    any_major::find_rows(rows, loader, tile, piece % 4, lane);
    simt::wait_for_previous_kernel();
  }
  if (splits > 1) sync_cluster();  // Every inbox is ready.

  if (warp >= 4) {
    while (lane == 0 && step + 4 < tile.k_tiles) {
      go_to(step + 4);
      ring.empty[at.index].wait(at.parity ^ 1);
      load();
    }
    return;
  }

  float acc[32] = {};
  pin(acc);
  with_majors<true, true>(loader.transposed_a, loader.transposed_b, [&]<class A, class B>(A, B) {
    for (; step < tile.k_tiles; ++step, at.advance()) {
      ring.full[at.index].wait(at.parity);
      if constexpr (B::value && sizeof(T) == 4) transpose(ring.stages[at.index].b);
      any_major::multiply<T, A::value, B::value && sizeof(T) == 2>(acc, ring.stages[at.index], warp, lane);
      if (step > 0 && lane == 0) ring.empty[at.previous()].arrive();
    }
    wait_for_wgmmas<0>();
  });
  pin(acc);

  if (splits > 1) {
    ring.inbox.send(warp, acc, rank, cluster);
    ring.inbox.send(warp + 4, acc + 16, rank, cluster);
  }
  tile.split = 0;  // The cluster leaves one sum.
#pragma unroll 1
  for (int i = piece; i < pieces; i += 4 * splits) {  // A block that is alone stores both halves from its registers.
    Sums sums;
#pragma unroll
    for (int j = 0; j < 16; ++j) sums[j] = i < 4 ? acc[j] : acc[16 + j];
    if (splits > 1) ring.inbox.receive(warp, sums, splits);
    loader.store(tile, rows, i / 4 * 32, sums);
  }
}
// [kernel]

/// The loader numbers its tiles with the split outermost.
template <class Loader>
void launch(const Loader& loader, int splits, simt::Stream stream) {
  static_assert(Loader::shape.m == 64 && Loader::shape.n == 64);
  const Cluster cluster{splits, loader.tiles / splits, splits};
  launch_clusters(cluster_split_k_kernel<Loader>, cluster.count, splits, 256, sizeof(Shared), stream, loader, cluster);
}

}  // namespace tierdnn::tier2::gemm::cluster_split_k

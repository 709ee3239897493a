/// @file
/// Scratch memory on a GPU. A stream keeps a little and takes more from the pool, and a captured graph owns its own.
///
/// The pool's calls could be captured too, but a graph with such nodes cannot be cloned, nested or instantiated twice.
#include "simt/scratch.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <list>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "simt/gpu/check.hpp"
#include "simt/gpu/scratch.hpp"

// CUDA 13 gave two calls a further argument.
#if CUDART_VERSION >= 13000
#define SIMT_NO_EDGE_DATA nullptr,
#else
#define SIMT_NO_EDGE_DATA
#endif

namespace simt {
namespace {

using gpu::check;
using gpu::Pool;
using Nodes = std::vector<cudaGraphNode_t>;

/// Where a stream stands in the graph that it is recording.
struct Capture {
  static std::optional<Capture> of(Stream stream) {
    Capture capture{stream};
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* nodes = nullptr;
    std::size_t count = 0;
    check(cudaStreamGetCaptureInfo(stream, &status, &capture.id, &capture.graph, &nodes, SIMT_NO_EDGE_DATA & count),
          "asking about graph capture");
    if (status == cudaStreamCaptureStatusNone) return std::nullopt;
    if (status == cudaStreamCaptureStatusInvalidated) check(cudaErrorStreamCaptureInvalidated, "capturing a graph");
    capture.last_nodes.assign(nodes, nodes + count);
    return capture;
  }

  /// Makes the stream's next work wait for `nodes` too.
  void follow(Nodes nodes) const {
    std::erase_if(nodes, [&](cudaGraphNode_t node) { return std::ranges::count(last_nodes, node) > 0; });
    if (nodes.empty()) return;
    check(cudaStreamUpdateCaptureDependencies(stream, nodes.data(), SIMT_NO_EDGE_DATA nodes.size(),
                                              cudaStreamAddCaptureDependencies),
          "capturing a graph");
  }

  Stream stream;
  unsigned long long id;
  cudaGraph_t graph;
  Nodes last_nodes;
};

/// The memory of captured graphs. A block serves one graph, in which each of its users waits for the one before.
class GraphMemory {
 public:
  /// Only calls from one stream share a block, so that a graph's branches can still run side by side.
  void* allocate(const Capture& capture, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    for (Block& block : blocks_) {
      if (block.in_use || block.last_use.id != capture.id || block.last_use.stream != capture.stream) continue;
      if (block.bytes < bytes) continue;
      capture.follow(block.last_use.last_nodes);
      block.in_use = true;
      return block.data;
    }
    return new_block(capture, std::bit_ceil(bytes)).data;
  }

  void release(const Capture& capture, void* data) {
    const std::scoped_lock lock(mutex_);
    Block& block = *std::ranges::find(blocks_, data, &Block::data);
    block.last_use = capture;
    block.in_use = false;
  }

  void free_orphans() {
    const std::scoped_lock lock(mutex_);
    blocks_.remove_if([](const Block& block) {
      const bool orphaned = block.orphaned;
      if (orphaned) block.pool.release_now(block.data);
      return orphaned;
    });
  }

 private:
  struct Block {
    Pool& pool;
    void* data;
    std::size_t bytes;
    Capture last_use;
    bool in_use = true;
    std::atomic<bool> orphaned = false;
  };

  /// CUDA calls back once the graph, its copies and its launches have all gone. A callback may not call CUDA, so it
  /// only marks the block.
  Block& new_block(const Capture& capture, std::size_t bytes) {
    free_orphans();
    Pool& pool = Pool::of_current_gpu();
    Block& block = blocks_.emplace_back(pool, pool.allocate_now(bytes), bytes, capture);
    const auto orphan = [](void* given) { static_cast<Block*>(given)->orphaned = true; };
    cudaUserObject_t owner{};
    check(cudaUserObjectCreate(&owner, &block, orphan, 1, cudaUserObjectNoDestructorSync), "capturing a graph");
    check(cudaGraphRetainUserObject(capture.graph, owner, 1, cudaGraphUserObjectMove), "capturing a graph");
    return block;
  }

  std::recursive_mutex mutex_;
  std::list<Block> blocks_;
};

/// Blocks that streams keep from call to call. The pool must note when each user of a block has finished, which puts
/// about a microsecond between two kernels. A block that stays with one stream needs only that stream's order.
class StreamMemory {
 public:
  static constexpr std::size_t block_bytes = 8 << 20;

  /// Null if the pool must serve. Nothing tells us when a stream has gone, so only the first few get a block.
  void* allocate(Pool& pool, Stream stream, std::size_t bytes) {
    constexpr int most_blocks = 8;
    if (bytes > block_bytes) return nullptr;
    // Unlike its address, a stream's number is never used again, and it tells apart the threads' own streams.
    const unsigned long long owner = gpu::number_of(stream);
    const std::scoped_lock lock(mutex_);
    for (Block& block : blocks_) {
      if (block.pool == &pool && block.owner == owner && !std::exchange(block.in_use, true)) return block.data;
    }
    if (std::ranges::count(blocks_, &pool, &Block::pool) == most_blocks) return nullptr;
    return blocks_.emplace_back(&pool, owner, pool.allocate(stream, block_bytes)).data;
  }

  /// False if the memory is not one of these blocks.
  bool release(void* data) {
    const std::scoped_lock lock(mutex_);
    const auto block = std::ranges::find(blocks_, data, &Block::data);
    return block != blocks_.end() && std::exchange(block->in_use, false);
  }

  /// The streams may have gone, so this waits for the whole GPU, which must be the pool's.
  void give_back(Pool& pool) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::count(blocks_, &pool, &Block::pool) == 0 || cudaDeviceSynchronize() != cudaSuccess) return;
    std::erase_if(blocks_, [&](const Block& block) {
      const bool is_idle = block.pool == &pool && !block.in_use;
      if (is_idle) pool.release_now(block.data);
      return is_idle;
    });
  }

 private:
  struct Block {
    Pool* pool;
    unsigned long long owner;
    void* data;
    bool in_use = true;
  };

  std::mutex mutex_;
  std::vector<Block> blocks_;
};

// Never destroyed, since static destructors may still launch kernels and destroy handles.
GraphMemory& graph_memory = *new GraphMemory;
StreamMemory& stream_memory = *new StreamMemory;
std::atomic<int> reserves = 0;

}  // namespace

void* Scratch::allocate(Stream stream, std::size_t bytes) {
  if (const std::optional<Capture> capture = Capture::of(stream)) return graph_memory.allocate(*capture, bytes);
  Pool& pool = Pool::of_current_gpu();
  void* kept = stream_memory.allocate(pool, stream, bytes);
  return kept ? kept : pool.allocate(stream, bytes);
}

void Scratch::release(Stream stream, void* data) noexcept try {
  if (stream_memory.release(data)) return;
  const std::optional<Capture> capture = Capture::of(stream);
  capture ? graph_memory.release(*capture, data) : Pool::of_current_gpu().release(stream, data);
} catch (const std::exception&) {
  return;  // The capture or the GPU has failed, which the launch has reported. A failed graph still frees its blocks.
}

gpu::ScratchReserve::ScratchReserve(std::size_t bytes) : pool_(Pool::of_current_gpu()) {
  pool_.release_now(pool_.allocate_now(bytes + StreamMemory::block_bytes));
  ++reserves;
}

gpu::ScratchReserve::~ScratchReserve() {
  const bool is_last = --reserves == 0;
  if (int gpu = 0; cudaGetDevice(&gpu) != cudaSuccess) return;  // The CUDA runtime has gone already.
  graph_memory.free_orphans();
  if (!is_last) return;
  stream_memory.give_back(Pool::of_current_gpu());
  pool_.trim();
}

}  // namespace simt

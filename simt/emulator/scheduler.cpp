/// @file
/// Runs a grid block after block, and passes each intrinsic to the observer and then to the running block.
#include "simt/emulator/scheduler.hpp"

#include <cstring>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "simt/emulator/block_runner.hpp"
#include "simt/emulator/failure.hpp"
#include "simt/emulator/groups.hpp"
#include "simt/emulator/misuse.hpp"

namespace simt::emulator {
namespace {

/// A thread that repeats an atomic on one address this often may be waiting for another thread, and lets others run.
constexpr int repeats_before_yielding = 256;

// Never destroyed, since a program's static destructors may still launch kernels.
BlockRunner& scheduler = *new BlockRunner;

/// Returns whether they have stopped at the grid's barrier.
bool run_each_block() {
  std::optional<Outcome> all;
  for (unsigned z = 0; z < gridDim.z; ++z) {
    for (unsigned y = 0; y < gridDim.y; ++y) {
      for (unsigned x = 0; x < gridDim.x; x += cluster_size) {
        blockIdx = {x, y, z};
        const Outcome outcome = scheduler.run_block();
        if (outcome == Outcome::stuck || outcome != all.value_or(outcome)) {
          throw Failure(Failure::deadlock,
                        "deadlock in block " + text_of(blockIdx) +
                            ": its threads wait at barriers or warp operations that the others never reach");
        }
        all = outcome;
      }
    }
  }
  return all == Outcome::parked;
}

std::string why_clusters_refused(int size, dim3 block) {
  if (size < 1 || size > most_cluster_blocks) return "a GPU would refuse a cluster of other than 1 to 8 blocks";
  const unsigned threads = block.x * block.y * block.z;
  if (size == 1 || (threads % 128 == 0 && size * threads <= max_threads_per_block)) return "";
  return "the emulator's clusters have at most 1024 threads, in blocks of whole warpgroups";
}

/// Within a cluster, a block is only a group of warps.
int barrier_of_one_block(bool vote) {
  const auto count = [](GroupOffers offers) {
    int yes = 0;
    for (void* offer : offers) yes += *static_cast<int*>(offer);
    for (void* offer : offers) *static_cast<int*>(offer) = yes;
  };
  int votes = vote ? 1 : 0;
  meet_warps(running_thread() % threads_per_block(), threads_per_block(), &votes, count);
  return votes;
}

}  // namespace

Observer* observer = nullptr;

void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes, BoundKernel kernel) {
  run_clusters(1, grid, block, shared_bytes, kernel);
}

void run_clusters(int size, dim3 grid, dim3 block, std::size_t shared_bytes, BoundKernel kernel) {
  std::string refusal = why_refused(grid, block, shared_bytes);
  if (refusal.empty()) refusal = why_clusters_refused(size, block);
  static std::mutex one_launch_at_a_time;  // Shared memory and the built-in variables are process-wide.
  const std::scoped_lock lock(one_launch_at_a_time);
  gridDim = grid;
  blockDim = block;
  cluster_size = refusal.empty() ? size : 1;
  scheduler.start_launch(kernel, shared_bytes);
  forget_groups();
  if (observer) {
    observer->run_grid({grid, block, shared_bytes, kernel, SIMT_CALLER(), refusal},
                       [] { return scheduler.run_block(); });
    return;
  }

  if (!refusal.empty()) throw Failure(Failure::refused, refusal);
  while (run_each_block()) continue;
}

void fail(const Failure& failure) {
  if (observer) observer->leave_kernel(SIMT_CALLER());
  scheduler.fail(std::make_exception_ptr(failure));
}

bool in_kernel() { return scheduler.is_on_fiber(__builtin_frame_address(0)); }

void abandon_thread() { scheduler.abandon(false); }
void abandon_block() { scheduler.abandon(true); }

void* dynamic_shared_memory() {
  void* const first = observer ? observer->dynamic_shared_memory() : dynamic_shared_bytes.data();
  return cluster_size == 1 ? first : static_cast<std::byte*>(first) + cluster_rank() * dynamic_shared_stride;
}

bool block_has_ended(int rank) { return scheduler.has_ended(rank); }
int lane() { return scheduler.lane(); }
int running_thread() { return scheduler.running().thread; }
std::any& block_state() { return scheduler.block_state; }

void sleep_on(const void* key) { scheduler.sleep_on(key); }
void wake_all(const void* key) { scheduler.wake_all(key); }

void cluster_barrier() {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->arrive_at_barrier();
  scheduler.barrier(false);
}

int barrier(bool vote) {
  if (cluster_size > 1) return barrier_of_one_block(vote);
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->arrive_at_barrier();
  return scheduler.barrier(vote);
}

void meet_warp(unsigned mask, void* offer, void (*combine)(const Offers&), Purpose purpose) {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->arrive_at_meeting(mask, purpose);
  scheduler.meet_warp(mask, offer, combine);
}

void start_copy(void* to, const void* from) {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->start_copy(to, from);
  Worker& worker = scheduler.running();
  worker.copies.push_back({to, from, worker.open_group});
}

void commit_copies() { ++scheduler.running().open_group; }

void finish_copies(int groups_left_in_flight) {
  static constexpr std::array<std::byte, AsyncCopy::bytes> zeros{};
  const Intrinsic inside(SIMT_CALLER());
  Worker& worker = scheduler.running();
  auto copy = worker.copies.begin();
  for (; copy != worker.copies.end() && copy->group < worker.open_group - groups_left_in_flight; ++copy) {
    if (observer) observer->finish_copy(copy->to);
    std::memcpy(copy->to, copy->from ? copy->from : zeros.data(), AsyncCopy::bytes);
  }
  worker.copies.erase(worker.copies.begin(), copy);
}

void begin_atomic(const void* address, std::size_t bytes, bool compares) {
  if (!in_kernel()) return;  // A function for both the host and the device may have taken the device's path.
  Worker& worker = scheduler.running();
  worker.repeats = std::exchange(worker.last_atomic, address) == address ? worker.repeats + 1 : 0;
  if (worker.repeats % repeats_before_yielding == repeats_before_yielding - 1) yield();
  if (observer == nullptr) return;
  observer->leave_kernel(SIMT_CALLER());
  observer->atomic(address, bytes, compares);
}

void end_atomic() {
  if (observer && in_kernel()) observer->return_to_kernel(scheduler.running().thread);
}

void fence() {
  if (observer && in_kernel()) observer->fence(true);
}

void fence_block() {
  if (observer && in_kernel()) observer->fence(false);
}

bool is_cooperative() { return scheduler.is_cooperative(); }

void grid_barrier() {
  const Intrinsic inside(SIMT_CALLER());
  if (!is_cooperative()) misuse("a grid can wait for itself only if cudaLaunchCooperativeKernel has launched it");
  if (observer) observer->arrive_at_grid_barrier();
  scheduler.grid_barrier();
}

unsigned active_lanes() {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->give_way();
  return scheduler.active_lanes(__builtin_return_address(0));
}

void yield() {
  const Intrinsic inside(SIMT_CALLER());
  if (observer) observer->give_way();
  scheduler.yield();
}

}  // namespace simt::emulator

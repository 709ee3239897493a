/// @file
/// The handle, the choice of tier, and memory where the tier computes.
#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <memory>
#include <ostream>
#include <span>
#include <utility>
#include <vector>

#include "owner.hpp"

namespace tierdnn {
inline namespace v0 {

/// TierDNN's version, such as "0.1.0".
inline std::string version() { return tierdnnGetVersion(); }

/// A tier, a device, a stream and a workspace. One thread at a time may use a handle and its shares.
class Handle {
 public:
  /// Takes its tier and its device from the environment.
  Handle() : Handle(adopt, Raw().release()) {}
  /// The same, on the given tier.
  explicit Handle(int tier) : Handle() { set_tier(tier); }
  /// Takes `raw` over, and destroys it in the end.
  Handle(Adopt, cudnnHandle_t raw) : Handle(Raw(adopt, raw), raw) {}
  /// Uses `raw`, which must outlive this handle, its shares and its tensors.
  Handle(Borrow, cudnnHandle_t raw) : Handle(Raw(adopt, nullptr), raw) {}
  /// Leaves the other handle empty.
  Handle(Handle&&) noexcept = default;
  /// Gives up this share first.
  Handle& operator=(Handle&&) noexcept = default;

  /// The same handle under a second owner. The last owner destroys it.
  Handle share() const { return *this; }
  /// The raw handle, or null once this one has been moved from.
  cudnnHandle_t get() const noexcept { return state_ ? state_->raw : nullptr; }
  /// The same, for passing to a C function.
  operator cudnnHandle_t() const noexcept { return get(); }
  /// Makes the caller the raw handle's owner. Shares and tensors borrow it from then on.
  [[nodiscard]] cudnnHandle_t release() noexcept {
    const Handle last = std::move(*this);
    if (last.state_) static_cast<void>(last.state_->owner.release());
    return last.get();
  }

  /// 0, 1 or 2.
  int tier() const {
    int tier = 0;
    check(tierdnnGetTier(get(), &tier));
    return tier;
  }
  /// The tier may change between any two calls.
  void set_tier(int tier) const { check(tierdnnSetTier(get(), tier)); }

  /// Where tiers 1 and 2 run.
  tierdnnDevice_t device() const { return device_and_name().first; }
  /// Such as "NVIDIA H100" or "CPU emulator".
  std::string device_name() const { return device_and_name().second; }
  /// Throws if the device cannot be used.
  void set_device(tierdnnDevice_t device) const { check(tierdnnSetDevice(get(), device)); }
  /// Whether tiers 1 and 2 run on a GPU.
  bool uses_gpu() const { return device() == TIERDNN_DEVICE_GPU; }

  /// Null is the default stream.
  cudaStream_t stream() const {
    cudaStream_t stream = nullptr;
    check(cudnnGetStream(get(), &stream));
    return stream;
  }
  /// Orders later calls on `stream`.
  void set_stream(cudaStream_t stream) const { check(cudnnSetStream(get(), stream)); }
  /// Waits for all of the handle's calls.
  void synchronize() const { check(tierdnnSynchronize(get())); }

  /// Every rung of every tier.
  std::vector<tierdnnRung_t> rungs() const {
    int count = 0;
    check(tierdnnListRungs(get(), 0, &count, nullptr));
    std::vector<tierdnnRung_t> all(count);
    check(tierdnnListRungs(get(), count, &count, all.data()));
    return all;
  }
  /// Uses this rung wherever it applies. An empty name restores the usual choice.
  void set_rung(const std::string& name) const { check(tierdnnSetRung(get(), name.empty() ? nullptr : name.c_str())); }
  /// The rung that ran the last operation, or an empty name before the first.
  std::string last_rung() const {
    const char* name = nullptr;
    check(tierdnnGetLastRung(get(), &name));
    return name ? name : "";
  }

  /// Calls `work()` several times, and returns the median time of its calls in seconds.
  template <class Work>
  double time(const Work& work) const {
    std::exception_ptr failure;  // An exception must not pass through a C interface.
    auto guarded = [&] {
      try {
        work();
      } catch (...) {
        failure = std::current_exception();
      }
    };
    double seconds = 0;
    check(tierdnnTime(get(), [](void* call) { (*static_cast<decltype(&guarded)>(call))(); }, &guarded, &seconds));
    if (failure) std::rethrow_exception(failure);
    return seconds;
  }

  /// At least `bytes` where the tier computes. Outgrown workspaces stay, since a CUDA graph may point to them.
  void* workspace(std::size_t bytes) const {
    if (bytes == 0) return nullptr;
    if (void* lent = state_ && state_->allocate ? state_->allocate(bytes) : nullptr) return lent;
    const bool on_gpu = tier() > 0 && uses_gpu();
    Workspace& current = state_->workspaces[on_gpu ? 1 : 0];
    if (current.bytes < bytes) {
      bytes = std::max(bytes, current.bytes + current.bytes / 2);
      void*& memory = state_->allocations.emplace_back();
      check(tierdnnMalloc(get(), &memory, bytes));
      current = {memory, bytes};
    }
    return current.data;
  }
  /// Each call then gets its workspace from `allocate(bytes)`, such as a framework's allocator, unless that gives null.
  void take_workspaces_from(std::function<void*(std::size_t)> allocate) const noexcept {
    if (state_) state_->allocate = std::move(allocate);
  }
  /// Frees every workspace. The next call that needs one makes it again.
  void free_workspace() const noexcept {
    if (state_) state_->free_workspace();
  }

 private:
  using Raw = Owner<cudnnHandle_t, cudnnCreate, cudnnDestroy>;

  struct Workspace {
    void* data;
    std::size_t bytes;
  };

  struct State {
    State(Raw owner, cudnnHandle_t raw) : owner(std::move(owner)), raw(raw) {}
    ~State() { free_workspace(); }

    void free_workspace() noexcept {
      for (void* memory : allocations) tierdnnFree(raw, memory);
      allocations.clear();
      workspaces = {};
    }

    Raw owner;
    cudnnHandle_t raw;
    std::array<Workspace, 2> workspaces{};  // On the host, and on the GPU.
    std::vector<void*> allocations;
    std::function<void*(std::size_t)> allocate;
  };

  Handle(Raw owner, cudnnHandle_t raw) : state_(std::make_shared<State>(std::move(owner), raw)) {}
  Handle(const Handle&) = default;

  std::pair<tierdnnDevice_t, const char*> device_and_name() const {
    std::pair<tierdnnDevice_t, const char*> found{};
    check(tierdnnGetDevice(get(), &found.first, &found.second));
    return found;
  }

  std::shared_ptr<State> state_;
};

/// Prints the tier, and where it runs.
inline std::ostream& operator<<(std::ostream& out, const Handle& handle) {
  if (handle.get() == nullptr) return out << "no handle";
  return out << "tier " << handle.tier() << " on " << (handle.tier() == 0 ? "the CPU" : handle.device_name());
}

/// Puts a handle on another tier for as long as it lives.
class ScopedTier {
 public:
  /// Switches now, and back when it is destroyed.
  [[nodiscard]] ScopedTier(const Handle& handle, int tier) : handle_(handle.share()), before_(handle.tier()) {
    handle_.set_tier(tier);
  }
  ScopedTier(const ScopedTier&) = delete;
  ScopedTier& operator=(const ScopedTier&) = delete;
  ~ScopedTier() { tierdnnSetTier(handle_, before_); }

 private:
  Handle handle_;
  int before_;
};

/// Where memory is. Any tier takes memory from either side, at the price of a copy.
enum class Place {
  by_tier,  ///< Where the handle's tier computes at the time.
  host,     ///< In ordinary memory.
  gpu       ///< In the GPU's.
};

/// Bytes on the host or on a GPU, which start uninitialised. It keeps its handle alive.
class Memory {
 public:
  /// Allocates. With 0 bytes the data is null.
  Memory(const Handle& handle, std::size_t bytes, Place place = Place::by_tier)
      : data_(nullptr, {handle.share()}), bytes_(bytes) {
    if (place == Place::gpu && !handle.uses_gpu()) {
      throw Error(CUDNN_STATUS_NOT_SUPPORTED, "the place is a GPU, but the device is " + handle.device_name());
    }
    const int tier = place == Place::host ? 0 : std::max(handle.tier(), place == Place::gpu ? 1 : 0);
    const ScopedTier scope(handle, tier);
    on_gpu_ = tier > 0 && handle.uses_gpu();
    void* memory = nullptr;
    if (bytes > 0) check(tierdnnMalloc(handle, &memory, bytes));
    data_.reset(memory);
  }

  /// Aligned to 256 bytes.
  void* data() const noexcept { return data_.get(); }
  /// The size that was asked for.
  std::size_t bytes() const noexcept { return data_ ? bytes_ : 0; }
  /// Otherwise it is on the host.
  bool on_gpu() const noexcept { return on_gpu_; }
  /// The memory's share of its handle.
  const Handle& handle() const noexcept { return data_.get_deleter().handle; }

  /// Copies `bytes()` bytes in, after the handle's earlier calls.
  void upload(const void* from) const { check(tierdnnMemcpy(handle(), data(), from, bytes())); }
  /// Copies them out, and waits for that.
  void download(void* to) const { check(tierdnnMemcpy(handle(), to, data(), bytes())); }

 private:
  struct Free {
    void operator()(void* memory) const { tierdnnFree(handle, memory); }
    Handle handle;
  };

  std::unique_ptr<void, Free> data_;
  std::size_t bytes_;
  bool on_gpu_ = false;
};

/// What a forward pass leaves for its backward pass. It grows by itself, and can serve one pair of passes after
/// another.
class Reserve {
 public:
  Reserve() = default;
  /// Uses the caller's memory for as long as that is large enough.
  Reserve(Borrow, void* data, std::size_t bytes) : borrowed_(static_cast<std::byte*>(data), bytes) {}

  /// Null until a pass has needed it.
  void* data() const noexcept { return memory_ ? memory_->data() : borrowed_.data(); }
  /// The most that any pass has needed.
  std::size_t bytes() const noexcept { return memory_ ? memory_->bytes() : borrowed_.size(); }
  /// Growing loses the contents.
  void grow(const Handle& handle, std::size_t least_bytes) {
    if (bytes() < least_bytes) memory_ = std::make_unique<Memory>(handle, least_bytes);
  }

 private:
  std::unique_ptr<Memory> memory_;
  std::span<std::byte> borrowed_;
};

}  // namespace v0
}  // namespace tierdnn

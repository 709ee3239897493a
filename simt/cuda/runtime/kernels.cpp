/// @file
/// Launches, the attributes of kernels, and occupancy.
#include <cstring>
#include <map>

#include "simt/cuda/runtime/device.hpp"
#include "simt/cuda/runtime/streams.hpp"
#include "simt/emulator/failure.hpp"
#include "simt/emulator/rewritten.hpp"

using namespace simt::cuda;
using simt::emulator::BoundKernel;
using simt::emulator::Configuration;
using simt::emulator::Failure;

namespace {

struct KnownKernel {
  size_t allowed_shared_bytes = device_properties().sharedMemPerBlock;
  simt::emulator::UntypedLauncher launcher = nullptr;
};

std::map<const void*, KnownKernel>& known_kernels() {
  static auto& kernels = *new std::map<const void*, KnownKernel>;
  return kernels;
}

/// A kernel whose address is unknown may be any of those that have asked for more.
size_t allowed_shared_bytes(const void* kernel) {
  if (kernel != nullptr) return known_kernels()[kernel].allowed_shared_bytes;
  size_t most = KnownKernel().allowed_shared_bytes;
  for (const auto& [address, known] : known_kernels()) most = std::max(most, known.allowed_shared_bytes);
  return most;
}

/// Registers are not counted, since only nvcc knows how many a kernel takes.
int resident_blocks(int threads, size_t shared_bytes) {
  const cudaDeviceProp& device = device_properties();
  if (threads <= 0 || threads > device.maxThreadsPerBlock) return 0;
  const int by_warps = device.maxThreadsPerMultiProcessor / warpSize / simt::divide_up(threads, warpSize);
  const auto by_memory = device.sharedMemPerMultiprocessor / (shared_bytes + device.reservedSharedMemPerBlock);
  return std::min({device.maxBlocksPerMultiProcessor, by_warps, static_cast<int>(by_memory)});
}

/// `<<<...>>>` returns nothing, so its failure must be asked for. cudaLaunchKernel returns its own.
enum class LaunchStyle { chevrons, call, cooperative_call };
LaunchStyle launch_style = LaunchStyle::chevrons;
cudaError_t launch_result = cudaSuccess;

[[noreturn]] void fail_launch(cudaError_t code, const std::string& reason, Place place) {
  if (launch_style == LaunchStyle::chevrons) expect_check(code, reason, place);
  throw Error{code};
}

/// Returns the limit on its static and dynamic shared memory together.
size_t check_configuration(const Configuration& launch, const BoundKernel& kernel, Place place) {
  // simt::launch, which has no name for its kernel, asks for all that it needs by itself.
  const bool has_asked = kernel.name == nullptr && launch_style == LaunchStyle::chevrons;
  const size_t allowed = has_asked ? device_properties().sharedMemPerBlockOptin : allowed_shared_bytes(kernel.function);
  if (const std::string reason = simt::emulator::why_refused(launch.grid, launch.block, 0); !reason.empty())
    fail_launch(cudaErrorInvalidConfiguration, reason, place);
  if (launch.shared_bytes > allowed) {
    fail_launch(cudaErrorInvalidValue,
                "a GPU would refuse " + std::to_string(launch.shared_bytes) +
                    " bytes of dynamic shared memory: the limit is " + std::to_string(allowed) +
                    ", which cudaFuncSetAttribute can raise to " +
                    std::to_string(device_properties().sharedMemPerBlockOptin),
                place);
  }
  const int resident =
      device_properties().multiProcessorCount *
      resident_blocks(static_cast<int>(launch.block.x * launch.block.y * launch.block.z), launch.shared_bytes);
  if (launch_style == LaunchStyle::cooperative_call)
    require(1.0 * launch.grid.x * launch.grid.y * launch.grid.z <= resident, cudaErrorCooperativeLaunchTooLarge);
  return allowed == device_properties().sharedMemPerBlock ? allowed : device_properties().sharedMemPerBlockOptin;
}

/// What a GPU would notice too becomes CUDA's error, and the program goes on. Anything else ends it.
void run_and_judge(const Task& task, const Configuration& launch, BoundKernel kernel, size_t shared_limit) {
  using simt::checked::Mistake;
  try {
    run_kernel(task, launch, kernel, shared_limit);
  } catch (const simt::checked::Fault& fault) {
    if (fault.mistake == Mistake::refused_launch && !throws_mistakes)
      fail_launch(cudaErrorInvalidValue, fault.what(), task.place);
    if (fault.mistake != Mistake::out_of_bounds && fault.mistake != Mistake::misaligned) report_and_stop(fault);
    report(fault);
    crash(fault.mistake == Mistake::misaligned ? cudaErrorMisalignedAddress : cudaErrorIllegalAddress);
  } catch (const Failure& failure) {
    if (failure.kind == Failure::past_bounds) fail_launch(cudaErrorInvalidValue, failure.what(), task.place);
    if (failure.kind != Failure::trap && failure.kind != Failure::assertion)
      report_and_stop(task.name + ": " + failure.what(), task.place);
    if (!is_checked) remark(task.name + ": " + failure.what());  // A GPU prints a failed assertion too.
    report(task.name + ": " + failure.what(), task.place);
    crash(failure.kind == Failure::trap ? cudaErrorLaunchFailure : cudaErrorAssert);
  }
}

cudaError_t launch_by_call(LaunchStyle style, const void* kernel, const Configuration& launch, void** arguments) {
  return call([&] {
    const auto launcher = known_kernels()[kernel].launcher;
    if (launcher == nullptr) {
      refuse(cudaErrorInvalidDeviceFunction,
             "the kernel's parameters are unknown: pass its name, or (void*) and its name");
    }
    launch_style = style;
    launcher(launch, kernel, arguments);
    launch_style = LaunchStyle::chevrons;
    require(launch_result == cudaSuccess, launch_result);
  });
}

}  // namespace

void simt::emulator::submit(const Configuration& configuration, BoundKernel kernel) {
  const Entry entry;
  launch_result = call([&] {
    Work work{kernel.name ? kernel.name : "a kernel"};
    const size_t shared_limit = check_configuration(configuration, kernel, work.place);
    // As on a GPU, the arguments are copied byte for byte. A graph needs them after the launch has returned.
    struct alignas(128) Piece {
      char bytes[128];
    };
    std::vector<Piece> arguments(divide_up(kernel.argument_bytes, sizeof(Piece)));
    std::memcpy(arguments.data(), kernel.arguments, kernel.argument_bytes);
    work.run = [=, is_cooperative = launch_style == LaunchStyle::cooperative_call](const Task& task) {
      BoundKernel copy = kernel;
      copy.arguments = arguments.data();
      copy.is_cooperative = is_cooperative;
      run_and_judge(task, configuration, copy, shared_limit);
    };
    enqueue(configuration.stream, std::move(work));
  });
}

void simt::emulator::announce_launcher(const void* kernel, UntypedLauncher launcher) {
  const Entry entry;
  known_kernels()[kernel].launcher = launcher;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return launch_by_call(LaunchStyle::call, kernel, {grid, block, shared_bytes, stream}, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return launch_by_call(LaunchStyle::cooperative_call, kernel, {grid, block, shared_bytes, stream}, arguments);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return call([&] {
    require(kernel != nullptr, cudaErrorInvalidDeviceFunction);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
    require(static_cast<size_t>(value) <= device_properties().sharedMemPerBlockOptin);
    known_kernels()[kernel].allowed_shared_bytes = value;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return call([&] {
    require(kernel != nullptr, cudaErrorInvalidDeviceFunction);
    output(attributes) = {.maxThreadsPerBlock = device_properties().maxThreadsPerBlock,
                          .ptxVersion = simt::emulator_properties.compute_capability,
                          .binaryVersion = simt::emulator_properties.compute_capability,
                          .maxDynamicSharedSizeBytes = static_cast<int>(allowed_shared_bytes(kernel)),
                          .preferredShmemCarveout = cudaSharedmemCarveoutDefault};
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache /*preference*/) {
  return cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, cudaSharedmemCarveoutDefault);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          size_t shared_bytes) {
  return call([&] {
    require(threads > 0);
    output(blocks) = shared_bytes > allowed_shared_bytes(kernel) ? 0 : resident_blocks(threads, shared_bytes);
  });
}

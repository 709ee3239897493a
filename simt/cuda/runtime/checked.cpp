/// @file
/// Joins the runtime to the checks of simt/checked.
#include <chrono>
#include <map>
#include <string_view>
#include <utility>

#include <unwind.h>

#include "simt/checked/checker.hpp"
#include "simt/cuda/runtime/allocations.hpp"
#include "simt/cuda/runtime/errors.hpp"
#include "simt/cuda/runtime/profile.hpp"

// The linker's names for the program's start, the start of its variables, and its end.
extern "C" const char __ehdr_start[], __data_start[], _end[];

namespace simt::cuda {
namespace {

using checked::number;

checked::Source& program_source() {
  static checked::Source& source = *new checked::Source;
  return source;
}

/// The built-in variables, the emulator's own, and the static variables of any function that may be a device's.
bool is_open_to_kernels(const checked::Symbol& variable) {
  for (const void* built_in : std::initializer_list<const void*>{&threadIdx, &blockIdx, &blockDim, &gridDim}) {
    if (variable.address == number(built_in)) return true;
  }
  const std::string_view name = variable.mangled;
  const bool is_static_local = name.starts_with("_ZZ") || name.starts_with("_ZGVZ");
  return is_static_local ? !name.starts_with("_ZZ4main") : name.find("simt") != std::string_view::npos;
}

checked::Buffer buffer_at(const void* address) {
  if (const Allocation* found = find_allocation(address)) {
    return {found->title(),
            found->start,
            found->bytes,
            true,
            found->kind != Allocation::constant,
            found->is_freed ? found->describe(address) : ""};
  }
  if (address >= __ehdr_start && address < __data_start)  // Literals and constants.
    return {.data = __ehdr_start, .bytes = number(__data_start) - number(__ehdr_start), .followed = false};
  if (address >= __data_start && address < _end) {
    const checked::Symbol variable = program_source().symbol(number(address));
    if (variable.bytes == 0) return {.data = address, .bytes = 16, .followed = false};
    const char* start = static_cast<const char*>(address) - (number(address) - variable.address);
    if (is_open_to_kernels(variable)) return {.data = start, .bytes = variable.bytes, .followed = false};
    return {.why_not = "the host's variable " + variable.name + ", which lacks __device__ or __managed__"};
  }
  constexpr std::uintptr_t near_null = 1 << 20;
  if (number(address) < near_null) return {.why_not = "a null pointer"};
  return {.why_not = "a host pointer, or a stray one: kernels can use only what CUDA's calls have allocated"};
}

/// Thrust's back end for CPUs does the device's work on the host.
bool is_inside_thrust() {
  constexpr std::size_t deepest_calls = 64 << 10;
  bool found = false;
  const checked::Caller caller = SIMT_CALLER();
  checked::for_each_call(caller, reinterpret_cast<const char*>(caller.above) + deepest_calls, [&](const char* pc) {
    if (pc < __ehdr_start || pc >= _end) return false;
    found = program_source().line(program_source().at(pc).line).file.find("/thrust/") != std::string::npos;
    return !found;
  });
  return found;
}

void on_host_access(const void* address, std::size_t bytes, bool writes) {
  if (Entry::is_open()) return;
  const Entry entry;
  Allocation* found = find_allocation(address);
  if (found == nullptr) return;
  const auto stop = [&](const char* mistake, const char* advice) {
    report_and_stop(mistake + std::string(": the host ") + (writes ? "writes " : "reads ") + found->describe(address) +
                    advice);
  };
  if (found->is_freed) stop("use after free", "");
  if ((found->is_on_device() || !found->pending.is_empty()) && is_inside_thrust()) {
    if (!found->pending.is_empty()) cudaStreamSynchronize(nullptr);  // As Thrust's calls do on a GPU.
  } else if (found->is_on_device()) {
    stop("device memory used on the host",
         found->origin == Allocation::variable
             ? "\n  Use cudaMemcpyToSymbol or cudaMemcpyFromSymbol, or make it __managed__."
             : "\n  Use cudaMemcpy, or allocate it with cudaMallocManaged.");
  }
  if (!found->holds(address, bytes)) stop("out of bounds", "");
  const char* begin = static_cast<const char*>(address);
  found->pending.check_host(*found, {begin, begin + bytes}, writes);
}

const Task* running_task = nullptr;
std::chrono::steady_clock::time_point launch_start;

/// A size that a GPU does in a moment can take hours here, and the user should not have to wonder.
void mention_slow_launch(double share) {
  constexpr int patience = 5, worth_mentioning = 30;  // In seconds.
  static bool has_mentioned = false;
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - launch_start).count();
  if (seconds < patience || seconds / share < worth_mentioning || std::exchange(has_mentioned, true)) return;
  remark("note: " + running_task->name + " at " + text_of(running_task->place) + " will take about " +
         std::to_string(static_cast<long long>(seconds / share)) +
         " s under the checks. Use smaller sizes, or --unchecked");
}

}  // namespace

const bool is_checked = true;

Place calling_place() {
  Place place = nullptr;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* found) {
        int was_interrupted = 0;  // By a signal, at the instruction itself rather than after a call.
        const std::uintptr_t pc = _Unwind_GetIPInfo(frame, &was_interrupted);
        // Other libraries have no lines of the program's, and reading their debug information would take long.
        if (pc < number(__ehdr_start) || pc >= number(_end)) return _URC_NO_REASON;
        const auto& instruction = program_source().at(__ehdr_start + (pc - number(__ehdr_start)) + was_interrupted);
        if (!instruction.in_kernel_file) return _URC_NO_REASON;
        *static_cast<Place*>(found) = &program_source().line(instruction.line);
        return _URC_END_OF_STACK;
      },
      static_cast<void*>(&place));
  return place;
}

void run_kernel(const Task& task, const emulator::Configuration& configuration, emulator::BoundKernel kernel,
                std::size_t shared_limit) {
  std::map<std::pair<bool, Allocation*>, Ranges> footprints;  // Reads come first.
  checked::Watch watch = checked::current_watch();
  watch.look_up = buffer_at;
  watch.footprint = [&](const void* start, std::size_t bytes, bool written) {
    // One run may cover several variables.
    for (const char *at = static_cast<const char*>(start), *end = at + bytes; at < end;) {
      Allocation* found = find_allocation(at);
      if (found == nullptr) return;
      const char* next = std::min(end, found->start + found->bytes);
      footprints[{written, found}].push_back({std::exchange(at, next), next});
    }
  };
  checked::shared_limit = shared_limit;
  checked::on_progress = mention_slow_launch;
  running_task = &task;
  launch_start = std::chrono::steady_clock::now();
  follow_environment(watch);
  checked::watch(
      watch, [&] { emulator::run_grid(configuration.grid, configuration.block, configuration.shared_bytes, kernel); });
  for (auto& [key, ranges] : footprints) key.second->pending.add(*key.second, task, std::move(ranges), key.first);
}

void with_device_memory(const std::function<void()>& work) {
  const auto& around = checked::current_watch().around_launch;
  around ? around(work) : work();
}

void watch_host_accesses(const void* memory, std::size_t bytes) {
  checked::host_gate.on_access = on_host_access;
  const bool is_variable = memory >= __ehdr_start && memory < _end;
  checked::HostGate::Span& span = is_variable ? checked::host_gate.variables : checked::host_gate.allocations;
  const std::uintptr_t end = std::max(span.start + span.bytes, number(memory) + bytes);
  if (span.bytes == 0 || number(memory) < span.start) span.start = number(memory);
  span.bytes = end - span.start;
}

}  // namespace simt::cuda

/// @file
/// A whole program's start and end, and the C library's functions that behave otherwise in a kernel.
/// `tierdnn cc` has the linker send calls of those here.
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "simt/checked/source.hpp"
#include "simt/cuda/runtime/allocations.hpp"
#include "simt/cuda/runtime/errors.hpp"
#include "simt/emulator/failure.hpp"
#include "simt/emulator/observer.hpp"

namespace simt::cuda {
namespace {

void warn_of_leaks() {
  std::size_t count = 0, bytes = 0;
  Place first = nullptr;
  for (const auto& [start, allocation] : allocations()) {
    if (allocation.origin != Allocation::allocated || allocation.is_freed) continue;
    if (count++ == 0) first = allocation.place;
    bytes += allocation.bytes;
  }
  if (count == 0) return;
  remark("warning: " + std::to_string(bytes) + " bytes were never freed, from the allocation at " + text_of(first) +
         (count > 1 ? " and " + std::to_string(count - 1) + " more" : ""));
}

void at_program_end(int status, void* /*unused*/) {
  const Entry entry;
  report_unchecked_failure();
  if (is_checked && status == 0 && !has_crashed()) warn_of_leaks();
  fail_if_reported(status);
}

/// Little of this is safe in a handler, but the program is lost anyway, and the line is worth the try.
void on_fatal_signal(int signal) {
  report(std::string("the program has crashed: ") + strsignal(signal));
  std::raise(signal);
}

/// Before the program's own static objects are made, so that the end comes after they are destroyed.
[[gnu::constructor(101)]] void at_program_start() {
  on_exit(at_program_end, nullptr);
  // Our cuDNN must stay on the CPU too, where this program's device memory is.
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  if (!is_checked) return;

  checked::Source::blames_any_file = true;
  static std::array<char, 1 << 20> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigaction(signal, &action, nullptr);
}

}  // namespace
}  // namespace simt::cuda

using namespace simt;

extern "C" {

[[noreturn]] void __real___assert_fail(const char* condition, const char* file, unsigned line, const char* function);

[[noreturn]] void __wrap___assert_fail(const char* condition, const char* file, unsigned line, const char* function) {
  if (!emulator::in_kernel()) __real___assert_fail(condition, file, line, function);
  const emulator::Intrinsic inside(SIMT_CALLER());
  emulator::fail({emulator::Failure::assertion,
                  "Assertion `" + std::string(condition) + "` failed\n  thread " + emulator::text_of(threadIdx) +
                      " of block " + emulator::text_of(blockIdx) + " at " + file + ':' + std::to_string(line)});
}

}  // extern "C"

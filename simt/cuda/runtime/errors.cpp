#include "simt/cuda/runtime/errors.hpp"

#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "simt/emulator/failure.hpp"
#include "simt/emulator/observer.hpp"

namespace simt::cuda {
namespace {

struct UncheckedFailure {
  cudaError_t code;
  std::string text;
  Place place;
};

std::recursive_mutex one_thread_at_a_time;
thread_local int open_entries = 0;
thread_local cudaError_t last_error = cudaSuccess;

cudaError_t crash_code = cudaSuccess, sticky_error = cudaSuccess;
UncheckedFailure* unchecked_failure = nullptr;

cudaError_t give_last_error(bool resets) {
  const Entry entry;
  const cudaError_t error = sticky_error != cudaSuccess ? sticky_error : last_error;
  if (resets) last_error = cudaSuccess;
  if (unchecked_failure && unchecked_failure->code == error) delete std::exchange(unchecked_failure, nullptr);
  return error;
}

}  // namespace

Entry::Entry() {
  one_thread_at_a_time.lock();
  ++open_entries;
}

Entry::~Entry() {
  --open_entries;
  one_thread_at_a_time.unlock();
}

bool Entry::is_open() { return open_entries > 0; }

cudaError_t call(const std::function<void()>& body) {
  const Entry entry;
  if (emulator::in_kernel()) {
    const emulator::Intrinsic inside(SIMT_CALLER());
    report_and_stop("a kernel calls the runtime or launches a kernel, but the emulator lacks dynamic parallelism");
  }
  try {
    require(sticky_error == cudaSuccess, sticky_error);
    body();
    return cudaSuccess;
  } catch (const Error& error) {
    return last_error = error.code;
  } catch (const std::bad_alloc&) {
    return last_error = cudaErrorMemoryAllocation;
  }
}

void refuse(cudaError_t code, const std::string& mistake) {
  report(mistake);
  throw Error{code};
}

void crash(cudaError_t code) { crash_code = code; }
bool has_crashed() { return crash_code != cudaSuccess; }
void forget_crash() { crash_code = sticky_error = last_error = cudaSuccess; }

void notice_crash() {
  sticky_error = crash_code;
  require(sticky_error == cudaSuccess, sticky_error);
}

void expect_check(cudaError_t code, const std::string& failure, Place place) {
  if (throws_mistakes)
    throw checked::Fault(checked::Mistake::refused_launch, failure, place ? *place : checked::SourceLine());
  if (unchecked_failure == nullptr) unchecked_failure = new UncheckedFailure{code, failure, place};
}

void report_unchecked_failure() {
  if (unchecked_failure == nullptr) return;
  report("a launch failed with " + std::string(cudaGetErrorName(unchecked_failure->code)) +
             ", and no cudaGetLastError() asked: " + unchecked_failure->text,
         unchecked_failure->place);
}

}  // namespace simt::cuda

cudaError_t cudaGetLastError() { return simt::cuda::give_last_error(true); }
cudaError_t cudaPeekAtLastError() { return simt::cuda::give_last_error(false); }

const char* cudaGetErrorName(cudaError_t error) {
#define SIMT_CASE(name, number, text) \
  case name: return #name;
  switch (error) { SIMT_CUDA_ERRORS(SIMT_CASE) }
#undef SIMT_CASE
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
#define SIMT_CASE(name, number, text) \
  case name: return text;
  switch (error) { SIMT_CUDA_ERRORS(SIMT_CASE) }
#undef SIMT_CASE
  return "unrecognized error code";
}

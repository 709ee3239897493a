#include "tools/common/handle.hpp"

#include <array>
#include <exception>

namespace tierdnn::tools {

const char* const emulation_caveat =
    "Emulated times say nothing about a GPU's: one CPU core runs the threads in turn, so tiling only adds work.";

void check(cudnnStatus_t status, decltype(&cudnnGetLastErrorString) last_error) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 4096> message{};
  last_error(message.data(), message.size());
  throw Failure(status, message[0] != '\0' ? message.data() : cudnnGetErrorString(status));
}

int Handle::tier() const {
  int tier = 0;
  check(tierdnnGetTier(*this, &tier));
  return tier;
}

bool Handle::uses_gpu() const {
  tierdnnDevice_t device{};
  const char* name = nullptr;
  check(tierdnnGetDevice(*this, &device, &name));
  return device == TIERDNN_DEVICE_GPU;
}

std::string Handle::device_name() const {
  tierdnnDevice_t device{};
  const char* name = nullptr;
  check(tierdnnGetDevice(*this, &device, &name));
  return name;
}

std::string Handle::place_of(int tier) const {
  if (tier == 0) return "CPU";
  return uses_gpu() ? "GPU" : "emulated";
}

std::vector<tierdnnRung_t> Handle::rungs() const {
  int count = 0;
  check(tierdnnListRungs(*this, 0, &count, nullptr));
  std::vector<tierdnnRung_t> all(count);
  check(tierdnnListRungs(*this, count, &count, all.data()));
  return all;
}

std::string Handle::last_rung() const {
  const char* name = nullptr;
  check(tierdnnGetLastRung(*this, &name));
  return name ? name : "";
}

double Handle::time(const std::function<void()>& work) const {
  std::exception_ptr failure;  // An exception must not pass through a C interface.
  auto guarded = [&] {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  double seconds = 0;
  check(tierdnnTime(*this, [](void* call) { (*static_cast<decltype(&guarded)>(call))(); }, &guarded, &seconds));
  if (failure) std::rethrow_exception(failure);
  return seconds;
}

Memory::Memory(cudnnHandle_t handle, std::size_t bytes) : handle_(handle), bytes_(bytes) {
  void* memory = nullptr;
  if (bytes > 0) check(tierdnnMalloc(handle, &memory, bytes));
  data_.reset(memory, [handle](void* allocated) { tierdnnFree(handle, allocated); });
}

void Memory::upload(const void* from) const { check(tierdnnMemcpy(handle_, data(), from, bytes_)); }
void Memory::download(void* to) const { check(tierdnnMemcpy(handle_, to, data(), bytes_)); }

}  // namespace tierdnn::tools

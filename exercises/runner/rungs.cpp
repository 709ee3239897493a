/// @file
/// The door into the shared object that `tierdnn train --use` loads.
#include "exercises/runner/rungs.hpp"

#include <cmath>
#include <deque>
#include <span>
#include <sstream>
#include <stdexcept>

namespace lab {
namespace {

struct Registration {
  Rung rung;
  long long* calls_taken;
  std::string failure;
};

bool is_plain(const tierdnnOperand_t& tensor) {
  if (tensor.type != CUDNN_DATA_FLOAT || tensor.rank != 4) return false;
  long long stride = 1;
  for (int axis = 3; axis >= 0; stride *= tensor.dims[axis--]) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] != stride) return false;
  }
  return true;
}

const char* declines(const tierdnnCall_t* call, void* registration) {
  for (const tierdnnOperand_t& tensor : std::span(call->operands, call->operandCount)) {
    if (tensor.data && !is_plain(tensor)) return "the labs take packed NCHW floats";
  }
  if (call->stream) return "the labs use the default stream";
  return static_cast<Registration*>(registration)->rung.applies(Call(*call)) ? nullptr : "the lab does not cover it";
}

const char* run(const tierdnnCall_t* call, void* user) {
  auto& [rung, calls_taken, failure] = *static_cast<Registration*>(user);
  try {
    rung.run(Call(*call));
    ++*calls_taken;
    return nullptr;
  } catch (const std::exception& error) {
    return (failure = error.what()).c_str();
  }
}

}  // namespace

Tensor Call::operator[](const std::string& name) const {
  for (const tierdnnOperand_t& tensor : std::span(call_.operands, call_.operandCount)) {
    const int* dims = tensor.dims;
    if (tensor.name == name) return {dims[0], dims[1], dims[2], dims[3], static_cast<float*>(tensor.data)};
  }
  return {};
}

std::string Call::word(const std::string& key) const {
  for (const tierdnnOption_t& option : std::span(call_.options, call_.optionCount)) {
    if (option.key == key) return option.value;
  }
  return "";
}

float Call::number(const std::string& key, float otherwise) const {
  std::istringstream list(word(key));
  std::string first;
  if (!std::getline(list, first, ',')) return otherwise;
  for (std::string next; std::getline(list, next, ',');) {
    if (next != first) return NAN;
  }
  return std::stof(first);
}

}  // namespace lab

extern "C" [[gnu::visibility("default")]] cudnnStatus_t register_lab(cudnnHandle_t handle, const char* name, int tier,
                                                                     long long* calls_taken) {
  static std::deque<lab::Registration> registrations;
  for (const lab::Rung& rung : lab::rungs()) {
    const tierdnnRung_t about{rung.operation, name, tier, "a student's kernel"};
    void* user = &registrations.emplace_back(lab::Registration{rung, calls_taken});
    const cudnnStatus_t status = tierdnnRegisterRung(handle, &about, lab::declines, lab::run, user);
    if (status != CUDNN_STATUS_SUCCESS) return status;
  }
  return CUDNN_STATUS_SUCCESS;
}

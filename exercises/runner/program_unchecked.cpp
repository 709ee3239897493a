/// @file
/// On a GPU and on the unchecked emulator, only a whole program's result is judged.
#include <string>
#include <vector>

#include "exercises/runner/program.hpp"

namespace lab {
namespace {

void check(cudaError_t result, const std::string& doing) {
  if (result != cudaSuccess) throw std::runtime_error("CUDA failed while " + doing + ": " + cudaGetErrorString(result));
}

}  // namespace

void run_program(Trial trial, Program program, const float* x, float* y, char* /*report*/) {
  const std::size_t bytes = trial.count * sizeof(float);
  // Far enough apart that no page holds some of both, so that each can be pinned by itself.
  constexpr std::size_t gap = 1 << 16;
  std::vector<float> memory(2 * (trial.count + gap));
  float *host_x = memory.data(), *host_y = host_x + trial.count + gap;

  check(cudaMemcpy(host_x, x, bytes, cudaMemcpyDeviceToHost), "copying x");
  check(cudaMemcpy(host_y, y, bytes, cudaMemcpyDeviceToHost), "copying y");
  check(program(host_x, host_y), "running your function");
  check(cudaMemcpy(y, host_y, bytes, cudaMemcpyHostToDevice), "copying y");
}

}  // namespace lab

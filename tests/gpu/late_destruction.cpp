/// @file
/// Programs destroy their handles after the CUDA runtime has gone, or after they have reset the GPU. This one does
/// both.
#include <cstdlib>
#include <optional>

#include <cuda_runtime_api.h>
#include <tierdnn/tierdnn.hpp>

using namespace tierdnn;

namespace {

/// It is made before the runtime starts, and so is destroyed after the runtime ends.
std::optional<Handle> last_of_all;

Handle used_handle() {
  Handle handle(2);
  handle.set_rung("im2col_gemm");  // Which wakes cuBLAS.
  const Tensor<float> three(handle, {1, 1, 1, 1}, {3});
  if (convolution(handle, three, three).read()[0] != 9) std::abort();
  return handle;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  last_of_all = used_handle();
  thread_local const Handle with_the_thread = used_handle();
  const bool resets = argc > 1;
  if (!resets) return 0;
  const Handle after_the_reset = used_handle();
  return cudaDeviceReset();
}

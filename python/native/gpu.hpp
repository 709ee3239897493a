/// @file
/// Which GPU is current. CUDA's driver is asked, since every framework shares it and each has its own runtime.
#pragma once

namespace tierdnn::python {

/// The thread's current GPU, or 0 if it has none.
int current_gpu();

/// Makes a GPU current for as long as it lives.
class OnGpu {
 public:
  explicit OnGpu(int gpu);
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu();

 private:
  bool has_switched_ = false;
};

}  // namespace tierdnn::python

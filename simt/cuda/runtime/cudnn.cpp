/// @file
/// Our cuDNN does a call's work at once, on the same memory, so all that it needs is to be kept out of graphs.
/// `tierdnn cc` has the linker send cudnnSetStream here.
#include "simt/cuda/runtime/streams.hpp"

extern "C" int __real_cudnnSetStream(void* handle, cudaStream_t stream);

extern "C" int __wrap_cudnnSetStream(void* handle, cudaStream_t stream) {
  using namespace simt::cuda;
  call([&] {
    CUstream_st& queue = stream_of(stream);
    queue.serves_cudnn = true;
    if (queue.capture) refuse_to_capture_cudnn();
  });
  return __real_cudnnSetStream(handle, stream);
}

/// @file
/// Prints the time that the caller's thread spends on one small convolution, through each interface.
#include <chrono>
#include <cmath>
#include <cstdio>

#include <tierdnn/handle.hpp>

#include "tools/problems/backend.hpp"

using namespace tierdnn;
using Numbers = std::vector<std::int64_t>;

namespace {

/// The best of many short bursts, each of which fits in the GPU's queue.
template <class Call>
void report(const char* name, const Handle& handle, const Call& call) {
  double best = HUGE_VAL;
  for (int burst = 0; burst < 200; ++burst) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 50; ++i) call();
    best = std::min(best,
                    std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / 50);
    handle.synchronize();
  }
  std::printf("%-48s %.2f us\n", name, best);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  const Handle handle(2);
  if (!handle.uses_gpu()) check(tierdnnSetDryRun(handle, 1));  // An emulated kernel would be all of the time.
  const Memory x(handle, 1 << 20), w(handle, 1 << 20), y(handle, 1 << 20), workspace(handle, 1 << 26);

  tools::Backend backend{tools::Library(handle)};
  const auto tensor = [&](std::int64_t uid, const tools::Dims& dims) {
    return backend.tensor(uid, {CUDNN_DATA_HALF, dims, tools::strides_of(dims, "nhwc")});
  };
  tools::Descriptor geometry =
      backend.make(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
                   {{CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION},
                    {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Numbers{2}},
                    {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, Numbers{1, 1}},
                    {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, Numbers{1, 1}},
                    {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, Numbers{1, 1}},
                    {CUDNN_ATTR_CONVOLUTION_DILATIONS, Numbers{1, 1}}});
  tools::Descriptor node = backend.make(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                                        {{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, geometry},
                                         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(0, {1, 64, 8, 8})},
                                         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(1, {64, 64, 3, 3})},
                                         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, tensor(2, {1, 64, 8, 8})}});
  tools::Descriptor plan = backend.plan(backend.configurations(backend.graph({node})).at(0));
  const Numbers uids{0, 1, 2};
  const std::vector pointers{x.data(), w.data(), y.data()};
  void* const scratch = workspace.data();

  tools::Descriptor kept = backend.pack(uids, pointers, scratch);
  report("graph: executing", handle, [&] { check(cudnnBackendExecute(handle, plan, kept)); });
  report("graph: making a pack and executing", handle, [&] {
    tools::Descriptor pack = nullptr;
    check(cudnnBackendCreateDescriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &pack));
    check(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, 3, uids.data()));
    check(
        cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3, pointers.data()));
    check(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &scratch));
    check(cudnnBackendFinalize(pack));
    check(cudnnBackendExecute(handle, plan, pack));
    check(cudnnBackendDestroyDescriptor(pack));
  });
  const std::string graph_rung = handle.last_rung();

  const Owner<cudnnTensorDescriptor_t, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor> images;
  const Owner<cudnnFilterDescriptor_t, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor> filters;
  const Owner<cudnnConvolutionDescriptor_t, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor> conv;
  check(cudnnSetTensor4dDescriptor(images, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 1, 64, 8, 8));
  check(cudnnSetFilter4dDescriptor(filters, CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 64, 64, 3, 3));
  check(cudnnSetConvolution2dDescriptor(conv, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  check(cudnnSetConvolutionMathType(conv, CUDNN_TENSOR_OP_MATH));
  handle.set_rung(graph_rung);
  const float one = 1, zero = 0;
  report("classic: the call, with its descriptors kept", handle, [&] {
    check(cudnnConvolutionForward(handle, &one, images, x.data(), filters, w.data(), conv,
                                  CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, scratch, workspace.bytes(), &zero, images,
                                  y.data()));
  });
  std::printf("The rung was %s, on %s.\n", graph_rung.c_str(),
              handle.uses_gpu() ? handle.device_name().c_str() : "a dry run");
}

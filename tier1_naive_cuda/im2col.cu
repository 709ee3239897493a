/// @file
/// im2col: every window of x as a column of a matrix.
#include "tier1_naive_cuda/convolve.cuh"

namespace tierdnn::tier1 {
namespace {

template <class T>
__global__ void im2col_kernel(Convolution conv, ImageView<const T> x, T* columns) {
  const std::int64_t width = volume(conv.P) * conv.N;
  const std::int64_t height = volume(conv.R) * conv.C;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < height * width; i += gridDim.x * blockDim.x) {
    const Cell tap = unflatten(i / width, conv.C, conv.R);
    const Cell output = unflatten(i % width, 1, conv.P);
    const Point h = output.at * conv.stride + tap_offset(conv, tap.at);
    columns[i] = inside(h, conv.H) ? x(output.n, tap.c, h) : T{};
  }
}

void run(const Im2Col& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    im2col_kernel<T><<<blocks_for(p.columns.elements()), block_threads, 0, context.stream>>>(
        p.conv, p.x, static_cast<T*>(p.columns.data));
  });
}

}  // namespace

Rungs im2col_rungs() { return {naive<Im2Col>(run)}; }

}  // namespace tierdnn::tier1

/// @file
/// Arithmetic on whole tensors, with one thread per output element.
#include "device_math/binary.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [add]
template <class T>
__global__ void add_kernel(std::int64_t count, FlatView<const T> a, FlatView<T> c, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    blend.store(c[i], blend.alpha == 0 ? 0 : widen(a[i]));
  }
}
// [add]

// [transform]
/// Float could round a product to the other side of a half, and an integer would then be out by 1.
template <class X, class Y>
__global__ void transform_kernel(std::int64_t count, FlatView<const X> x, FlatView<Y> y, Blend blend) {
  using Real = std::conditional_t<std::is_integral_v<Y>, double, std::common_type_t<Accumulator<X>, Accumulator<Y>>>;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    blend.store(y[i], static_cast<Real>(widen(x[i])));
  }
}
// [transform]

template <class T>
__global__ void fill_kernel(std::int64_t count, FlatView<T> y, Accumulator<T> value) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    y[i] = narrow<T>(value);
}

template <class T>
__global__ void binary_kernel(BinaryOperation f, std::int64_t count, FlatView<const T> a, FlatView<const T> b,
                              FlatView<T> c, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    blend.store(c[i], math::combine(f, widen(a[i]), widen(b[i])));
  }
}

void run(const TransformTensor& p, const Context& context) {
  const std::int64_t count = p.y.elements();
  with_any_types(p.x.type, p.y.type, [&]<class X, class Y>() {
    transform_kernel<X, Y>
        <<<blocks_for(count), block_threads, 0, context.stream>>>(count, p.x.broadcast_to(p.y.shape), p.y, p.blend);
  });
}

void run(const SetTensor& p, const Context& context) {
  const std::int64_t count = p.y.elements();
  with_type(p.y.type, [&]<class T>() {
    fill_kernel<T><<<blocks_for(count), block_threads, 0, context.stream>>>(count, p.y, p.value);
  });
}

void run(const ScaleTensor& p, const Context& context) { run(TransformTensor{p.y, p.y, {.alpha = p.alpha}}, context); }

void run(const OpTensor& p, const Context& context) {
  const std::int64_t count = p.c.elements();
  with_type(p.c.type, [&]<class T>() {
    binary_kernel<T><<<blocks_for(count), block_threads, 0, context.stream>>>(
        p.f, count, p.a.broadcast_to(p.c.shape), p.b.broadcast_to(p.c.shape), p.c, p.blend);
  });
}

void run(const AddTensor& p, const Context& context) {
  const std::int64_t count = p.c.elements();
  with_type(p.c.type, [&]<class T>() {
    add_kernel<T>
        <<<blocks_for(count), block_threads, 0, context.stream>>>(count, p.a.broadcast_to(p.c.shape), p.c, p.blend);
  });
}

}  // namespace

Rungs tensor_operations_rungs() {
  return {naive<AddTensor>(run), naive<TransformTensor>(run), naive<SetTensor>(run), naive<ScaleTensor>(run),
          naive<OpTensor>(run)};
}

}  // namespace tierdnn::tier1

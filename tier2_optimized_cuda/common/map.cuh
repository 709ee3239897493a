/// @file
/// The one kernel of every operation whose outputs each depend on one element of each input.
///
/// @par Bottleneck
/// A tier 1 thread asks for one element and waits. A multiprocessor then has 8 KB of floats on their way, or 4 KB of
/// halves, and that is too little to keep memory busy. Unless a tensor is packed NCHW, it also divides in 64 bits.
/// @par Idea
/// Walk the output in memory order, through merged axes. Ask for two vectors of 16 bytes before using either.
/// @par Applies when
/// Always, within small_types_and_offsets(). Where a stride or a pointer rules vectors out, they hold one element.
/// @par Numerics and ceiling
/// Tier 1's formulas. Each byte crosses the bus once.
#pragma once

#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/common/indexer.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2 {

inline constexpr RungInfo map_info{"vectors", "merged axes, and two 16-byte loads in flight for each input"};
inline constexpr int map_threads = 256;

/// How many vectors a thread takes.
template <int Width>
inline constexpr int map_depth = Width == 1 ? 4 : 2;

template <class T>
struct MapInput {
  template <int Width>
  __device__ Vector<T, Width> load(int offset) const {
    if constexpr (Width > 1) {
      if (repeats) {
        std::array<T, Width> copies;
        for (T& copy : copies) copy = data[offset];
        return Vector<T, Width>::pack(copies);
      }
    }
    return Vector<T, Width>::load(data + offset);
  }

  const T* data;  ///< Null for an input that is not needed.
  bool repeats;   ///< Whether it is broadcast along the innermost axis.
};

// [kernel]
/// Covers elements `first` up to `end`. `f` takes and returns Floats. Tensor 0 is the output.
template <class F, class X, class Y, int Width>
__global__ void __launch_bounds__(map_threads)
    map_kernel(F f, Indexer<> index, int first, int end, std::array<MapInput<X>, F::inputs> inputs, Y* y,
               VectorBlend blend) {
  constexpr int depth = map_depth<Width>;
  const auto element = [&](int step) {
    return first + static_cast<int>((blockIdx.x * depth + step) * map_threads + threadIdx.x) * Width;
  };
  simt::wait_for_previous_kernel();

  // All loads come first. The output may be an input, so the compiler cannot move a load above a store.
  Vector<X, Width> loaded[depth][F::inputs]{};
  Vector<Y, Width> held[depth]{};
  int targets[depth];
#pragma unroll
  for (int step = 0; step < depth; ++step) {
    const Offsets at = index(min(element(step), end - Width));
    targets[step] = at[0];
    if (element(step) < end && blend.beta != 0) held[step] = Vector<Y, Width>::load(y + at[0]);
    for (int k = 0; k < F::inputs; ++k) {
      if (element(step) < end && inputs[k].data) loaded[step][k] = inputs[k].template load<Width>(at[k + 1]);
    }
  }
#pragma unroll
  for (int step = 0; step < depth; ++step) {
    if (element(step) >= end) return;
    std::array<Floats<Width>, F::inputs> values;
    for (int k = 0; k < F::inputs; ++k) values[k] = loaded[step][k].unpack();
    Vector<Y, Width>::pack(blend(f(values), [&] { return held[step].unpack(); })).store(y + targets[step]);
  }
}
// [kernel]

/// y = f(inputs), which are broadcast to y's shape. A default Tensor reads as zeros.
template <class X, class Y = X, class F>
void map(const F& f, const std::array<Tensor, F::inputs>& inputs, const Tensor& y, Blend blend, simt::Stream stream) {
  constexpr int width = std::min(full_width<X>, full_width<Y>);
  std::array<Tensor, F::inputs + 1> tensors{y};
  for (int k = 0; k < F::inputs; ++k) tensors[k + 1] = inputs[k].broadcast_to(y.shape);
  const Axes axes = merged_axes(tensors);

  // A single axis may end in a tail that is shorter than a vector.
  Axes body = axes;
  if (axes.size() == 1) body[0].size -= axes[0].size % width;
  bool vectors = holds_vectors(y, 0, body, width);
  std::array<MapInput<X>, F::inputs> sources;
  for (int k = 0; k < F::inputs; ++k) {
    sources[k] = {static_cast<const X*>(inputs[k].data), axes[0].strides[k + 1] == 0};
    vectors = vectors && (sources[k].repeats || holds_vectors(inputs[k], k + 1, body, width));
  }

  const auto launch = [&]<int Width>(int first, int end) {
    if (first == end) return;
    simt::launch_dependent(map_kernel<F, X, Y, Width>,
                           simt::divide_up(end - first, map_threads * map_depth<Width> * Width), map_threads, 0, stream,
                           f, Indexer<>(axes), first, end, sources, static_cast<Y*>(y.data), VectorBlend(blend));
  };
  const int tail = vectors ? count_of(body) : 0;
  launch.template operator()<width>(0, tail);
  launch.template operator()<1>(tail, count_of(axes));
}

}  // namespace tierdnn::tier2

/// @file
/// Dropout that applies each byte of the mask as it draws it.
///
/// @par Bottleneck
/// Tier 1 draws the mask while memory idles, then applies it while the arithmetic units idle. It does so in the mask's
/// order, which scatters a warp's accesses in NCHW.
/// @par Idea
/// A thread takes the eight elements of one byte. It asks for them first, and runs Philox while they are on their way.
/// In NHWC they are one or two vectors. In NCHW they lie in eight feature maps, and the next thread takes the next
/// pixel.
/// @par Applies when
/// Always, within small_types_and_offsets(). Where bytes straddle pixels that do not follow on in memory, the mask is
/// drawn by a launch of its own, and only the order of applying it improves on tier 1.
/// @par Numerics and ceiling
/// Tier 0's mask and results. Each byte crosses the bus once.
#include "api/contract/philox.hpp"
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/common/channel_vector.cuh"
#include "tier2_optimized_cuda/common/indexer.cuh"

namespace tierdnn::tier2 {
namespace {

/// The tensors of the kernels' Indexer. The mask's offsets count bits.
enum { in_to, in_from, in_mask };

struct Mask {
  std::uint8_t* bytes;
  const DropoutState* state;  ///< Null if the mask has been drawn.
  unsigned threshold;
  float scale;
};

/// The last byte of a single axis, which has fewer than eight elements.
template <class T>
__device__ void apply_tail(const Mask& mask, int byte, int elements, const Offsets& steps, const T* from, T* to) {
  if (mask.state) mask.bytes[byte] = math::draw_mask_byte(*mask.state, byte, mask.threshold);
#pragma unroll 1
  for (int i = 8 * byte; i < 8 * byte + elements; ++i) {
    const bool kept = mask.bytes[byte] >> i % 8 & 1;
    to[i * steps[in_to]] = narrow<T>(kept ? mask.scale * widen(from[i * steps[in_from]]) : 0);
  }
}

// [kernel]
/// A thread takes the elements of `Bytes` bytes of the mask. `steps` lead from one element to the next.
template <class T, int Width, int Bytes>
__global__ void __launch_bounds__(threads_per_block)
    dropout_fused_mask_kernel(Mask mask, Indexer<> index, int count, int tail, Offsets steps, const T* from, T* to) {
  simt::wait_for_previous_kernel();
  const int thread = blockIdx.x * threads_per_block + threadIdx.x;
  if (thread == count && tail > 0) apply_tail(mask, count, tail, steps, from, to);
  if (thread >= count) return;
  const Offsets at = index(thread);
  const auto offset = [&](int tensor, unsigned i) { return at[tensor] + i * steps[tensor]; };
  Vector<T, Width> loaded[8 * Bytes / Width];
#pragma unroll
  for (int i = 0; i < 8 * Bytes; i += Width) loaded[i / Width] = Vector<T, Width>::load(from + offset(in_from, i));

  const int first = at[in_mask] / 8;
  auto* bits = reinterpret_cast<std::conditional_t<Bytes == 1, std::uint8_t, std::uint32_t>*>(mask.bytes + first);
  std::uint32_t kept = mask.state ? 0 : *bits;
  if (mask.state) {
    for (int i = 0; i < Bytes; ++i)
      kept |= std::uint32_t{math::draw_mask_byte(*mask.state, first + i, mask.threshold)} << 8 * i;
    *bits = kept;
  }

#pragma unroll
  for (int i = 0; i < 8 * Bytes; i += Width) {
    Floats<Width> values = loaded[i / Width].unpack();
    for (int e = 0; e < Width; ++e) values[e] = kept >> (i + e) & 1 ? mask.scale * values[e] : 0;
    Vector<T, Width>::pack(values).store(to + offset(in_to, i));
  }
}
// [kernel]

__global__ void dropout_draw_kernel(Mask mask, int bytes) {
  simt::wait_for_previous_kernel();
  const int byte = blockIdx.x * threads_per_block + threadIdx.x;
  if (byte < bytes) mask.bytes[byte] = math::draw_mask_byte(*mask.state, byte, mask.threshold);
}

constexpr int elements_per_thread = 4;

/// A thread's elements lie `threads` apart, and it asks for them all before it waits for any.
template <class T>
__global__ void dropout_apply_kernel(Mask mask, Indexer<> index, int count, int threads, const T* from, T* to) {
  simt::wait_for_previous_kernel();
  const int thread = blockIdx.x * threads_per_block + threadIdx.x;
  if (thread >= threads) return;
  Offsets at[elements_per_thread];
  T values[elements_per_thread];
  std::uint8_t bytes[elements_per_thread];
#pragma unroll
  for (int i = 0; i < elements_per_thread; ++i) {
    if (thread + i * threads >= count) break;
    at[i] = index(thread + i * threads);
    values[i] = from[at[i][in_from]];
    bytes[i] = mask.bytes[at[i][in_mask] / 8];
  }
#pragma unroll
  for (int i = 0; i < elements_per_thread; ++i) {
    if (thread + i * threads >= count) break;
    const bool kept = bytes[i] >> at[i][in_mask] % 8 & 1;
    to[at[i][in_to]] = narrow<T>(kept ? mask.scale * widen(values[i]) : 0);
  }
}

__global__ void dropout_count_call_kernel(DropoutState* state) {
  simt::wait_for_previous_kernel();
  if (threadIdx.x == 0) ++state->calls;
}

template <class T>
void apply(const DropoutProblem& p, Mask mask, simt::Stream stream) {
  const Tensor to = p.to.channels_last(), from = p.from.channels_last();
  Axes axes = merged_axes(std::array{to, from, numbering(to.shape)});
  const auto* source = static_cast<const T*>(from.data);
  auto* target = static_cast<T*>(to.data);

  const auto bits = std::ranges::find_if(axes, [](const MergedAxis& axis) { return axis.strides[in_mask] == 1; });
  if (bits == axes.end() || (axes.size() > 1 && bits->size % 8 != 0)) {
    const int count = count_of(axes), bytes = static_cast<int>(mask_bytes(count));
    if (mask.state) launch_threads(bytes, stream, dropout_draw_kernel, mask, bytes);
    const int threads = simt::divide_up(count, elements_per_thread);
    return launch_threads(threads, stream, dropout_apply_kernel<T>, mask, Indexer<>(axes), count, threads, source,
                          target);
  }

  const int tail = bits->size % 8;
  bits->size -= tail;
  const bool vectors = bits == axes.begin() && holds_vectors(to, in_to, axes, full_width<T>) &&
                       holds_vectors(from, in_from, axes, full_width<T>);
  // In NCHW, a warp's bytes lie far apart. Storing four at a time quarters those requests.
  const bool words = bits != axes.begin() && bits->size % 32 == 0 && is_aligned(mask.bytes, 4);
  const auto kernel = vectors ? dropout_fused_mask_kernel<T, full_width<T>, 1>
                      : words ? dropout_fused_mask_kernel<T, 1, 4>
                              : dropout_fused_mask_kernel<T, 1, 1>;

  const Offsets steps = bits->strides;
  const int share = words ? 32 : 8;
  bits->size /= share;
  for (int& stride : bits->strides) stride = bits->size > 1 ? stride * share : 0;
  launch_threads(count_of(axes) + 1, stream, kernel, mask, Indexer<>(axes), count_of(axes), tail, steps, source,
                 target);
}

template <class Problem>
void run(const Problem& p, const Context& context) {
  DropoutState* state = std::is_same_v<Problem, DropoutForward> ? p.dropout.state() : nullptr;
  const Mask mask{p.mask(), state, p.dropout.threshold(), static_cast<float>(p.dropout.scale())};
  with_small_type(p.to.type, [&]<class T>() { apply<T>(p, mask, context.stream); });
  if (state) launch_threads(1, context.stream, dropout_count_call_kernel, state);
}

template <class Problem>
Rung rung() {
  return make_rung<Problem>(
      {"fused_mask", "a thread draws one byte of the mask while its eight elements load"},
      [](const Problem& p, const Context&) { return small_types_and_offsets({p.from, p.to}); }, run<Problem>);
}

}  // namespace

Rungs fused_mask_rungs() { return {rung<DropoutForward>(), rung<DropoutBackward>()}; }

}  // namespace tierdnn::tier2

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
/// Always, within reals_and_small_offsets(). Where bytes straddle pixels, NCHW draws some of them twice. In NHWC with
/// gaps the mask is then drawn by a launch of its own, and only the order of applying it improves on tier 1.
/// @par Numerics and ceiling
/// Tier 0's mask and results. Each byte crosses the bus once.
#include "api/contract/philox.hpp"
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/common/channel_vector.cuh"
#include "tier2_optimized_cuda/common/indexer.cuh"
#include "tier2_optimized_cuda/common/rounding.hpp"

namespace tierdnn::tier2 {
namespace {

/// The tensors of the kernels' Indexer. The mask's offsets count bits, and the last has only a channel's number.
enum { in_to, in_from, in_mask, in_channel };

struct Mask {
  template <class Real>
  __device__ Real apply(bool kept, Real value) const {
    return kept ? value * (std::is_same_v<Real, double> ? static_cast<Real>(exact_scale) : scale) : 0;
  }

  /// One byte of the mask from `first` on, or an aligned four.
  template <int Bytes>
  __device__ std::uint32_t draw_or_load(int first) const {
    auto* bits = reinterpret_cast<std::conditional_t<Bytes == 1, std::uint8_t, std::uint32_t>*>(bytes + first);
    if (!state) return *bits;
    std::uint32_t kept = 0;
    for (int i = 0; i < Bytes; ++i) kept |= std::uint32_t{math::draw_mask_byte(*state, first + i, threshold)} << 8 * i;
    *bits = kept;
    return kept;
  }

  std::uint8_t* bytes;
  const DropoutState* state;  ///< Null if the mask has been drawn.
  unsigned threshold;
  float scale;
  double exact_scale;
};

/// The last byte of a single axis, which has fewer than eight elements.
template <class T>
__device__ void apply_tail(const Mask& mask, int byte, int elements, const Offsets& steps, const T* from, T* to) {
  if (mask.state) mask.bytes[byte] = math::draw_mask_byte(*mask.state, byte, mask.threshold);
#pragma unroll 1
  for (int i = 8 * byte; i < 8 * byte + elements; ++i) {
    const bool kept = mask.bytes[byte] >> i % 8 & 1;
    to[i * steps[in_to]] = narrow<T>(mask.apply(kept, widen(from[i * steps[in_from]])));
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

  const std::uint32_t kept = mask.draw_or_load<Bytes>(at[in_mask] / 8);

#pragma unroll
  for (int i = 0; i < 8 * Bytes; i += Width) {
    Reals<T, Width> values = widened(loaded[i / Width]);
    for (int e = 0; e < Width; ++e) values[e] = mask.apply(kept >> (i + e) & 1, values[e]);
    Vector<T, Width>::pack(values).store(to + offset(in_to, i));
  }
}
// [kernel]

// [straddling]
/// For NCHW whose pixels do not start on bytes of the mask. A thread takes up to `Channels` of each of `Pixels` pixels.
/// It draws every byte that they touch, and stores those that begin among them.
template <class T, int Channels, int Pixels>
__global__ void __launch_bounds__(threads_per_block)
    dropout_straddling_kernel(Mask mask, Indexer<> index, int count, int C, int share, Offsets steps, const T* from,
                              T* to) {
  simt::wait_for_previous_kernel();
  Offsets at[Pixels];
  int channels[Pixels];
  T loaded[Pixels][Channels];
#pragma unroll
  for (int p = 0; p < Pixels; ++p) {
    const int item = (blockIdx.x * Pixels + p) * threads_per_block + threadIdx.x;
    at[p] = index(min(item, count - 1));
    channels[p] = item < count ? min(share, C - at[p][in_channel]) : 0;
#pragma unroll
    for (int c = 0; c < Channels; ++c) {
      if (c < channels[p]) loaded[p][c] = from[at[p][in_from] + c * steps[in_from]];
    }
  }

  std::uint32_t kept[Pixels];
#pragma unroll
  for (int p = 0; p < Pixels; ++p) {
    const unsigned first = at[p][in_mask];
    std::uint64_t bits = 0;
#pragma unroll
    for (int i = 0; i <= (Channels + 6) / 8; ++i) {
      const unsigned byte = first / 8 + i;
      if (8 * byte >= first + channels[p]) break;
      const bool draws = Pixels == 1 && mask.state;
      const std::uint8_t drawn = draws ? math::draw_mask_byte(*mask.state, byte, mask.threshold) : mask.bytes[byte];
      if (draws && 8 * byte >= first) mask.bytes[byte] = drawn;
      bits |= std::uint64_t{drawn} << 8 * i;
    }
    kept[p] = bits >> first % 8;
  }

#pragma unroll
  for (int p = 0; p < Pixels; ++p) {
#pragma unroll
    for (int c = 0; c < Channels; ++c) {
      if (c >= channels[p]) break;
      to[at[p][in_to] + c * steps[in_to]] = narrow<T>(mask.apply(kept[p] >> c & 1, widen(loaded[p][c])));
    }
  }
}
// [straddling]

constexpr int word_bits = 32, most_small_map_pixels = 256;

/// For NCHW whose small feature maps do not start on sectors. A block takes 32 of them, which are one run of memory,
/// in aligned vectors. Each thread draws one pixel's word of the mask, and they share those in shared memory.
template <class T>
__global__ void __launch_bounds__(most_small_map_pixels)
    dropout_small_maps_kernel(Mask mask, int pixels, FastDivmod by_pixels, int words_per_pixel, const T* from, T* to) {
  constexpr int width = full_width<T>;
  __shared__ std::uint32_t kept[most_small_map_pixels + most_small_map_pixels / simt::warp_size];
  const auto padded = [](unsigned pixel) { return pixel + pixel / simt::warp_size; };  // Spreads lanes over the banks.
  const int thread = threadIdx.x, elements = word_bits * pixels, start = blockIdx.x * elements;
  const auto element = [&](int i) { return (i * static_cast<int>(blockDim.x) + thread) * width; };
  simt::wait_for_previous_kernel();
  Vector<T, width> loaded[word_bits / width];
#pragma unroll
  for (int i = 0; i < word_bits / width; ++i) {
    if (element(i) < elements) loaded[i] = Vector<T, width>::load(from + start + element(i));
  }

  if (thread < pixels) {
    const int word = (blockIdx.x / words_per_pixel * pixels + thread) * words_per_pixel + blockIdx.x % words_per_pixel;
    kept[padded(thread)] = mask.draw_or_load<4>(4 * word);
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < word_bits / width; ++i) {
    if (element(i) >= elements) break;
    auto [channel, pixel] = by_pixels.divide(element(i));
    Reals<T, width> values = widened(loaded[i]);
    for (int e = 0; e < width; ++e) {
      values[e] = mask.apply(kept[padded(pixel)] >> channel & 1, values[e]);
      if (++pixel == pixels) pixel = 0, ++channel;
    }
    Vector<T, width>::pack(values).store(to + start + element(i));
  }
}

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
    to[at[i][in_to]] = narrow<T>(mask.apply(kept, widen(values[i])));
  }
}

__global__ void dropout_count_call_kernel(DropoutState* state) {
  simt::wait_for_previous_kernel();
  if (threadIdx.x == 0) ++state->calls;
}

void draw(const Mask& mask, const Tensor& like, simt::Stream stream) {
  const auto bytes = static_cast<int>(mask_bytes(like.elements()));
  if (mask.state) launch_threads(bytes, stream, dropout_draw_kernel, mask, bytes);
}

/// The channels are the tensors' last axis. With few of them, many threads would draw each byte, so it is drawn first.
template <class T>
void apply_straddling(const Tensor& from, const Tensor& to, const Mask& mask, simt::Stream stream) {
  const int last = to.shape.rank - 1, C = to.shape[last];
  const bool few = C < 8;
  const int share = even_piece(C, few ? 4 : 24);
  std::array tensors{to, from, numbering(to.shape), Tensor{}};
  tensors[in_channel].strides[last] = 1;
  tensors[in_to].shape.dims[last] = simt::divide_up(C, share);
  Offsets steps{};
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    steps[k] = static_cast<int>(tensors[k].strides[last]);
    tensors[k].strides[last] *= share;
  }
  const Axes axes = merged_axes(tensors);
  if (few) draw(mask, to, stream);
  launch_threads(simt::divide_up(count_of(axes), few ? 4 * threads_per_block : threads_per_block) * threads_per_block,
                 stream, few ? dropout_straddling_kernel<T, 4, 4> : dropout_straddling_kernel<T, 24, 1>, mask,
                 Indexer<>(axes), count_of(axes), C, share, steps, static_cast<const T*>(from.data),
                 static_cast<T*>(to.data));
}

/// Whether the axes are a packed tensor's pixels, channels and images, and a feature map is small and ends mid-sector.
template <class T>
bool are_small_maps(const Axes& axes) {
  const int pixels = axes[0].size;
  return axes.size() <= 3 && axes[1].strides[in_mask] == 1 && axes[0].strides[in_mask] == axes[1].size &&
         is_contiguous(in_to, axes) && is_contiguous(in_from, axes) && pixels >= simt::warp_size &&
         pixels <= most_small_map_pixels && pixels * sizeof(T) % 32 != 0;
}

template <class T>
void apply(const DropoutProblem& p, Mask mask, simt::Stream stream) {
  const Tensor to = p.to.channels_last(), from = p.from.channels_last();
  Axes axes = merged_axes(std::array{to, from, numbering(to.shape)});
  const auto* source = static_cast<const T*>(from.data);
  auto* target = static_cast<T*>(to.data);

  const auto bits = std::ranges::find_if(axes, [](const MergedAxis& axis) { return axis.strides[in_mask] == 1; });
  if (bits == axes.end() || (axes.size() > 1 && bits->size % 8 != 0)) {
    if (bits != axes.end() && bits != axes.begin()) return apply_straddling<T>(from, to, mask, stream);
    draw(mask, to, stream);
    const int count = count_of(axes), threads = simt::divide_up(count, elements_per_thread);
    return launch_threads(threads, stream, dropout_apply_kernel<T>, mask, Indexer<>(axes), count, threads, source,
                          target);
  }

  const int tail = bits->size % 8;
  bits->size -= tail;
  const bool vectors = bits == axes.begin() && holds_vectors(to, in_to, axes, full_width<T>) &&
                       holds_vectors(from, in_from, axes, full_width<T>);
  // In NCHW, a warp's bytes lie far apart. Storing four at a time quarters those requests.
  const bool words = bits != axes.begin() && bits->size % 32 == 0 && is_aligned(mask.bytes, 4);
  if constexpr (has_vectors<T>) {
    if (words && are_small_maps<T>(axes) && is_aligned(source, 16) && is_aligned(target, 16)) {
      const int pixels = axes[0].size;
      return simt::launch_dependent(dropout_small_maps_kernel<T>, count_of(axes) / pixels / word_bits,
                                    round_up(pixels, simt::warp_size), 0, stream, mask, pixels, FastDivmod(pixels),
                                    bits->size / word_bits, source, target);
    }
  }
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
  const Mask mask{p.mask(), state, p.dropout.threshold(), static_cast<float>(p.dropout.scale()), p.dropout.scale()};
  with_type(p.to.type, [&]<class T>() { apply<T>(p, mask, context.stream); });
  if (state) launch_threads(1, context.stream, dropout_count_call_kernel, state);
}

template <class Problem>
Rung rung() {
  return make_rung<Problem>(
      {"fused_mask", "a thread draws one byte of the mask while its eight elements load"},
      [](const Problem& p, const Context&) { return reals_and_small_offsets({p.from, p.to}); }, run<Problem>);
}

}  // namespace

Rungs fused_mask_rungs() { return {rung<DropoutForward>(), rung<DropoutBackward>()}; }

}  // namespace tierdnn::tier2

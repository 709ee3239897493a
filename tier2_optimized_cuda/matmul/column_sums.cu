/// @file
/// The backward pass of a bias and an activation, rung `column_sums`.
///
/// @par Bottleneck
/// Tier 1 has a thread for each column, which is too few to keep memory busy. Two separate calls, for the activation
/// and for the bias, would write dz and read it again.
/// @par Idea
/// Add dz up while it is still in registers. A lane takes a vector of columns, and warps and blocks share out the rows.
/// Each block leaves a row of floats, and split-K's kernel adds those up.
/// @par Applies when
/// Any type but double, with contiguous rows. Rows that are not made of aligned vectors go an element at a time.
/// @par Numerics and ceiling
/// Deterministic. Memory is the limit: z and dy are read once, and dz is written once.
#include "simt/scratch.hpp"
#include "tier2_optimized_cuda/activation/gelu.cuh"
#include "tier2_optimized_cuda/gemm/8_split_k.cuh"
#include "tier2_optimized_cuda/matmul/matrices.cuh"

namespace tierdnn::tier2::matmul {
namespace {

constexpr int summing_warps = 8, summing_blocks_per_sm = 3, rows_in_flight = 4;

template <class T>
struct Rows {
  explicit Rows(const Tensor& tensor) : data(static_cast<T*>(tensor.data)), pitch(tensor.strides[0]) {}
  __device__ T* at(std::int64_t m, int n) const { return data + m * pitch + n; }

  T* data;
  std::int64_t pitch;
};

__device__ float slope_of(GeluGate gate) { return gate.value + gate.x_times_slope; }

/// A call keeps the rarer functions out of the kernel's loop.
[[gnu::noinline]] __device__ float any_gradient(const Activation& f, float z, float dy) {
  return math::activation_gradient(f, z, math::activate(f, z), dy);
}

template <std::size_t Width>
__device__ Floats<Width> through(const Activation& f, const std::array<float, Width>& zs,
                                 const std::array<float, Width>& dys) {
  const auto each = [&](const auto& gradient) { return each_element(gradient, zs, dys); };
  switch (f.mode) {
    case TIERDNN_ACTIVATION_GELU_TANH: return each([](float z, float dy) { return dy * slope_of(tanh_gate(z)); });
    case TIERDNN_ACTIVATION_GELU: return each([](float z, float dy) { return dy * slope_of(normal_gate(z)); });
    case CUDNN_ACTIVATION_RELU: return each([](float z, float dy) { return z > 0 ? dy : 0; });
    default: return each([&](float z, float dy) { return any_gradient(f, z, dy); });
  }
}

// [kernel]
/// threadIdx.x picks `Width` columns, and threadIdx.y and blockIdx.y pick rows.
template <class T, int Width>
__global__ void __launch_bounds__(32 * summing_warps, summing_blocks_per_sm)
    column_sums_kernel(const __grid_constant__ Activation f, int M, int N, Rows<T> z, Rows<T> dy, Rows<T> dz,
                       float* partials) {
  using Packed = Vector<T, Width>;
  __shared__ float shares[summing_warps][Width][32];
  const int n = (blockIdx.x * 32 + threadIdx.x) * Width;
  const std::int64_t first = (blockIdx.y * summing_warps + threadIdx.y) * rows_in_flight;
  simt::wait_for_previous_kernel();

  Floats<Width> sums{};
  for (std::int64_t m = first; m < M && n < N; m += gridDim.y * summing_warps * rows_in_flight) {
    Packed zs[rows_in_flight] = {}, dys[rows_in_flight] = {};  // All the loads start before any is waited for.
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
      if (m + i < M) dys[i] = Packed::load(dy.at(m + i, n));
      if (m + i < M && z.data) zs[i] = Packed::load(z.at(m + i, n));
    }
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
      if (m + i >= M) break;
      const Floats<Width> gradients = z.data ? through(f, zs[i].unpack(), dys[i].unpack()) : dys[i].unpack();
      if (dz.data) Packed::pack(gradients).store(dz.at(m + i, n));
      for (int e = 0; e < Width; ++e) sums[e] += gradients[e];
    }
  }

  for (int e = 0; e < Width; ++e) shares[threadIdx.y][e][threadIdx.x] = sums[e];
  __syncthreads();
  if (threadIdx.y >= Width || n >= N) return;
  float sum = 0;
  for (const auto& share : shares) sum += share[threadIdx.y][threadIdx.x];
  partials[std::int64_t{blockIdx.y} * N + n + threadIdx.y] = sum;
}
// [kernel]

/// The split-K kernel's `Result`.
template <class T>
struct BiasResult {
  struct Entry {
    bool exists;
    int offset;
  };
  __device__ Entry entry(int n) const { return {n < N, n}; }
  __device__ void store(Entry entry, const Floats<1>& sum) const { dbias[entry.offset * stride] = narrow<T>(sum[0]); }

  T* dbias;
  std::int64_t stride;
  int N;
};

template <class T, int Width>
void launch_column_sums(const BiasActivationBackward& p, const Context& context) {
  // One wave of blocks, unless a thread's sum would then be too long.
  const int column_tiles = simt::divide_up(p.N(), 32 * Width);
  const int filling = context.device.multiprocessors * summing_blocks_per_sm / column_tiles;
  const int splits = std::clamp(filling, simt::divide_up(p.M(), summing_warps * longest_float_sum),
                                simt::divide_up(p.M(), summing_warps * rows_in_flight));
  const simt::Scratch partials(context.stream, sizeof(float) * splits * p.N());
  simt::launch_dependent(column_sums_kernel<T, Width>, dim3(column_tiles, splits), dim3(32, summing_warps), 0,
                         context.stream, p.f, p.M(), p.N(), Rows<T>(p.z), Rows<T>(p.dy), Rows<T>(p.dz),
                         partials.data<float>());
  const BiasResult<T> result{static_cast<T*>(p.dbias.data), p.dbias.strides[1], p.N()};
  gemm::split_k::launch<1>({partials.data<float>(), splits, p.N()}, result, p.N(), context.stream);
}

void run_column_sums(const BiasActivationBackward& p, const Context& context) {
  with_small_type(p.dy.type, [&]<class T>() {
    const bool has_vectors = std::ranges::all_of(std::array{&p.z, &p.dy, &p.dz}, [&](const Tensor* matrix) {
      return is_aligned(matrix->data, 16) && (p.N() | matrix->strides[0]) % full_width<T> == 0;
    });
    (has_vectors ? launch_column_sums<T, full_width<T>> : launch_column_sums<T, 1>)(p, context);
  });
}

Support column_sums_applies(const BiasActivationBackward& p, const Context&) {
  if (p.dy.type == CUDNN_DATA_DOUBLE) return decline("it takes no doubles");
  if (p.N() > 1 << 30) return decline("a row is longer than 2^30");
  const bool has_rows = p.N() == 1 || (p.z.strides[1] == 1 && p.dy.strides[1] == 1 && p.dz.strides[1] == 1);
  return has_rows ? accept : decline("a row is not contiguous");
}

}  // namespace

Rungs column_sums_rungs() {
  return {make_rung<BiasActivationBackward>({"column_sums", "dz is added up on its way to memory"}, column_sums_applies,
                                            run_column_sums)};
}

}  // namespace tierdnn::tier2::matmul

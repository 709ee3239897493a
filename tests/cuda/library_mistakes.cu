// Makes the mistake that its argument names, with one of the libraries. A comment gives the line that must be quoted.
#include <string>

#include <cublas_v2.h>
#include <cuda/barrier>
#include <curand_kernel.h>
#include <mma.h>

using namespace nvcuda;

__global__ void store_tile(float* out, int pitch, int first_idle_lane) {
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a{};
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b{};
  wmma::fill_fragment(sums, 0);
  if (threadIdx.x >= first_idle_lane) return;
  wmma::mma_sync(sums, a, b, sums);                                // part_of_a_warp
  wmma::store_matrix_sync(out, sums, pitch, wmma::mem_row_major);  // odd_pitch, tile_overrun
}

__global__ void share_a_state(curandState* state) {
  curand_init(1, threadIdx.x, 0, state);  // shared_state
}

__global__ void read_before_the_barrier(float* x) {
  __shared__ float cell;
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  init(&landed, 1);
  cuda::memcpy_async(&cell, x, sizeof(float), landed);
  x[1] = cell;  // early_read
  landed.arrive_and_wait();
}

int main(int, char** argv) {
  const std::string mistake = argv[1];
  float host[256] = {}, *x = nullptr, *managed = nullptr;
  const float one = 1;
  cudaMalloc(&x, sizeof(host));
  cudaMallocManaged(&managed, sizeof(host));
  cublasHandle_t h = nullptr;
  cublasCreate(&h);
  curandGenerator_t generator = nullptr;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);

  constexpr cublasOperation_t N = CUBLAS_OP_N;
  float* list[] = {x};
  if (mistake == "host_vector") cublasSaxpy(h, 256, &one, host, 1, x, 1);                        // host_vector
  if (mistake == "long_matrix") cublasSgemv(h, N, 16, 17, &one, x, 16, x, 1, &one, managed, 1);  // long_matrix
  if (mistake == "host_batch") {
    cublasSgemmBatched(h, N, N, 1, 1, 1, &one, list, 1, list, 1, &one, list, 1, 1);  // host_batch
  }
  if (mistake == "long_draw") curandGenerateUniform(generator, x, 257);  // long_draw
  cublasSscal(h, 256, &one, managed, 1);
  if (mistake == "no_wait") host[0] = managed[3];  // no_wait

  store_tile<<<1, 32>>>(x,
                        mistake == "odd_pitch"      ? 15
                        : mistake == "tile_overrun" ? 20
                                                    : 16,
                        mistake == "part_of_a_warp" ? 16 : 32);
  share_a_state<<<1, mistake == "shared_state" ? 2 : 1>>>(reinterpret_cast<curandState*>(x));
  if (mistake == "early_read") read_before_the_barrier<<<1, 1>>>(x);
  cudaFree(x);
  cudaFree(managed);
}

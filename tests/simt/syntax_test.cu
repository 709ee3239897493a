/// @file
/// CUDA's own syntax, in a file that the build passes through the front end.
#include <array>

#include <doctest/doctest.h>

#include "simt/device.hpp"
#include "simt/kernel.cuh"

namespace syntax_test {

struct Pair {
  int a, b;
};

__global__ void add_pair(int* out, Pair pair, const int* more, int last = 100) {
  *out = pair.a + pair.b + (more ? *more : 0) + last;
}

template <int Factor, class T>
__global__ void scale(const T* in, T* out) {
  *out = Factor * *in;
}

__global__ void reverse_indices(int* out) {
  extern __shared__ int indices[];
  indices[threadIdx.x] = static_cast<int>(threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = indices[blockDim.x - 1 - threadIdx.x];
}

__global__ void __launch_bounds__(128) bounded(int* out) { out[0] = 1; }

__global__ void square_and_divide(float* value) {
  const __half h = *value;
  *value = h * h / h;
}

template <class T>
struct Cells {
  std::unique_ptr<simt::Device> device = simt::open_device();
  simt::Allocation memory = simt::allocate(*device, 64 * sizeof(T));
  T* data = reinterpret_cast<T*>(memory.get());
};

#define LAUNCH_ONE(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

TEST_CASE("a launch converts its arguments as a call does") {
  const Cells<int> out;
  add_pair<<<1, 1>>>(out.data, {1, 2}, nullptr, 4);
  CHECK(out.data[0] == 7);
  add_pair<<<1, 1>>>(out.data, Pair{1, 2}, out.data);
  CHECK(out.data[0] == 110);
}

TEST_CASE("a launch deduces template arguments, and may come from a macro or a table") {
  const Cells<int> out;
  out.data[0] = 1;
  scale<2><<<1, 1>>>(out.data, out.data);
  LAUNCH_ONE(syntax_test::scale<3>, out.data, out.data);
  const std::array table{scale<5, int>, scale<7, int>};
  table[1] < < < dim3(1, 1), 4 >> 2, 0, nullptr >>> (out.data, out.data);
  CHECK(out.data[0] == 42);
}

TEST_CASE("extern __shared__ is the launch's dynamic shared memory") {
  const Cells<int> out;
  reverse_indices<<<1, 64, 64 * sizeof(int)>>>(out.data);
  CHECK(out.data[0] == 63);
  CHECK(out.data[63] == 0);
}

TEST_CASE("a block past __launch_bounds__ is refused") {
  const Cells<int> out;
  const auto launch = [&](int threads) { bounded<<<1, threads>>>(out.data); };
  CHECK_NOTHROW(launch(128));
  CHECK_THROWS_WITH(launch(256), doctest::Contains("__launch_bounds__ allow 128"));
}

TEST_CASE("half arithmetic rounds at each operator") {
  const Cells<float> value;
  value.data[0] = 300;
  square_and_divide<<<1, 1>>>(value.data);
  CHECK(std::isinf(value.data[0]));
}

}  // namespace syntax_test

// The first program of every CUDA course. With no GPU: tierdnn run examples/vecadd.cu
#include <cstdio>
#include <vector>

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

int main() {
  constexpr int n = 1000;
  constexpr size_t bytes = n * sizeof(float);
  std::vector<float> a(n), b(n), c(n);
  for (int i = 0; i < n; ++i) {
    a[i] = i;
    b[i] = 2 * i;
  }

  float *device_a, *device_b, *device_c;
  cudaMalloc(&device_a, bytes);
  cudaMalloc(&device_b, bytes);
  cudaMalloc(&device_c, bytes);
  cudaMemcpy(device_a, a.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(device_b, b.data(), bytes, cudaMemcpyHostToDevice);

  add<<<(n + 255) / 256, 256>>>(device_a, device_b, device_c, n);

  cudaMemcpy(c.data(), device_c, bytes, cudaMemcpyDeviceToHost);
  std::printf("c[999] = %g\n", c[999]);
  cudaFree(device_a);
  cudaFree(device_b);
  cudaFree(device_c);
}

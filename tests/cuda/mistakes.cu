// Makes the mistake that its argument names. A comment gives that name, on the line that the report must quote.
#include <string>

#include <cooperative_groups.h>

__device__ int device_counter;
int host_table[64];

__global__ void fill(int* out) {
  out[threadIdx.x] = 1;  // overrun, host_pointer, host_variable, kernel_after_free
}

__global__ void count(int* counter) {
  *counter += 1;  // counter
}

__global__ void count_in_variable() {
  ++device_counter;  // counter_variable
}

__global__ void last_warp(int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = 1;
  __syncthreads();
  volatile int* sums = cells;
  for (int step = 32; step > 0 && threadIdx.x < 32; step /= 2) {
    sums[threadIdx.x] = sums[threadIdx.x] + sums[threadIdx.x + step];  // lockstep
  }
  if (threadIdx.x == 0) *out = cells[0];
}

__global__ void shift(int* cells) {
  const auto grid = cooperative_groups::this_grid();
  grid.sync();                                          // not_cooperative
  cells[blockIdx.x] = cells[(blockIdx.x + 1) % 2] + 1;  // between_grid_barriers
  grid.sync();
}

__global__ void two_kinds_of_shared(int* out) {
  __shared__ int fixed[8 << 10];
  fixed[0] = 1;
  *out = fixed[0];
}

__global__ void insist(int value) { assert(value == 1); }

int main(int, char** argv) {
  const std::string mistake = argv[1];
  int host[64] = {}, *device = nullptr, *managed = nullptr, *pinned = nullptr;
  cudaMalloc(&device, sizeof(host));
  cudaMallocManaged(&managed, sizeof(host));
  cudaMallocHost(&pinned, sizeof(host));
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  void* arguments[] = {&device};

  if (mistake == "overrun") fill<<<1, 65>>>(device);
  if (mistake == "host_pointer") fill<<<1, 64>>>(host);
  if (mistake == "host_variable") fill<<<1, 64>>>(host_table);
  if (mistake == "counter") count<<<4, 64>>>(device);
  if (mistake == "counter_variable") count_in_variable<<<4, 64>>>();
  if (mistake == "lockstep") last_warp<<<1, 64>>>(device);
  if (mistake == "not_cooperative") shift<<<2, 1>>>(device);
  if (mistake == "between_grid_barriers") cudaLaunchCooperativeKernel((void*)shift, 2, 1, arguments);
  if (mistake == "assertion") insist<<<1, 1>>>(2);                                        // assertion
  if (mistake == "unchecked_launch") fill<<<1, 2048>>>(device);                           // unchecked_launch
  if (mistake == "shared_sum") two_kinds_of_shared<<<1, 1, 32 << 10>>>(device);           // shared_sum
  if (mistake == "dereference") host[0] = device[3];                                      // dereference
  if (mistake == "host_memcpy") memcpy(host, device, mistake.size());                     // host_memcpy
  if (mistake == "read_variable") host[0] = device_counter;                               // read_variable
  if (mistake == "direction") cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice);        // direction
  if (mistake == "long_copy") cudaMemcpy(device + 1, host, 256, cudaMemcpyHostToDevice);  // long_copy
  if (mistake == "crash") *static_cast<volatile int*>(nullptr) = 1;                       // crash

  fill<<<1, 64, 0, stream>>>(managed);
  if (mistake == "no_wait") host[0] = managed[9];                                       // no_wait
  if (mistake == "other_stream") cudaMemcpy(host, managed, 4, cudaMemcpyDeviceToHost);  // other_stream
  cudaMemcpyAsync(pinned, managed, sizeof(host), cudaMemcpyDefault, stream);
  if (mistake == "no_wait_for_copy") host[0] = pinned[9];  // no_wait_for_copy

  const cudaError_t first = cudaDeviceSynchronize(), later = cudaFreeHost(pinned);
  printf("%s %s\n", cudaGetErrorName(first), cudaGetErrorName(later));
  cudaFree(managed);
  if (mistake != "leak") cudaFree(device);
  if (mistake == "host_after_free") host[0] = managed[0];      // host_after_free
  if (mistake == "copy_after_free") cudaMemset(device, 0, 4);  // copy_after_free
  if (mistake == "double_free") cudaFree(device);              // double_free
  if (mistake == "kernel_after_free") fill<<<1, 1>>>(device);
}

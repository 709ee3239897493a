// Memory, streams, events, graphs and queries, used rightly, and the errors that a program may ask for.
#include "../expect.h"

template <class T>
__global__ void add(const T* in, T* out, T amount) {
  out[threadIdx.x] = (in ? in[threadIdx.x] : 0) + amount;
}

__global__ void __launch_bounds__(128) bounded() {}
__global__ void roomy() {}

void test_copies() {
  char rows[3][5] = {"abcd", "efgh", "ijkl"}, back[3][2] = {};
  char* pitched = nullptr;
  size_t pitch = 0;
  OK(cudaMallocPitch(&pitched, &pitch, 5, 3));
  OK(cudaMemcpy2D(pitched, pitch, rows, 5, 5, 3, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(pitched + 2, pitch, 'x', 1, 2));
  OK(cudaMemcpy2D(back, 2, pitched + 1, pitch, 2, 3, cudaMemcpyDefault));
  EXPECT(memcmp(back, "bxfxjk", 6), 0);
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, pitched + 1));
  EXPECT(attributes.type, cudaMemoryTypeDevice);
  OK(cudaFree(pitched));
}

void test_streams_and_graphs() {
  int *on_device = nullptr, *pinned = nullptr;
  OK(cudaMalloc(&on_device, 64 * sizeof(int)));
  OK(cudaMallocHost(&pinned, 64 * sizeof(int)));
  cudaStream_t first = nullptr, second = nullptr;
  cudaEvent_t done = nullptr;
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreate(&second));
  OK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));

  // Two streams may use halves of one allocation, and an event joins them.
  add<int><<<1, 32, 0, first>>>(NULL, on_device, 1);
  add<int><<<1, 32, 0, second>>>(0, on_device + 32, 2);
  OK(cudaEventRecord(done, first));
  OK(cudaStreamWaitEvent(second, done));
  OK(cudaMemcpyAsync(pinned, on_device, 64 * sizeof(int), cudaMemcpyDeviceToHost, second));
  OK(cudaStreamSynchronize(second));
  EXPECT(pinned[0] + 10 * pinned[63], 21);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  for (int amount = 10; amount <= 20; amount += 10) add<<<1, 64, 0, first>>>(on_device, on_device, amount);
  OK(cudaMemcpyAsync(pinned, on_device, 64 * sizeof(int), cudaMemcpyDeviceToHost, first));
  OK(cudaStreamEndCapture(first, &graph));
  EXPECT(pinned[0], 1);
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphDestroy(graph));
  for (int i = 0; i < 2; ++i) OK(cudaGraphLaunch(executable, second));
  OK(cudaStreamDestroy(second));
  OK(cudaDeviceSynchronize());
  EXPECT(pinned[0], 61);

  float milliseconds = 0;
  EXPECT(cudaEventElapsedTime(&milliseconds, done, done), cudaErrorInvalidResourceHandle);
  EXPECT(cudaGetLastError(), cudaErrorInvalidResourceHandle);
  OK(cudaGraphExecDestroy(executable));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(on_device));
}

void test_graph_of_nodes() {
  Managed<int> cells(4);
  int amount = 5;
  void* arguments[] = {&cells.data, &cells.data, &amount};
  const cudaMemsetParams fill{cells.data, 0, 1000, sizeof(int), 4, 1};
  const cudaKernelNodeParams launch{(void*)add<int>, 1, 4, 0, arguments, nullptr};
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t first = nullptr, second = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemsetNode(&first, graph, nullptr, 0, &fill));
  OK(cudaGraphAddKernelNode(&second, graph, &first, 1, &launch));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  EXPECT(cells[3], 0);
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(cells[3], 1005);
}

void test_errors() {
  void* memory = nullptr;
  EXPECT(cudaMalloc(&memory, size_t{1} << 50), cudaErrorMemoryAllocation);
  OK(cudaDeviceSynchronize());
  EXPECT(cudaPeekAtLastError(), cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError(), cudaErrorMemoryAllocation);
  OK(cudaGetLastError());
  EXPECT(cudaSetDevice(99), cudaErrorInvalidDevice);

  roomy<<<1, 2048>>>();
  OK(cudaDeviceSynchronize());
  EXPECT(cudaGetLastError(), CUDART_VERSION < 13000 ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue);
  bounded<<<1, 256>>>();
  EXPECT(cudaGetLastError(), cudaErrorInvalidValue);
  roomy<<<1, 32, 64 << 10>>>();
  EXPECT(cudaGetLastError(), cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  roomy<<<1, 32, 64 << 10>>>();
  OK(cudaGetLastError());
}

int main() {
  test_copies();
  test_streams_and_graphs();
  test_graph_of_nodes();
  test_errors();
  int blocks = 0, threads = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, roomy, 256, 0));
  EXPECT(blocks, 8);
  OK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, roomy));
  EXPECT(threads, 1024);
  return failures;
}

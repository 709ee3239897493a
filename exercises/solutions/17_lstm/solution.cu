// One launch does the input's part of all steps. Then each step is one launch: the product with h, and the cell.
#include "exercises/labs/17_lstm/interface.cuh"

constexpr int threads = 128;

__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

__device__ float dot(const float* a, const float* b, int size) {
  float sum = 0;
  for (int i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

__global__ void input_kernel(Lstm lstm, const float* x, const float* W, const float* bias_W, const float* bias_R,
                             float* gates) {
  const int i = blockIdx.x * threads + threadIdx.x, rows = 4 * lstm.H;
  if (i >= lstm.T * lstm.N * rows) return;
  const int row = i % rows;
  gates[i] = dot(W + row * lstm.I, x + i / rows * lstm.I, lstm.I) + bias_W[row] + bias_R[row];
}

__global__ void step_kernel(Lstm lstm, const float* R, const float* gates, const float* old_h, const float* old_c,
                            float* h, float* c) {
  const int unit = blockIdx.x * threads + threadIdx.x, H = lstm.H;
  if (unit >= lstm.N * H) return;
  const int n = unit / H, j = unit % H;

  float a[4];
  for (int gate = 0; gate < 4; ++gate) {
    const int row = gate * H + j;
    a[gate] = gates[n * 4 * H + row] + dot(R + row * H, old_h + n * H, H);
  }
  const float i = sigmoid(a[0]), f = sigmoid(a[1]), g = tanhf(a[2]), o = sigmoid(a[3]);
  const float cell = f * old_c[unit] + i * g;
  c[unit] = cell;
  h[unit] = o * tanhf(cell);
}

void lstm_forward(Lstm lstm, const float* x, const float* W, const float* R, const float* bias_W, const float* bias_R,
                  const float* h0, const float* c0, float* gates, float* y, float* c) {
  const int units = lstm.N * lstm.H;
  input_kernel<<<divide_up(lstm.T * 4 * units, threads), threads>>>(lstm, x, W, bias_W, bias_R, gates);
  for (int t = 0; t < lstm.T; ++t) {
    const float *old_h = t == 0 ? h0 : y + (t - 1) * units, *old_c = t == 0 ? c0 : c;
    float* h = y + t * units;
    step_kernel<<<divide_up(units, threads), threads>>>(lstm, R, gates + t * 4 * units, old_h, old_c, h, c);
  }
}

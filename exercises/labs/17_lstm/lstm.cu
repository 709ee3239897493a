// Lab 17: fusion around a serial loop. The handout is docs/labs/17-lstm.md.
#include "exercises/labs/17_lstm/interface.cuh"

__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

void lstm_forward(Lstm lstm, const float* x, const float* W, const float* R, const float* bias_W, const float* bias_R,
                  const float* h0, const float* c0, float* gates, float* y, float* c) {
  // TODO: all that does not depend on h, for all steps at once.
  for (int t = 0; t < lstm.T; ++t) {
    // TODO: one launch for the rest of this step.
  }
}

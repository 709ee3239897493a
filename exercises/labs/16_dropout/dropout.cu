// Lab 16: counter-based randomness. The handout is docs/labs/16-dropout.md.
#include "exercises/labs/16_dropout/interface.cuh"

// One byte of the mask, for elements 8 * byte to 8 * byte + 7.
__device__ unsigned draw_byte(const Dropout& dropout, int byte) {
  return 0;  // TODO
}

void dropout_forward(Dropout dropout, const float* x, float* y, unsigned char* mask) {
  // TODO
}

void dropout_backward(Dropout dropout, const float* dy, const unsigned char* mask, float* dx) {
  // TODO
}

// Lab N: the title. The handout is docs/labs/NN-name.md.
#include "exercises/template/interface.cuh"

void reverse(int n, const float* x, float* y) {
  // TODO: write a kernel, and launch it.
}

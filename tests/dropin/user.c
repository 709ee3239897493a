/* A cuDNN program that knows nothing of TierDNN. `user COUNT NUMBER [ENDING]` takes a square root COUNT times. */
#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  const char* ending = argc > 3 ? argv[3] : "";
  const float x = strtof(argv[2], NULL), one = 1, zero = 0;
  float root = 0;
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t desc;
  cudnnOpTensorDescriptor_t op;
  if (cudnnCreate(&handle) || cudnnCreateTensorDescriptor(&desc) || cudnnCreateOpTensorDescriptor(&op) ||
      cudnnSetTensor4dDescriptor(desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 1) ||
      cudnnSetOpTensorDescriptor(op, CUDNN_OP_TENSOR_SQRT, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN)) {
    return 10;
  }
  for (int call = atoi(argv[1]); call > 0; --call) {
    if (cudnnOpTensor(handle, op, &one, desc, &x, &one, desc, &x, &zero, desc, &root)) return 11;
  }

  cudnnTensorTransformDescriptor_t fold;
  if (!strcmp(ending, "fold") && cudnnCreateTensorTransformDescriptor(&fold) == CUDNN_STATUS_NOT_SUPPORTED) return 12;
  if (strcmp(ending, "abort") == 0) abort();
  if (strcmp(ending, "fork") == 0 && fork() == 0) return 0;
  wait(NULL);
  printf("%g\n", root);
  return 0;
}

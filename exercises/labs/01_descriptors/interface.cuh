/// @file
/// Lab 1: what you write.
#pragma once

#include <stdexcept>

#include <tierdnn.h>

struct Network {
  int batches;     ///< x holds so many batches, one after another, and so does y.
  int N, C, H, W;  ///< One batch of x: images, channels, height and width. All tensors are packed NCHW floats.
  int K, R, pad;   ///< w is K x C x R x R. The stride and the dilation are 1.
};

/// For each batch: a cross-correlation with w, a ReLU, a 2 x 2 maximum with stride 2, and a softmax over the channels.
void classify(cudnnHandle_t handle, Network net, const float* x, const float* w, float* y);

/// Wrap every call of the library in this, and the checker will show you its complaint.
inline void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char message[500];
  cudnnGetLastErrorString(message, sizeof(message));
  throw std::runtime_error(message);
}

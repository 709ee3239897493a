/// @file
/// The one list of primitives. For each, every tier defines `<primitive>_rungs()`, api/operations/ defines
/// `<primitive>_operations()`, and tools/problems/ defines `<primitive>_lines()`.
#pragma once

#define TIERDNN_FOR_EACH_PRIMITIVE(X) \
  X(activation)                       \
  X(attention)                        \
  X(batch_norm)                       \
  X(convolution)                      \
  X(ctc)                              \
  X(dropout)                          \
  X(layer_norm)                       \
  X(local_norm)                       \
  X(matmul)                           \
  X(pointwise)                        \
  X(pooling)                          \
  X(recurrent)                        \
  X(reduction)                        \
  X(reshape)                          \
  X(softmax)                          \
  X(spatial_transformer)              \
  X(tensor_operations)

#define TIERDNN_DECLARE_RUNGS(primitive) Rungs primitive##_rungs();
#define TIERDNN_CALL_RUNGS(primitive) primitive##_rungs(),

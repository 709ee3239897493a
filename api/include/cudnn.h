/**
 * @file
 * cuDNN 9's interface, as TierDNN implements it: the same names, values, struct layouts and signatures.
 *
 * Three rules hold for every function.
 * - A result is stored as `alpha * value + beta * old`. With beta 0 the old value is not read. Both scalars are in
 *   host memory, and are `double` for double tensors and `float` for all others.
 * - A tensor may be in host or GPU memory, on any tier.
 * - A wrong argument gives CUDNN_STATUS_BAD_PARAM, and a valid one that TierDNN lacks CUDNN_STATUS_NOT_SUPPORTED.
 *   Nothing is then written, and cudnnGetLastErrorString() gives the reason.
 */
#ifndef TIERDNN_CUDNN_H
#define TIERDNN_CUDNN_H

/** A calling convention, for programs that declare pointers to cuDNN's functions. Linux needs none. */
#define CUDNNWINAPI
/** How cuDNN marks a function that it means to remove. TierDNN keeps them. */
#define CUDNN_DEPRECATED
/** The same for an enumerator. */
#define CUDNN_DEPRECATED_ENUM

#include "cudnn/activation.h"
#include "cudnn/batch_norm.h"
#include "cudnn/convolution.h"
#include "cudnn/convolution_algorithms.h"
#include "cudnn/convolution_preferences.h"
#include "cudnn/ctc.h"
#include "cudnn/dropout.h"
#include "cudnn/graph.h"
#include "cudnn/handle.h"
#include "cudnn/local_norm.h"
#include "cudnn/normalization.h"
#include "cudnn/pooling.h"
#include "cudnn/recurrent.h"
#include "cudnn/recurrent_v7.h"
#include "cudnn/reduction.h"
#include "cudnn/softmax.h"
#include "cudnn/spatial_transformer.h"
#include "cudnn/status.h"
#include "cudnn/tensor.h"
#include "cudnn/tensor_operations.h"
#include "cudnn/unsupported.h"
#include "cudnn_version.h"

#endif

/**
 * @file
 * Putting an implementation of your own behind one of the library's operations.
 */
#ifndef TIERDNN_RUNGS_H
#define TIERDNN_RUNGS_H

#include "../tierdnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/** One of a call's tensors. */
typedef struct {
  const char* name;                 /**< Such as "x" or "dy". */
  cudnnDataType_t type;             /**< Of its elements. */
  int rank;                         /**< How many of `dims` and `strides` count. */
  int dims[CUDNN_DIM_MAX];          /**< N, C, then the spatial axes. */
  long long strides[CUDNN_DIM_MAX]; /**< In elements. */
  void* data;                       /**< Null for an optional tensor that was left out. */
  int written;                      /**< Whether the call writes it. */
} tierdnnOperand_t;

/** One `key=value` of a problem line. */
typedef struct {
  const char* key;   /**< Such as "pad". */
  const char* value; /**< Such as "1,1". */
} tierdnnOption_t;

/** A call that has passed validation. It lasts until the callback returns. */
typedef struct {
  int operandCount;                 /**< The length of `operands`. */
  const tierdnnOperand_t* operands; /**< Their memory is where the rung's tier computes, once it runs. */
  int optionCount;                  /**< The length of `options`. */
  const tierdnnOption_t* options;   /**< As in a trace, which may leave out those that have their default. */
  cudaStream_t stream;              /**< The handle's. */
} tierdnnCall_t;

/** Returns null for yes or for success, and otherwise a reason that lasts as long as the handle. It must not throw. */
typedef const char* (*tierdnnRungCallback_t)(const tierdnnCall_t* call, void* user);

/**
 * Adds a rung to this handle. While the handle is on `rung->tier`, each call of `rung->operation` is first offered to
 * `declines`, which may be null and must not touch the data. Unless it gives a reason, `run` does the work, and a
 * reason from that fails the call. The rung that was registered last is asked first, and a forced rung beats them all.
 * The name is a new one for the operation, of letters, digits and underscores. The strings are copied.
 */
cudnnStatus_t tierdnnRegisterRung(cudnnHandle_t handle, const tierdnnRung_t* rung, tierdnnRungCallback_t declines,
                                  tierdnnRungCallback_t run, void* user);

#ifdef __cplusplus
}
#endif

#endif

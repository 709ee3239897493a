/**
 * @file
 * What TierDNN adds to cuDNN's interface: the choice of tier, device and rung, and what a portable tool needs.
 */
#ifndef TIERDNN_TIERDNN_H
#define TIERDNN_TIERDNN_H

#include "cudnn.h"
#include "tierdnn/attention.h"
#include "tierdnn/convolution_extensions.h"
#include "tierdnn/ctc_extensions.h"
#include "tierdnn/layer_norm.h"
#include "tierdnn/matmul.h"
#include "tierdnn/reshape.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Returns TierDNN's own version, such as "0.1.0". */
const char* tierdnnGetVersion(void);

/** Chooses the definition (0), plain CUDA (1) or optimised CUDA (2). The tier may change between any two calls. */
cudnnStatus_t tierdnnSetTier(cudnnHandle_t handle, int tier);

/** Gives the handle's tier. */
cudnnStatus_t tierdnnGetTier(cudnnHandle_t handle, int* tier);

/** Where tiers 1 and 2 run. */
typedef enum {
  TIERDNN_DEVICE_GPU = 0,      /**< On the GPU that was current when the handle was made. */
  TIERDNN_DEVICE_EMULATOR = 1, /**< On the CPU, one CUDA thread at a time. */
  TIERDNN_DEVICE_CHECKED = 2   /**< On the emulator, which fails the call at a kernel's first mistake. */
} tierdnnDevice_t;

/** Chooses the device. If it cannot be used, the handle is unchanged and the last error says why. */
cudnnStatus_t tierdnnSetDevice(cudnnHandle_t handle, tierdnnDevice_t device);

/** Gives the device and its name, which lasts as long as the handle. */
cudnnStatus_t tierdnnGetDevice(cudnnHandle_t handle, tierdnnDevice_t* device, const char** name);

/** One implementation of one operation. Its strings last as long as the process. */
typedef struct {
  const char* operation; /**< Such as "conv_forward". */
  const char* name;      /**< Such as "im2col_gemm". */
  int tier;              /**< 0, 1 or 2. */
  const char* idea;      /**< How it works, in a line. */
} tierdnnRung_t;

/** Gives the number of rungs on all tiers, and the first `capacity` of them: by tier, then by preference. */
cudnnStatus_t tierdnnListRungs(cudnnHandle_t handle, int capacity, int* count, tierdnnRung_t rungs[]);

/** Uses the rung `name` wherever the handle's tier has it and it applies. Null restores the usual choice. */
cudnnStatus_t tierdnnSetRung(cudnnHandle_t handle, const char* name);

/** Gives the name of the rung that ran the handle's last operation, or null before the first. */
cudnnStatus_t tierdnnGetLastRung(cudnnHandle_t handle, const char** name);

/** Gives the reason why the rung `name` declined the last operation, or null if it ran or was not asked. */
cudnnStatus_t tierdnnGetDeclineReason(cudnnHandle_t handle, const char* name, const char** reason);

/** Sets what TIERDNN_TRACE does for a new handle: "0" or null, "1" for standard error, or a file to append to. */
cudnnStatus_t tierdnnSetTrace(cudnnHandle_t handle, const char* where);

/**
 * While this is on, each operation is validated and its rung is chosen as it would be on an H100, but nothing runs and
 * no tensor is touched. Queries answer for an H100 too. It needs no GPU.
 */
cudnnStatus_t tierdnnSetDryRun(cudnnHandle_t handle, int on);

/** Gives the last operation's workspace, and the time that its rung's model expects: infinity if it has no model. */
cudnnStatus_t tierdnnGetLastEstimate(cudnnHandle_t handle, double* seconds, size_t* workspaceBytes);

/** Allocates where the handle's tier computes, so that calls need no staging: on the GPU, or else on the host. */
cudnnStatus_t tierdnnMalloc(cudnnHandle_t handle, void** memory, size_t bytes);

/** Frees what tierdnnMalloc() gave, whatever the tier is now. Null is allowed. */
cudnnStatus_t tierdnnFree(cudnnHandle_t handle, void* memory);

/** Copies between any two places, host or GPU, after the stream's earlier work. The copy is done on return. */
cudnnStatus_t tierdnnMemcpy(cudnnHandle_t handle, void* to, const void* from, size_t bytes);

/** Waits for all of the handle's calls. */
cudnnStatus_t tierdnnSynchronize(cudnnHandle_t handle);

/**
 * Calls `work(argument)` several times and gives the median time of what it queues on the handle's stream.
 * On a GPU this is the GPU's time, with a cold L2 cache and without the host's share; elsewhere it is the wall clock's.
 */
cudnnStatus_t tierdnnTime(cudnnHandle_t handle, void (*work)(void* argument), void* argument, double* seconds);

#ifdef __cplusplus
}
#endif

#endif

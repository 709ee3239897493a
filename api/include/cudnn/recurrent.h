/**
 * @file
 * Recurrent networks: ReLU and tanh cells, LSTM and GRU.
 *
 * A pseudo-layer is one layer in one direction, numbered `layer * directions + direction`.
 */
#ifndef TIERDNN_CUDNN_RECURRENT_H
#define TIERDNN_CUDNN_RECURRENT_H

#include <stdint.h>

#include "convolution.h"
#include "dropout.h"

#ifdef __cplusplus
extern "C" {
#endif

/** cuDNN's choice of kernels. TierDNN accepts every value, and takes the fastest rung that applies. */
typedef enum {
  CUDNN_RNN_ALGO_STANDARD = 0,               /**< Launches for each step. */
  CUDNN_RNN_ALGO_PERSIST_STATIC = 1,         /**< One launch for all steps. */
  CUDNN_RNN_ALGO_PERSIST_DYNAMIC = 2,        /**< The same, compiled at run time. */
  CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H = 3, /**< The same, for small states. */
  CUDNN_RNN_ALGO_COUNT = 4                   /**< How many there are. */
} cudnnRNNAlgo_t;

/** Whether backward passes will follow. */
typedef enum {
  CUDNN_FWD_MODE_INFERENCE = 0, /**< No dropout, and no reserve space. */
  CUDNN_FWD_MODE_TRAINING = 1   /**< Fills the reserve space. */
} cudnnForwardMode_t;

/** The cell. */
typedef enum {
  CUDNN_RNN_RELU = 0, /**< One gate. */
  CUDNN_RNN_TANH = 1, /**< One gate. */
  CUDNN_LSTM = 2,     /**< The gates i, f, g and o. */
  CUDNN_GRU = 3       /**< The gates r, z and n. */
} cudnnRNNMode_t;

/** Which of a gate's two products have a bias. */
typedef enum {
  CUDNN_RNN_NO_BIAS = 0,         /**< Neither. */
  CUDNN_RNN_SINGLE_INP_BIAS = 1, /**< The input's. */
  CUDNN_RNN_DOUBLE_BIAS = 2,     /**< Both. */
  CUDNN_RNN_SINGLE_REC_BIAS = 3  /**< The state's. */
} cudnnRNNBiasMode_t;

/** Which ways a layer reads its input. */
typedef enum {
  CUDNN_UNIDIRECTIONAL = 0, /**< First step to last. */
  CUDNN_BIDIRECTIONAL = 1   /**< Also last to first, with weights of its own. The two outputs lie side by side. */
} cudnnDirectionMode_t;

/** How x reaches the first layer's gates. */
typedef enum {
  CUDNN_LINEAR_INPUT = 0, /**< Through a matrix. */
  CUDNN_SKIP_INPUT = 1    /**< As it is, so its size must be the hidden size. */
} cudnnRNNInputMode_t;

/** Whether an LSTM clamps its cell state where it reads it. */
typedef enum {
  CUDNN_RNN_CLIP_NONE = 0,  /**< It does not. */
  CUDNN_RNN_CLIP_MINMAX = 1 /**< To the range from `lclip` to `rclip`. */
} cudnnRNNClipMode_t;

/** The order of a batch's vectors in memory. */
typedef enum {
  CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED = 0,  /**< Step after step, with padding where a sequence has ended. */
  CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED = 1,    /**< The same without the padding. The longest sequence is first. */
  CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED = 2 /**< Sequence after sequence, each padded to the full length. */
} cudnnRNNDataLayout_t;

/** What happens to the weight gradients that are already there. */
typedef enum {
  CUDNN_WGRAD_MODE_ADD = 0, /**< They are added to. */
  CUDNN_WGRAD_MODE_SET = 1  /**< They are overwritten, and not read. */
} cudnnWgradMode_t;

/** A value of `auxFlags`. TierDNN takes padded layouts with either value. */
#define CUDNN_RNN_PADDED_IO_DISABLED 0
/** The other value of `auxFlags`. */
#define CUDNN_RNN_PADDED_IO_ENABLED 1U

/** A network's cell and sizes. It holds no weights. */
typedef struct cudnnRNNStruct* cudnnRNNDescriptor_t;

/** Makes a descriptor, which must be set before use. */
cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* rnnDesc);

/** Frees a descriptor. Null is allowed. */
cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t rnnDesc);

/**
 * Describes a network, without clipping. `projSize` is `hiddenSize`, or less for an LSTM that projects its output.
 * `dropoutDesc` acts between layers in training. It may be null, and otherwise must outlive the network's calls.
 */
cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNAlgo_t algo, cudnnRNNMode_t cellMode,
                                       cudnnRNNBiasMode_t biasMode, cudnnDirectionMode_t dirMode,
                                       cudnnRNNInputMode_t inputMode, cudnnDataType_t dataType,
                                       cudnnDataType_t mathPrec, cudnnMathType_t mathType, int32_t inputSize,
                                       int32_t hiddenSize, int32_t projSize, int32_t numLayers,
                                       cudnnDropoutDescriptor_t dropoutDesc, uint32_t auxFlags);

/** Reads back cudnnSetRNNDescriptor_v8(). Null outputs are skipped. */
cudnnStatus_t cudnnGetRNNDescriptor_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNAlgo_t* algo, cudnnRNNMode_t* cellMode,
                                       cudnnRNNBiasMode_t* biasMode, cudnnDirectionMode_t* dirMode,
                                       cudnnRNNInputMode_t* inputMode, cudnnDataType_t* dataType,
                                       cudnnDataType_t* mathPrec, cudnnMathType_t* mathType, int32_t* inputSize,
                                       int32_t* hiddenSize, int32_t* projSize, int32_t* numLayers,
                                       cudnnDropoutDescriptor_t* dropoutDesc, uint32_t* auxFlags);

/** Sets the range to which an LSTM clamps its cell state. Other cells have no such state. */
cudnnStatus_t cudnnRNNSetClip_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode,
                                 cudnnNanPropagation_t nanOption, double lclip, double rclip);

/** Reads back cudnnRNNSetClip_v8(). Null outputs are skipped. */
cudnnStatus_t cudnnRNNGetClip_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode,
                                 cudnnNanPropagation_t* nanOption, double* lclip, double* rclip);

/** cudnnRNNSetClip_v8() with NaN propagated. */
cudnnStatus_t cudnnRNNSetClip_v9(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode, double lclip, double rclip);

/** Reads back cudnnRNNSetClip_v9(). Null outputs are skipped. */
cudnnStatus_t cudnnRNNGetClip_v9(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode, double* lclip,
                                 double* rclip);

/** Checks its arguments and no more: TierDNN compiles no kernels at run time. */
cudnnStatus_t cudnnBuildRNNDynamic(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int miniBatch);

/** Gives the bytes that all matrices and biases take. */
cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, size_t* weightSpaceSize);

/**
 * Finds one matrix, 1 x rows x columns, and its bias, 1 x rows x 1. `linLayerID` counts the gates' input products,
 * then their recurrent products, then an LSTM's projection. What the network lacks gets a null address and an unset
 * descriptor. Null outputs are skipped.
 */
cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int32_t pseudoLayer,
                                      size_t weightSpaceSize, const void* weightSpace, int32_t linLayerID,
                                      cudnnTensorDescriptor_t mDesc, void** mAddr, cudnnTensorDescriptor_t bDesc,
                                      void** bAddr);

/** A batch of sequences: their lengths, and how their vectors lie in memory. */
typedef struct cudnnRNNDataStruct* cudnnRNNDataDescriptor_t;

/** Makes a descriptor, which must be set before use. */
cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t* rnnDataDesc);

/** Frees a descriptor. Null is allowed. */
cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc);

/**
 * Describes a batch, whose lengths run from 0 to `maxSeqLength`. An output's padding is set to `*paddingFill`, which
 * has the data's type, or to 0 if that is null. Both pointers are to host memory, and what they hold is copied.
 */
cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc, cudnnDataType_t dataType,
                                        cudnnRNNDataLayout_t layout, int maxSeqLength, int batchSize, int vectorSize,
                                        const int seqLengthArray[], void* paddingFill);

/** Reads back cudnnSetRNNDataDescriptor(), with at most `capacity` lengths. Null outputs are skipped. */
cudnnStatus_t cudnnGetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc, cudnnDataType_t* dataType,
                                        cudnnRNNDataLayout_t* layout, int* maxSeqLength, int* batchSize,
                                        int* vectorSize, int capacity, int seqLengthArray[], void* paddingFill);

/** Gives both spaces' bytes, for any tier. The training sizes serve all three passes. Null outputs are skipped. */
cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnForwardMode_t fwdMode,
                                        cudnnRNNDataDescriptor_t xDesc, size_t* workSpaceSize,
                                        size_t* reserveSpaceSize);

/**
 * Runs the network over x. hx and hy, the first and last states, are pseudo-layers x batch x `projSize`; an LSTM's cx
 * and cy are the same with `hiddenSize`. A null input is 0, and a null output is skipped. hy may be hx, and cy cx.
 * The lengths come from `xDesc`, and `devSeqLengths` is not read.
 */
cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnForwardMode_t fwdMode,
                              const int32_t devSeqLengths[], cudnnRNNDataDescriptor_t xDesc, const void* x,
                              cudnnRNNDataDescriptor_t yDesc, void* y, cudnnTensorDescriptor_t hDesc, const void* hx,
                              void* hy, cudnnTensorDescriptor_t cDesc, const void* cx, void* cy, size_t weightSpaceSize,
                              const void* weightSpace, size_t workSpaceSize, void* workSpace, size_t reserveSpaceSize,
                              void* reserveSpace);

/**
 * The gradients for x, hx and cx from those for y, hy and cy. It reads the forward pass's values from the reserve
 * space, and not from y, hx and cx, and adds to it what the weights' gradients need.
 */
cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, const int32_t devSeqLengths[],
                                      cudnnRNNDataDescriptor_t yDesc, const void* y, const void* dy,
                                      cudnnRNNDataDescriptor_t xDesc, void* dx, cudnnTensorDescriptor_t hDesc,
                                      const void* hx, const void* dhy, void* dhx, cudnnTensorDescriptor_t cDesc,
                                      const void* cx, const void* dcy, void* dcx, size_t weightSpaceSize,
                                      const void* weightSpace, size_t workSpaceSize, void* workSpace,
                                      size_t reserveSpaceSize, void* reserveSpace);

/** The weights' gradients, after cudnnRNNBackwardData_v8(). It reads the reserve space, and not x, hx and y. */
cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnWgradMode_t addGrad,
                                         const int32_t devSeqLengths[], cudnnRNNDataDescriptor_t xDesc, const void* x,
                                         cudnnTensorDescriptor_t hDesc, const void* hx, cudnnRNNDataDescriptor_t yDesc,
                                         const void* y, size_t weightSpaceSize, void* dweightSpace,
                                         size_t workSpaceSize, void* workSpace, size_t reserveSpaceSize,
                                         void* reserveSpace);

#ifdef __cplusplus
}
#endif

#endif

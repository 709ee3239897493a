/**
 * @file
 * The release of cuDNN whose interface this is. Build scripts look for this file, and read its first three numbers.
 */
#ifndef TIERDNN_CUDNN_VERSION_H
#define TIERDNN_CUDNN_VERSION_H

/** The release's major number. */
#define CUDNN_MAJOR 9
/** Its minor number. */
#define CUDNN_MINOR 19
/** Its patch level. */
#define CUDNN_PATCHLEVEL 0
/** All three in one number, as cudnnGetVersion() gives it. */
#define CUDNN_VERSION (CUDNN_MAJOR * 10000 + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL)

/** The major number of the newest compute capability that this release of cuDNN knows. */
#define CUDNN_MAX_SM_MAJOR_NUMBER 12
/** Its minor number. */
#define CUDNN_MAX_SM_MINOR_NUMBER 1
/** Both in one number, as cudnnGetMaxDeviceVersion() gives it. */
#define CUDNN_MAX_DEVICE_VERSION (CUDNN_MAX_SM_MAJOR_NUMBER * 100 + CUDNN_MAX_SM_MINOR_NUMBER * 10)

/* cuDNN's four parts each have a version of their own. Here they are one library. */
/** @cond */
#define CUDNN_GRAPH_MAJOR CUDNN_MAJOR
#define CUDNN_GRAPH_MINOR CUDNN_MINOR
#define CUDNN_GRAPH_PATCH CUDNN_PATCHLEVEL
#define CUDNN_OPS_MAJOR CUDNN_MAJOR
#define CUDNN_OPS_MINOR CUDNN_MINOR
#define CUDNN_OPS_PATCH CUDNN_PATCHLEVEL
#define CUDNN_CNN_MAJOR CUDNN_MAJOR
#define CUDNN_CNN_MINOR CUDNN_MINOR
#define CUDNN_CNN_PATCH CUDNN_PATCHLEVEL
#define CUDNN_ADV_MAJOR CUDNN_MAJOR
#define CUDNN_ADV_MINOR CUDNN_MINOR
#define CUDNN_ADV_PATCH CUDNN_PATCHLEVEL
/** @endcond */

#endif

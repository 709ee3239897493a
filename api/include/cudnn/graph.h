/**
 * @file
 * The graph API, which cuDNN also calls its backend. Tensors, nodes, the graph, its engines, a plan and the pointers of
 * one execution are all descriptors, and each is created, set, finalized and then read.
 */
#ifndef TIERDNN_CUDNN_GRAPH_H
#define TIERDNN_CUDNN_GRAPH_H

#include "graph_attributes.h"
#include "graph_kinds.h"
#include "graph_modes.h"
#include "handle.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A descriptor of any kind. Once it is finalized, any number of threads may use it. */
typedef void* cudnnBackendDescriptor_t;

/** Makes a descriptor with no attribute set. */
cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind, cudnnBackendDescriptor_t* descriptor);

/** Frees a descriptor. The others that were given it are not affected. */
cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor);

/** Copies `count` elements into an attribute. Any descriptors among them must have been finalized. */
cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* elements);

/** Checks the attributes together and does the descriptor's work, such as planning. It cannot be set afterwards. */
cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor);

/**
 * Gives at most `capacity` of an attribute's elements, and in `count` how many that was. With null for `elements` it
 * gives how many there are. `count` may be null too. Descriptors are created by the caller, and filled in here.
 */
cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
                                       cudnnBackendAttributeType_t type, int64_t capacity, int64_t* count,
                                       void* elements);

/** Runs a plan on a variant pack's pointers, with the handle's present tier and stream. */
cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack);

#ifdef __cplusplus
}
#endif

#endif

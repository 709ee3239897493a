/* y = relu(a b + bias), as a graph of three nodes. */
#include <stdio.h>
#include <stdlib.h>
#include <tierdnn.h>

typedef cudnnBackendDescriptor_t Descriptor;

static void check(cudnnStatus_t status) {
  char reason[256];
  if (status == CUDNN_STATUS_SUCCESS) return;
  cudnnGetLastErrorString(reason, sizeof reason);
  fprintf(stderr, "%s\n", reason);
  exit(1);
}

/* The descriptors last until the program ends. */
static Descriptor create(cudnnBackendDescriptorType_t kind) {
  Descriptor descriptor;
  check(cudnnBackendCreateDescriptor(kind, &descriptor));
  return descriptor;
}

static Descriptor finalized(Descriptor descriptor) {
  check(cudnnBackendFinalize(descriptor));
  return descriptor;
}

#define SET(descriptor, name, type, count, elements) \
  check(cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, elements))
#define LINK(descriptor, name, other) SET(descriptor, name, BACKEND_DESCRIPTOR, 1, (Descriptor[]){other})

// [tensor]
static Descriptor matrix(int64_t uid, int64_t rows, char is_virtual) {
  const int64_t sizes[] = {1, rows, 2}, strides[] = {2 * rows, 2, 1}, alignment = 4;
  const cudnnDataType_t type = CUDNN_DATA_FLOAT;
  Descriptor tensor = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  SET(tensor, TENSOR_UNIQUE_ID, INT64, 1, &uid);
  SET(tensor, TENSOR_DATA_TYPE, DATA_TYPE, 1, &type);
  SET(tensor, TENSOR_DIMENSIONS, INT64, 3, sizes);
  SET(tensor, TENSOR_STRIDES, INT64, 3, strides);
  SET(tensor, TENSOR_BYTE_ALIGNMENT, INT64, 1, &alignment);
  SET(tensor, TENSOR_IS_VIRTUAL, BOOLEAN, 1, &is_virtual);
  return finalized(tensor);
}
// [tensor]

static Descriptor matmul(Descriptor a, Descriptor b, Descriptor c) {
  Descriptor node = create(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
  LINK(node, OPERATION_MATMUL_DESC, finalized(create(CUDNN_BACKEND_MATMUL_DESCRIPTOR)));
  LINK(node, OPERATION_MATMUL_ADESC, a);
  LINK(node, OPERATION_MATMUL_BDESC, b);
  LINK(node, OPERATION_MATMUL_CDESC, c);
  return finalized(node);
}

static Descriptor pointwise(cudnnPointwiseMode_t mode, Descriptor x, Descriptor b, Descriptor y) {
  Descriptor function = create(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  SET(function, POINTWISE_MODE, POINTWISE_MODE, 1, &mode);
  Descriptor node = create(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  LINK(node, OPERATION_POINTWISE_PW_DESCRIPTOR, finalized(function));
  LINK(node, OPERATION_POINTWISE_XDESC, x);
  if (b) LINK(node, OPERATION_POINTWISE_BDESC, b);
  LINK(node, OPERATION_POINTWISE_YDESC, y);
  return finalized(node);
}

int main(void) {
  cudnnHandle_t handle;
  check(cudnnCreate(&handle));

  // [graph]
  Descriptor product = matrix('p', 2, 1), sum = matrix('s', 2, 1);
  Descriptor nodes[] = {matmul(matrix('a', 2, 0), matrix('b', 2, 0), product),
                        pointwise(CUDNN_POINTWISE_ADD, product, matrix('c', 1, 0), sum),
                        pointwise(CUDNN_POINTWISE_RELU_FWD, sum, NULL, matrix('y', 2, 0))};
  Descriptor graph = create(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  SET(graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, 3, nodes);
  SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &handle);

  Descriptor heuristics = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR),
             best = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  LINK(heuristics, ENGINEHEUR_OPERATION_GRAPH, finalized(graph));
  check(cudnnBackendGetAttribute(finalized(heuristics), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                 NULL, &best));
  Descriptor plan = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  LINK(plan, EXECUTION_PLAN_ENGINE_CONFIG, best);
  int64_t bytes;
  check(cudnnBackendGetAttribute(finalized(plan), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, NULL,
                                 &bytes));

  float a[] = {1, 2, 3, 4}, b[] = {1, -1, 2, 0}, bias[] = {-2, 2}, y[4];
  const int64_t uids[] = {'a', 'b', 'c', 'y'};
  void *pointers[] = {a, b, bias, y}, *workspace = malloc(bytes);
  Descriptor pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  SET(pack, VARIANT_PACK_UNIQUE_IDS, INT64, 4, uids);
  SET(pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, 4, pointers);
  SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &workspace);
  check(cudnnBackendExecute(handle, plan, finalized(pack)));
  // [graph]

  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
  free(workspace);
  check(cudnnDestroy(handle));
  return 0;
}

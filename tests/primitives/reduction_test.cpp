#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("reduce: the chapter's worked example") {
    // [example]
    const Results given{{"a", {3, -4, 0, 2, 2, -1}}};
    check_example("reduce x=2,3 to=2,1 op=add", given, {{"c", {-1, 3}}});
    check_example("reduce x=2,3 to=1,3 op=avg", given, {{"c", {2.5, -1, -0.5}}});
    check_example("reduce x=2,3 to=2,1 op=norm2", given, {{"c", {5, 3}}}, 1e-6);
    check_example("reduce x=2,3 to=2,1 op=amax indices=1", given, {{"c", {4, 2}}, {"indices", {1, 0}}});
    // [example]
    check_example("reduce x=2,3 to=2,1 op=norm1 alpha=2", given, {{"c", {14, 10}}});
    check_example("reduce x=2,3 to=2,1 op=mul", given, {{"c", {0, -4}}});
    check_example("reduce x=2,3 to=2,1 op=mul_no_zeros", given, {{"c", {-12, -4}}});
    check_example("reduce x=2,3 to=1,1 op=min indices=1", given, {{"c", {-4}}, {"indices", {1}}});
  }

  TEST_CASE("reduce: an index counts over the reduced axes alone, whatever the layout") {
    check_example("reduce x=2,2,2 to=1,2,1 op=max indices=1 layout={nchw|nhwc|chwn}", {{"a", {0, 1, 9, 0, 0, 5, 9, 0}}},
                  {{"c", {5, 9}}, {"indices", {3, 0}}});
  }

  TEST_CASE("reduce: squares and partial products may leave a float's range") {
    check_example("reduce x=2,2 to=2,1 op=norm2", {{"a", {3e30, 4e30, 3e-30, 4e-30}}}, {{"c", {5e30, 5e-30}}}, 1e-6);
    check_example("reduce x=4 to=1 op=mul", {{"a", {1e30, 1e30, 1e-30, 1e-30}}}, {{"c", {1}}}, 1e-6);
  }

  TEST_CASE("reduce: the NaN option") {
    const Results given{{"a", {NaN, 1, 2, NaN}}};
    check_example("reduce x=4 to=1 op=max indices=1", given, {{"c", {2}}, {"indices", {2}}});
    check_example("reduce x=4 to=1 op={min|max} indices=1 propagate=1", given, {{"c", {NaN}}, {"indices", {0}}});
  }

  TEST_CASE("reduce: the descriptor keeps what it is given, and sizes the indices") {
    const Handle handle;
    const auto desc = OWNED(ReduceTensor);
    check(cudnnSetReduceTensorDescriptor(desc, CUDNN_REDUCE_TENSOR_MAX, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN,
                                         CUDNN_REDUCE_TENSOR_FLATTENED_INDICES, CUDNN_32BIT_INDICES));
    cudnnReduceTensorOp_t op{};
    cudnnDataType_t type{};
    cudnnNanPropagation_t nan{};
    cudnnReduceTensorIndices_t indices{};
    cudnnIndicesType_t width{};
    check(cudnnGetReduceTensorDescriptor(desc, &op, &type, &nan, &indices, &width));
    CHECK((op == CUDNN_REDUCE_TENSOR_MAX && type == CUDNN_DATA_FLOAT && nan == CUDNN_PROPAGATE_NAN));
    CHECK((indices == CUDNN_REDUCE_TENSOR_FLATTENED_INDICES && width == CUDNN_32BIT_INDICES));

    std::size_t bytes = 0;
    check(cudnnGetReductionIndicesSize(handle, desc, TensorDescriptor({5, 7}), TensorDescriptor({5, 1}), &bytes));
    CHECK(bytes == 20);
  }

  TEST_CASE("reduce: refusals") {
    check_refused("reduce x=2,6 to=2,3 op=add", "cDesc is 2x3, but each size must be 1 or that of aDesc, 2x6");
  }
}

#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("add: a bias reaches every cell of its channel") {
    check_example("add x=1,2,2 a=1,2,1 alpha=2 beta=1 layout={nchw|nhwc}", {{"a", {10, 20}}, {"c", {1, 2, 3, 4}}},
                  {{"c", {21, 22, 43, 44}}});
  }

  TEST_CASE("add: a scalar of 0 keeps its tensor's NaN out") {
    check_example("add x=2 a=2 alpha=0 beta=2", {{"a", {NaN, inf}}, {"c", {1, 2}}}, {{"c", {2, 4}}});
    check_example("add x=2 a=2 alpha=2 beta=0", {{"a", {1, 2}}, {"c", {NaN, inf}}}, {{"c", {2, 4}}});
  }

  TEST_CASE("binary: the chapter's worked example") {
    // [example]
    const Results given{{"a", {1, 4, 9, 16}}, {"b", {2, 5}}};
    check_example("binary x=2,2 b=1,2 op=mul", given, {{"c", {2, 20, 18, 80}}});
    check_example("binary x=2,2 b=2,1 op=min alpha2=2", given, {{"c", {1, 4, 9, 10}}});
    // [example]
    check_example("binary x=2,2 b=2,1 op=max", given, {{"c", {2, 4, 9, 16}}});
    check_example("binary x=2,2 b=1,2 op=add alpha2=-1", given, {{"c", {-1, -1, 7, 11}}});
    check_example("binary x=4 op=sqrt alpha=4", {{"a", {1, 4, 9, 16}}}, {{"c", {2, 4, 6, 8}}}, 1e-6);
    check_example("binary x=2 op=not alpha=2", {{"a", {1, 4}}}, {{"c", {-1, -7}}});
  }

  TEST_CASE("binary: the NaN option") {
    const Results given{{"a", {NaN, 1}}, {"b", {2, NaN}}};
    check_example("binary x=2 op={min|max}", given, {{"c", {2, 1}}});
    check_example("binary x=2 op={min|max} propagate=1", given, {{"c", {NaN, NaN}}});
  }

  TEST_CASE("binary: the descriptor keeps what it is given") {
    const auto desc = OWNED(OpTensor);
    check(cudnnSetOpTensorDescriptor(desc, CUDNN_OP_TENSOR_MAX, CUDNN_DATA_DOUBLE, CUDNN_PROPAGATE_NAN));
    cudnnOpTensorOp_t op{};
    cudnnDataType_t type{};
    cudnnNanPropagation_t nan{};
    check(cudnnGetOpTensorDescriptor(desc, &op, &type, &nan));
    CHECK((op == CUDNN_OP_TENSOR_MAX && type == CUDNN_DATA_DOUBLE && nan == CUDNN_PROPAGATE_NAN));
  }

  TEST_CASE("transform: an input broadcasts from a size of 1 or a stride of 0, and an output cannot") {
    check_example("transform x=2,2 from=1,2", {{"x", {1, 2}}}, {{"y", {1, 2, 1, 2}}});
    check_example("transform x=2,2 x.strides=0,1", {{"x", {1, 2, 1, 2}}}, {{"y", {1, 2, 1, 2}}});
    check_refused("transform x=2,2 y.strides=0,1", "its strides put two elements in one place");
  }

  TEST_CASE("fill and scale: the scalar for half is a float") {
    check_example("fill x=2 value=1.5 type={half|bf16|double}", {}, {{"y", {1.5, 1.5}}});
    check_example("scale x=2 alpha=1.5 type={half|bf16|double}", {{"y", {2, -4}}}, {{"y", {3, -6}}});
  }

  TEST_CASE("add: refusals") {
    check_refused("add x=2,4,6,6 a=1,3,1,1", "aDesc is 1x3x1x1, but each size must be 1 or that of cDesc, 2x4x6x6");
    check_refused("add x=2,4,6,6 a=1,4", "aDesc is 1x4");
  }
}

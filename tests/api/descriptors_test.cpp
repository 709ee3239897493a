#include <climits>

#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("api") {
  TEST_CASE("tensor descriptors give back what they were set to") {
    const TensorDescriptor desc;
    cudnnDataType_t type{};
    Dims d(4), s(4);
    const auto get_4d = [&] {
      return cudnnGetTensor4dDescriptor(desc, &type, d.data(), &d[1], &d[2], &d[3], s.data(), &s[1], &s[2], &s[3]);
    };
    check(cudnnSetTensor4dDescriptor(desc, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 3, 4, 5));
    check(get_4d());
    CHECK(type == CUDNN_DATA_HALF);
    CHECK(d == Dims{2, 3, 4, 5});
    CHECK(s == Dims{60, 1, 15, 3});

    check(cudnnSetTensor4dDescriptorEx(desc, CUDNN_DATA_DOUBLE, 2, 1, 2, 2, 100, 50, 10, 2));
    check(get_4d());
    CHECK(s == Dims{100, 50, 10, 2});
    std::size_t bytes = 0;
    check(cudnnGetTensorSizeInBytes(desc, &bytes));
    CHECK(bytes == 113 * 8);

    SUBCASE("a refused setter changes nothing") {
      check_refused(cudnnSetTensor4dDescriptorEx(desc, CUDNN_DATA_FLOAT, 1, 1, 1, 1, 1, 1, -1, 1),
                    "strides is 1x1x-1x1");
      check(get_4d());
      CHECK(d == Dims{2, 1, 2, 2});
    }
    SUBCASE("a getter writes no more than its capacity") {
      check(cudnnSetTensorNdDescriptorEx(desc, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 5, Dims{2, 3, 4, 5, 6}.data()));
      int rank = 0;
      d = s = Dims(4, -1);
      check(cudnnGetTensorNdDescriptor(desc, 3, &type, &rank, d.data(), s.data()));
      CHECK(rank == 5);
      CHECK(d == Dims{2, 3, 4, -1});
      CHECK(s == Dims{360, 1, 90, -1});
      check_refused(get_4d(), "use the Nd getter");
    }
    SUBCASE("a null output is named") {
      check_refused(cudnnGetTensorNdDescriptor(desc, 4, &type, nullptr, d.data(), s.data()),
                    "cudnnGetTensorNdDescriptor: rank is null");
    }
  }

  TEST_CASE("a descriptor that has not been set reads as zeros, and no operation takes it") {
    auto type = CUDNN_DATA_HALF;
    Dims v(8, -1);
    const TensorDescriptor tensor;
    check(cudnnGetTensor4dDescriptor(tensor, &type, v.data(), &v[1], &v[2], &v[3], &v[4], &v[5], &v[6], &v[7]));
    CHECK((v == Dims(8, 0) && type == CUDNN_DATA_FLOAT));
    std::size_t bytes = 1;
    check(cudnnGetTensorSizeInBytes(tensor, &bytes));
    CHECK(bytes == 0);

    cudnnTensorFormat_t format{};
    cudnnPoolingMode_t pooling{};
    cudnnConvolutionMode_t convolution{};
    cudnnNanPropagation_t nan_option{};
    Dims p(6, -1), c(6, -1), ranks(4, -1);
    check(cudnnGetPooling2dDescriptor(OWNED(Pooling), &pooling, &nan_option, p.data(), &p[1], &p[2], &p[3], &p[4],
                                      &p[5]));
    check(cudnnGetConvolution2dDescriptor(OWNED(Convolution), c.data(), &c[1], &c[2], &c[3], &c[4], &c[5], &convolution,
                                          &type));
    CHECK((p == Dims(6, 0) && c == p));
    check(cudnnGetTensorNdDescriptor(tensor, 4, &type, ranks.data(), v.data(), v.data()));
    check(cudnnGetFilterNdDescriptor(OWNED(Filter), 4, &type, &format, &ranks[1], v.data()));
    check(
        cudnnGetPoolingNdDescriptor(OWNED(Pooling), 4, &pooling, &nan_option, &ranks[2], v.data(), v.data(), v.data()));
    check(cudnnGetConvolutionNdDescriptor(OWNED(Convolution), 4, &ranks[3], v.data(), v.data(), v.data(), &convolution,
                                          &type));
    CHECK(ranks == Dims(4, 0));

    auto activation = CUDNN_ACTIVATION_RELU;
    double coef = 1;
    check(cudnnGetActivationDescriptor(OWNED(Activation), &activation, &nan_option, &coef));
    CHECK((activation == CUDNN_ACTIVATION_SIGMOID && coef == 0));

    float value = 1;
    check_refused(cudnnSetTensor(Handle(), tensor, &value, &value), "yDesc has been created but not set");
  }

  TEST_CASE("a vector type in a format without lanes is described as cuDNN does, and no operation takes it") {
    const TensorDescriptor desc;
    check(cudnnSetTensor4dDescriptor(desc, CUDNN_TENSOR_NHWC, CUDNN_DATA_INT8x4, 2, 6, 3, 5));
    cudnnDataType_t type{};
    Dims v(8);
    std::size_t bytes = 0;
    check(cudnnGetTensor4dDescriptor(desc, &type, v.data(), &v[1], &v[2], &v[3], &v[4], &v[5], &v[6], &v[7]));
    check(cudnnGetTensorSizeInBytes(desc, &bytes));
    CHECK((type == CUDNN_DATA_INT8x4 && v == Dims{2, 6, 3, 5, 90, 1, 30, 6} && bytes == 720));
    const float one = 1;
    std::vector<char> data(bytes);
    check_refused(cudnnTransformTensor(Handle(), &one, desc, data.data(), &one, desc, data.data()),
                  "only in the format NCHW_VECT_C", CUDNN_STATUS_NOT_SUPPORTED);
  }

  TEST_CASE("a rank of 0 is wrong, and one that is too high unsupported") {
    const Dims ones(9, 1);
    const auto set = [&](int rank) {
      return cudnnSetTensorNdDescriptor(TensorDescriptor(), CUDNN_DATA_FLOAT, rank, ones.data(), ones.data());
    };
    check_refused(set(0), "the rank is 0");
    check_refused(set(9), "the rank is 9, but must be 1 to 8", CUDNN_STATUS_NOT_SUPPORTED);
  }

  TEST_CASE("a tensor may have more than 2^31 elements, but its size may not overflow") {
    const TensorDescriptor desc({2, 65536, 65536});
    std::size_t bytes = 0;
    check(cudnnGetTensorSizeInBytes(desc, &bytes));
    CHECK(bytes == std::size_t{1} << 35);
    const Dims largest(3, INT_MAX);
    check_refused(cudnnSetTensorNdDescriptorEx(desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 3, largest.data()),
                  "more than 2^56");
    check_refused(cudnnSetTensorNdDescriptor(desc, CUDNN_DATA_FLOAT, 1, largest.data(), largest.data()),
                  "more than 2^56");
  }

  TEST_CASE("a null array of sizes, and a size of 0, are refused") {
    const TensorDescriptor desc;
    check_refused(cudnnSetTensorNdDescriptor(desc, CUDNN_DATA_FLOAT, 2, nullptr, Dims{1, 1}.data()), "dims is null");
    check_refused(cudnnSetTensor4dDescriptor(desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 0, 1, 1), "dims is 1x0x1x1");
  }

  TEST_CASE("a type that does not exist is wrong, and one that we lack is unsupported") {
    const TensorDescriptor desc;
    const auto set = [&](int type) {
      return cudnnSetTensor4dDescriptor(desc, CUDNN_TENSOR_NCHW, static_cast<cudnnDataType_t>(type), 1, 1, 1, 1);
    };
    check_refused(set(22), "dataType is 22");
    check_refused(set(CUDNN_DATA_FP8_E4M3), "dataType is 12", CUDNN_STATUS_NOT_SUPPORTED);
  }

  TEST_CASE("filter descriptors give back what they were set to") {
    const auto desc = OWNED(Filter);
    check(cudnnSetFilter4dDescriptor(desc, CUDNN_DATA_BFLOAT16, CUDNN_TENSOR_NHWC, 6, 5, 4, 3));
    cudnnDataType_t type{};
    cudnnTensorFormat_t format{};
    Dims d(4), nd(4);
    int rank = 0;
    std::size_t bytes = 0;
    check(cudnnGetFilter4dDescriptor(desc, &type, &format, d.data(), &d[1], &d[2], &d[3]));
    check(cudnnGetFilterNdDescriptor(desc, 8, &type, &format, &rank, nd.data()));
    check(cudnnGetFilterSizeInBytes(desc, &bytes));
    CHECK(d == Dims{6, 5, 4, 3});
    CHECK(nd == d);
    CHECK((type == CUDNN_DATA_BFLOAT16 && format == CUDNN_TENSOR_NHWC && rank == 4 && bytes == 720));
  }

  TEST_CASE("convolution descriptors give back what they were set to, and the output's size") {
    const auto desc = OWNED(Convolution);
    check(cudnnSetConvolutionGroupCount(desc, 2));
    check(cudnnSetConvolutionMathType(desc, CUDNN_FMA_MATH));
    check(cudnnSetConvolution2dDescriptor(desc, 1, 2, 3, 4, 5, 6, CUDNN_CONVOLUTION, CUDNN_DATA_DOUBLE));
    cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    cudnnDataType_t type{};
    cudnnMathType_t math{};
    Dims v(6), nd(6);
    int rank = 0, groups = 0;
    check(cudnnGetConvolution2dDescriptor(desc, v.data(), &v[1], &v[2], &v[3], &v[4], &v[5], &mode, &type));
    check(cudnnGetConvolutionNdDescriptor(desc, 3, &rank, nd.data(), &nd[2], &nd[4], &mode, &type));
    check(cudnnGetConvolutionGroupCount(desc, &groups));
    check(cudnnGetConvolutionMathType(desc, &math));
    CHECK(v == Dims{1, 2, 3, 4, 5, 6});
    CHECK(nd == v);
    CHECK(
        (mode == CUDNN_CONVOLUTION && type == CUDNN_DATA_DOUBLE && rank == 2 && groups == 2 && math == CUDNN_FMA_MATH));

    const auto filter = OWNED(Filter);
    check(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 8, 2, 3, 2));
    Dims y(4);
    check(cudnnGetConvolution2dForwardOutputDim(desc, TensorDescriptor({7, 4, 20, 30}), filter, y.data(), &y[1], &y[2],
                                                &y[3]));
    CHECK(y == Dims{7, 8, 4, 7});
  }

  TEST_CASE("pooling descriptors give back what they were set to, and the output's size") {
    const auto desc = OWNED(Pooling);
    check(cudnnSetPooling2dDescriptor(desc, CUDNN_POOLING_MAX_DETERMINISTIC, CUDNN_PROPAGATE_NAN, 6, 5, 1, 2, 4, 3));
    cudnnPoolingMode_t mode{};
    cudnnNanPropagation_t nan_option{};
    Dims v(6), nd(6), y(4);
    int rank = 0;
    check(cudnnGetPooling2dDescriptor(desc, &mode, &nan_option, v.data(), &v[1], &v[2], &v[3], &v[4], &v[5]));
    check(cudnnGetPoolingNdDescriptor(desc, 3, &mode, &nan_option, &rank, nd.data(), &nd[2], &nd[4]));
    check(cudnnGetPooling2dForwardOutputDim(desc, TensorDescriptor({7, 4, 20, 30}), y.data(), &y[1], &y[2], &y[3]));
    CHECK(v == Dims{6, 5, 1, 2, 4, 3});
    CHECK(nd == v);
    CHECK((mode == CUDNN_POOLING_MAX_DETERMINISTIC && nan_option == CUDNN_PROPAGATE_NAN && rank == 2));
    CHECK(y == Dims{7, 4, 5, 10});
  }

  TEST_CASE("activation descriptors keep the coefficient and swish's beta apart") {
    const auto desc = OWNED(Activation);
    check(cudnnSetActivationDescriptorSwishBeta(desc, 3));
    check(cudnnSetActivationDescriptor(desc, CUDNN_ACTIVATION_SWISH, CUDNN_PROPAGATE_NAN, 2));
    cudnnActivationMode_t mode{};
    cudnnNanPropagation_t nan_option{};
    double coef = 0, beta = 0;
    check(cudnnGetActivationDescriptor(desc, &mode, &nan_option, &coef));
    check(cudnnGetActivationDescriptorSwishBeta(desc, &beta));
    CHECK((mode == CUDNN_ACTIVATION_SWISH && nan_option == CUDNN_PROPAGATE_NAN && coef == 2 && beta == 3));
  }

  TEST_CASE("destroying null is a success, and creating into null is not") {
    CHECK(cudnnDestroy(nullptr) == CUDNN_STATUS_SUCCESS);
    CHECK(cudnnDestroyTensorDescriptor(nullptr) == CUDNN_STATUS_SUCCESS);
    check_refused(cudnnCreateTensorDescriptor(nullptr),
                  "cudnnCreateTensorDescriptor: the pointer for the result is null");
  }
}

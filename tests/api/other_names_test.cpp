/// @file
/// The calls that only rename others, and those that are left out.
#include "tests/support.hpp"

using namespace tierdnn::tests;
using Floats = std::array<float, 4>;

TEST_SUITE("api") {
  TEST_CASE("cuDNN 8's normalisation calls are batch normalisation") {
    const Handle handle(0);
    const TensorDescriptor desc({4, 1, 1, 1}), parameters, statistics;
    const auto mode = CUDNN_NORM_PER_CHANNEL;
    const auto algo = CUDNN_NORM_ALGO_STANDARD;
    const auto fused = CUDNN_NORM_OPS_NORM_ADD_ACTIVATION;
    const auto relu = OWNED(Activation);
    check(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
    check_refused(cudnnDeriveNormTensorDescriptor(parameters, statistics, desc, mode, 2), "groups is 2",
                  CUDNN_STATUS_NOT_SUPPORTED);
    check(cudnnDeriveNormTensorDescriptor(parameters, statistics, desc, mode, 1));

    std::array<std::size_t, 3> bytes{1, 1, 1};
    check(cudnnGetNormalizationForwardTrainingWorkspaceSize(handle, mode, fused, algo, desc, desc, desc, parameters,
                                                            relu, statistics, &bytes[0], 1));
    check(cudnnGetNormalizationBackwardWorkspaceSize(handle, mode, fused, algo, desc, desc, desc, desc, desc,
                                                     parameters, relu, statistics, &bytes[1], 1));
    check(cudnnGetNormalizationTrainingReserveSpaceSize(handle, mode, fused, algo, relu, desc, &bytes[2], 1));
    CHECK(bytes == std::array<std::size_t, 3>{});

    const Floats x{1, 1, 5, 5}, z{4, 0, 0, 0}, dy{4, 7, 0, 0};
    const float one = 1, zero = 0, scale = 3, bias = 1;
    Floats y{}, dx{}, dz{};
    float mean = 0, variance = 0, saved_mean = 0, inverse = 0, dscale = 0, dbias = 0;
    check(cudnnNormalizationForwardTraining(handle, mode, fused, algo, &one, &zero, desc, x.data(), parameters, &scale,
                                            &bias, 0.75, statistics, &mean, &variance, 0, &saved_mean, &inverse, relu,
                                            desc, z.data(), desc, y.data(), nullptr, 0, nullptr, 0, 1));
    CHECK(y == Floats{2, 0, 4, 4});
    CHECK(Floats{mean, variance, saved_mean, inverse} == Floats{2.25, 4, 3, 0.5});

    check(cudnnNormalizationBackward(handle, mode, fused, algo, &one, &zero, &one, &zero, desc, x.data(), desc,
                                     y.data(), desc, dy.data(), desc, dz.data(), desc, dx.data(), parameters, &scale,
                                     &bias, &dscale, &dbias, 0, statistics, &saved_mean, &inverse, relu, nullptr, 0,
                                     nullptr, 0, 1));
    CHECK((dx == Floats{3, -3, 0, 0} && dz == z && dscale == -4 && dbias == 4));

    check(cudnnNormalizationForwardInference(handle, mode, CUDNN_NORM_OPS_NORM, algo, &one, &zero, desc, x.data(),
                                             parameters, &scale, &bias, statistics, &saved_mean, &variance, nullptr,
                                             nullptr, nullptr, desc, y.data(), 0, 1));
    CHECK(y == Floats{-2, -2, 4, 4});
  }

  TEST_CASE("what is left out says what to do") {
    check_refused(cudnnSetConvolutionReorderType(nullptr, CUDNN_NO_REORDER),
                  "cudnnSetConvolutionReorderType: TierDNN takes filters in their plain order",
                  CUDNN_STATUS_NOT_SUPPORTED);
  }

  TEST_CASE("there is never a run-time error to query") {
    cudnnStatus_t found = CUDNN_STATUS_RUNTIME_IN_PROGRESS;
    check(cudnnQueryRuntimeError(Handle(), &found, CUDNN_ERRQUERY_BLOCKING, nullptr));
    CHECK(found == CUDNN_STATUS_SUCCESS);
    check_refused(cudnnQueryRuntimeError(Handle(), nullptr, CUDNN_ERRQUERY_RAWCODE, nullptr), "found is null");
  }
}

/// @file
/// With nvcc, Thrust's file of this name also brings `thrust::cuda::par`.
#pragma once

#include <thrust/detail/config.h>
// clang-format off
#include_next <thrust/execution_policy.h>
#include <thrust/system/cuda/execution_policy.h>
// clang-format on

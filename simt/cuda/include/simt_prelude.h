/// @file
/// What nvcc gives every .cu file without being asked. `tierdnn cc` puts it first.
#pragma once

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// In C++20 <math.h> brings std::lerp along, but older programs define their own.
#include <cmath>
#define lerp sqrt
#include <math.h>
#undef lerp

#include "cuda_runtime.h"
#include "device_functions.h"
#include "simt/async_copy.cuh"
#include "simt/kernel.cuh"
#include "simt/mma.cuh"
#include "simt_casts.h"

// Only now, since the headers above take these to mean nvcc. One pass compiles both the host's code and the device's.
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define __CUDA_ARCH__ 800

/// @file
/// The driver's interface is not emulated. Many programs include it all the same, and use only the runtime.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "cuda_runtime.h"

#define CUDA_VERSION CUDART_VERSION

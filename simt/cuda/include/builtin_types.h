/// @file
/// Programs include it by name, but cuda_runtime.h has all that it holds.
#pragma once

#include "cuda_runtime.h"

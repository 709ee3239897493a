/// @file
/// Its place since CUDA 10.
#pragma once

#include "../nvToolsExt.h"

/// @file
/// TierDNN for C++20: headers only, over the C interface.
///
/// Every primitive is a function `f(handle, inputs..., outputs..., options, blend)`. Most have a second form without
/// the outputs, which makes and returns them. A failure throws tierdnn::Error.
#pragma once

#include "activation.hpp"
#include "arithmetic.hpp"
#include "attention.hpp"
#include "convolution.hpp"
#include "ctc.hpp"
#include "dropout.hpp"
#include "layer_norm.hpp"
#include "matmul.hpp"
#include "normalization.hpp"
#include "pooling.hpp"
#include "recurrent.hpp"
#include "resampling.hpp"
#include "scalar.hpp"
#include "softmax.hpp"

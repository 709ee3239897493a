/// @file
/// Recurrent networks' validation, arguments and description.
#pragma once

#include "api/contract/problems/recurrent.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

/// What the three passes share, without its tensors. Refuses sizes whose spaces could not be counted.
RecurrentProblem recurrent_of(Recurrent net, const Sequences& batch, bool training);

}  // namespace tierdnn

/// @file
/// TIERDNN_GRAPHS: a folder that gets a drawing of each distinct graph that runs, and the JSON that repeats its call.
#pragma once

#include "api/entry/graph/object.hpp"

namespace tierdnn::backend {

/// Returns the files' name without its ending, or nothing if the variable is not set.
std::string record_graph(const Object& plan, const graph::Executable::Variant& variant);

}  // namespace tierdnn::backend

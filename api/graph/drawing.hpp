/// @file
/// A graph as a picture, in Graphviz's language.
#pragma once

#include "api/graph/graph.hpp"
#include "api/graph/program.hpp"

namespace tierdnn::graph {

/// The nodes that ran as one share a box, which names its problems and their rungs.
std::string drawing_of(const Graph& graph, const Program& program, int tier);

}  // namespace tierdnn::graph

/// @file
/// An execution plan: a graph, an engine, and the programs that its calls have needed so far.
#pragma once

#include <mutex>

#include "api/graph/engine.hpp"

namespace tierdnn::graph {

/// The pointers of one execution.
struct Pack {
  std::vector<std::pair<std::int64_t, void*>> pointers;  ///< In the order of their uids.
  void* workspace = nullptr;
};

/// Any number of threads may execute one at once, each with its own handle.
class Executable {
 public:
  /// A program, and all that it was made for.
  struct Variant {
    Target target;
    std::vector<Passed> passed;
    Program program;
    std::vector<Bindings> places;  ///< For each step.
    std::string record;            ///< Its name in TIERDNN_GRAPHS's folder, if there is one.
  };
  /// Sees each new variant, and returns its record's name.
  using Recorder = std::function<std::string(const Variant&)>;

  Executable(std::shared_ptr<const Graph> graph, Engine engine) : graph(std::move(graph)), engine(std::move(engine)) {}

  void run(Handle& handle, const Pack& pack, const Recorder& record) const;

  const std::shared_ptr<const Graph> graph;
  const Engine engine;

 private:
  std::shared_ptr<const Variant> variant_for(Handle& handle, std::vector<Passed> passed, const Recorder& record) const;

  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Variant>> variants_;  // The newest first.
};

}  // namespace tierdnn::graph

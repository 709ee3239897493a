/// @file
/// A graph's call as TIERDNN_GRAPHS has recorded it, and its repetition on any library.
#pragma once

#include <map>

#include "tools/problems/backend.hpp"

namespace tierdnn::tools {

class RecordedGraph {
 public:
  explicit RecordedGraph(const std::string& path);

  /// On TierDNN, the time of the program's own plan. On another library, that of the best of the first engines that it
  /// offers, with the same rules for TF32 and determinism. Throws an Error if it has none.
  double seconds_on(const Library& library, const Handle& handle) const;

  std::vector<std::string> problems;  ///< Each step's line.
  std::string lead, rung;

 private:
  struct Recorded {
    cudnnBackendDescriptorType_t kind;
    std::vector<Setting> settings;  ///< With positions in the list for descriptors.
  };
  struct Passed {
    cudnnDataType_t type;
    std::int64_t elements;  ///< From the first to the last.
  };

  std::vector<Descriptor> plans_on(const Library& library, Backend& backend) const;

  std::string text_;
  bool is_strict_;
  std::vector<Recorded> descriptors_;
  std::map<std::int64_t, Passed> tensors_;         ///< By uid,
  std::map<std::int64_t, std::uint64_t> scalars_;  ///< as are these
  std::map<std::int64_t, int> lengths_;            ///< and these.
};

}  // namespace tierdnn::tools

/// @file
/// Which rung takes a call, and a handle's memory of that for the calls that it has seen.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/contract/rung.hpp"

namespace tierdnn {

/// Which rung takes a call, and why those ahead of it did not.
struct Choice {
  struct Declined {
    const Rung* rung;
    const char* reason;
  };

  const Rung* rung = nullptr;
  std::size_t workspace_bytes = 0;
  std::vector<Declined> declined;
};

/// A network makes the same few calls in every step, and asking a whole ladder takes longer than launching a kernel.
/// It has a lock because programs expect a size query to be harmless from any thread.
class PastChoices {
 public:
  std::optional<Choice> find(const std::string& situation) {
    const std::scoped_lock lock(mutex_);
    const auto found = choices_.find(situation);
    return found == choices_.end() ? std::nullopt : std::optional(found->second);
  }

  void remember(std::string situation, const Choice& choice) {
    const std::scoped_lock lock(mutex_);
    if (choices_.size() >= capacity) choices_.clear();  // A program whose calls never repeat must not fill memory.
    choices_.insert_or_assign(std::move(situation), choice);
  }

 private:
  static constexpr std::size_t capacity = 4096;

  std::mutex mutex_;
  std::unordered_map<std::string, Choice> choices_;
};

}  // namespace tierdnn

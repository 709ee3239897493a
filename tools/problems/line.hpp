/// @file
/// A problem as one line of text, such as `conv_forward x=8,64,28,28 k=64 r=3,3 pad=1,1 type=half`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tierdnn::tools {

using Dims = std::vector<int>;

/// An option without a fallback is required. Every getter throws BadInput for a value that it cannot read.
class Line {
 public:
  explicit Line(const std::string& text);

  const std::map<std::string, std::string>& options() const { return options_; }
  const std::string& operation() const { return operation_; }
  bool has(const std::string& key) const;

  int integer(const std::string& key, std::optional<int> fallback = {}) const;
  bool flag(const std::string& key) const;
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  /// One of `words`.
  std::string word(const std::string& key, const std::vector<std::string>& words, const char* fallback = nullptr) const;
  /// The word's position in `words`, as an enumerator.
  template <class Enum>
  Enum choice(const std::string& key, const std::vector<std::string>& words, const char* fallback = nullptr) const {
    return static_cast<Enum>(position(key, words, fallback));
  }

  /// The positions in `words` of several of them, with commas between.
  std::vector<int> choices(const std::string& key, const std::vector<std::string>& words) const;

  Dims integers(const std::string& key) const;
  /// Exactly `count` of them.
  Dims integers(const std::string& key, std::size_t count, std::optional<int> fallback = {}) const;

  /// Refuses an option that nothing has asked for, which is most likely a typing mistake.
  void reject_unknown_options() const;

 private:
  std::string text_of(const std::string& key) const;
  int position(const std::string& key, const std::vector<std::string>& words, const char* fallback) const;

  std::string operation_;
  std::map<std::string, std::string> options_;
  mutable std::set<std::string> asked_;
};

}  // namespace tierdnn::tools

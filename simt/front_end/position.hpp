/// @file
/// Where a byte of preprocessed text came from.
#pragma once

#include <iomanip>
#include <sstream>
#include <string>
#include <string_view>

namespace simt::front_end {

/// Follows markers such as `# 12 "a.cu" 3`, where the 3 stands for a system's header.
class Position {
 public:
  explicit Position(std::string_view text) : text_(text) {}

  void advance_to(std::size_t offset) {
    for (std::size_t end = text_.find('\n', at_); end < offset; at_ = end + 1, end = text_.find('\n', at_)) {
      ++line;
      if (!text_.substr(at_).starts_with("# ")) continue;
      std::istringstream marker{std::string(text_.substr(at_ + 2, end - at_ - 2))};
      int number = 0;
      marker >> number >> std::quoted(file);
      line = number;
      is_system = false;
      for (int flag = 0; marker >> flag;) is_system |= flag == 3;
    }
  }

  std::string file;
  long long line = 1;
  bool is_system = false;

 private:
  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace simt::front_end

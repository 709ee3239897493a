/// @file
/// Cuts C++ into tokens, just finely enough that nothing inside a comment or a literal is taken for code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace simt::front_end {

/// A name, a literal, `::`, `->`, `##`, or any other single character.
struct Token {
  bool operator==(std::string_view other) const { return text == other; }
  bool is_any_of(std::initializer_list<std::string_view> texts) const {
    return std::ranges::find(texts, text) != texts.end();
  }
  /// Whether `next` follows without a space.
  bool touches(const Token& next) const { return offset + text.size() == next.offset; }

  std::string_view text;
  std::size_t offset = 0;
  bool is_name = false;  ///< An identifier or a keyword.
};

/// Tokens that belong together: the file's own, or those of one macro's definition.
class Passage {
 public:
  void add(const Token& token) { tokens_.push_back(token); }
  int size() const { return static_cast<int>(tokens_.size()); }
  /// Beyond either end lie empty tokens, so that a pattern can look around without care.
  Token operator[](int i) const { return i >= 0 && i < size() ? tokens_[i] : Token(); }

  /// The partner of the round, square or curly bracket at `i`. It lies beyond an end if there is none.
  int partner(int i) const;
  /// The same for the `<` or `>` of a template's arguments.
  int angle_partner(int i) const;
  /// Tokens `first` to `last`, on one line.
  std::string spell(int first, int last) const;

 private:
  std::vector<Token> tokens_;
};

/// The file's passage comes first. Directives other than `#define` are left out.
std::vector<Passage> read_passages(std::string_view source);

}  // namespace simt::front_end

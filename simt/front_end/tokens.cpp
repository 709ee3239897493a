#include "simt/front_end/tokens.hpp"

#include <cctype>

namespace simt::front_end {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Bytes above ASCII are parts of UTF-8 letters.
bool continues_name(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || letter == '_' || letter == '$' || byte >= 0x80;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) { skip("\xEF\xBB\xBF"); }

  /// A line's end is a token too, since it ends a directive. The file's end is an empty one.
  Token next() {
    skip_blanks();
    const std::size_t start = at_;
    bool is_name = false;
    if (is_digit(peek())) {
      skip_number();
    } else if (continues_name(peek())) {
      while (continues_name(peek())) ++at_;
      is_name = !(Token{since(start)}.is_any_of({"R", "LR", "uR", "UR", "u8R"}) && skip_raw_string());
    } else if (peek() == '"' || peek() == '\'') {
      skip_quoted();
    } else if (!skip("::") && !skip("->") && !skip("##")) {
      advance(1);
    }
    return {since(start), start, is_name};
  }

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0'; }
  bool at_line_end() const { return at_ == source_.size() || peek() == '\n'; }
  std::string_view since(std::size_t start) const { return source_.substr(start, at_ - start); }
  void advance(std::size_t count) { at_ = std::min(at_ + count, source_.size()); }

  bool skip(std::string_view text) {
    const bool is_there = source_.substr(at_).starts_with(text);
    if (is_there) at_ += text.size();
    return is_there;
  }

  void skip_past(std::string_view text) {
    at_ = std::min(source_.find(text, at_), source_.size());
    skip(text);
  }

  /// A backslash at a line's end joins the next line to it.
  bool skip_splice() { return skip("\\\n") || skip("\\\r\n"); }

  void skip_blanks() {
    while (!at_line_end()) {
      if (std::isspace(static_cast<unsigned char>(peek())) != 0) {
        ++at_;
      } else if (skip("/*")) {
        skip_past("*/");
      } else if (skip("//")) {
        while (!at_line_end()) advance(skip_splice() ? 0 : 1);
      } else if (!skip_splice()) {
        return;
      }
    }
  }

  /// The apostrophe in 1'000 opens no literal.
  void skip_number() {
    while (continues_name(peek()) || peek() == '.' || (peek() == '\'' && continues_name(peek(1)))) ++at_;
  }

  void skip_quoted() {
    const std::string_view quote = source_.substr(at_++, 1);
    while (!at_line_end() && !skip(quote)) {
      if (!skip_splice()) advance(peek() == '\\' ? 2 : 1);
    }
  }

  bool skip_raw_string() {
    constexpr std::size_t longest_delimiter = 16;
    if (peek() != '"') return false;
    const std::string_view opening = source_.substr(at_ + 1, longest_delimiter + 1);
    const std::size_t length = opening.find('(');
    if (length == std::string_view::npos) return false;
    advance(length + 2);
    skip_past(')' + std::string(opening.substr(0, length)) + '"');
    return true;
  }

  std::string_view source_;
  std::size_t at_ = 0;
};

/// What follows a macro's name and parameters.
Passage body_of(const Passage& definition) {
  const bool has_parameters = definition[2] == "(" && definition[1].touches(definition[2]);
  Passage body;
  for (int i = has_parameters ? definition.partner(2) + 1 : 2; i < definition.size(); ++i) body.add(definition[i]);
  return body;
}

}  // namespace

int Passage::partner(int i) const {
  const int step = (*this)[i].is_any_of({"(", "[", "{"}) ? 1 : -1;
  for (int depth = 0; i >= 0 && i < size(); i += step) {
    if (tokens_[i].is_any_of({"(", "[", "{"})) ++depth;
    if (tokens_[i].is_any_of({")", "]", "}"})) --depth;
    if (depth == 0) break;
  }
  return i;
}

int Passage::angle_partner(int i) const {
  const bool forwards = (*this)[i] == "<";
  for (int depth = 0; i >= 0 && i < size() && tokens_[i] != ";"; i += forwards ? 1 : -1) {
    const Token token = tokens_[i], next = (*this)[i + 1], previous = (*this)[i - 1];
    const bool is_shift = token == "<" && (next == "<" || previous == "<");
    const bool is_comparison = next == "=" && token.touches(next);
    if (token == "<" && !is_shift && !is_comparison) ++depth;
    if (token == ">" && !is_comparison) --depth;
    if (depth == 0) return i;
    if (forwards ? token.is_any_of({"(", "[", "{"}) : token.is_any_of({")", "]", "}"})) i = partner(i);
  }
  return forwards ? size() : -1;
}

std::string Passage::spell(int first, int last) const {
  std::string text;
  for (int i = first; i <= last; ++i) {
    if (i > first && !(*this)[i - 1].touches((*this)[i])) text += ' ';
    text += (*this)[i].text;
  }
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::vector<Passage> read_passages(std::string_view source) {
  std::vector<Passage> passages(1);
  Lexer lexer(source);
  for (Token token = lexer.next(); !token.text.empty(); token = lexer.next()) {
    const bool is_directive = token == "#";
    Passage directive;
    if (is_directive) token = lexer.next();
    for (; !token.text.empty() && token != "\n"; token = lexer.next())
      (is_directive ? directive : passages[0]).add(token);
    if (directive[0] == "define") passages.push_back(body_of(directive));
  }
  return passages;
}

}  // namespace simt::front_end

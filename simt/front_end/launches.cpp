#include "simt/front_end/launches.hpp"

namespace simt::front_end {
namespace {

/// A name, other than the keywords that can stand before a launch.
bool is_operand(const Token& token) {
  return token.is_name && !token.is_any_of({"if", "else", "for", "while", "do", "switch", "return", "constexpr"});
}

/// Walks back over `a::b<T>`, `table[i].kernel` or `(*pointer)`, which ends at `i`. Negative if it is none of these.
int start_of_kernel(const Passage& tokens, int i) {
  while (i >= 0) {
    if (tokens[i] == ">") {
      i = tokens.angle_partner(i) - 1;
    } else if (tokens[i] == "]") {
      i = tokens.partner(i) - 1;
    } else if (tokens[i] == ")") {
      i = tokens.partner(i) - 1;
      if (!is_operand(tokens[i]) && !tokens[i].is_any_of({">", "]"})) return i + 1;
    } else if (is_operand(tokens[i])) {
      if (tokens[i - 1] == "template") --i;
      if (!tokens[i - 1].is_any_of({"::", ".", "->", "##"})) return i;
      if (tokens[i - 1] == "::" && !is_operand(tokens[i - 2]) && tokens[i - 2] != ">") return i - 1;
      i -= 2;
    } else {
      break;
    }
  }
  return -1;
}

/// The configuration may itself hold `>>>(`, as `f<A<B<1>>>(n)` does, or an unpaired `<`, as `n < 5 ? 1 : 2` does. So
/// its end is the first `>>>(` with no template left open, or else the statement's last. Negative if there is none.
int end_of_configuration(const Passage& tokens, int i) {
  int last = -1;
  for (int open = 0; i < tokens.size() && !tokens[i].is_any_of({";", ")", "]", "}"}) && !opens_launch(tokens, i); ++i) {
    const bool arguments_follow =
        tokens[i + 3] == "(" || i + 3 == tokens.size();  // A macro may leave them to its user.
    if (tokens[i] == ">" && tokens[i + 1] == ">" && tokens[i + 2] == ">" && arguments_follow) {
      if (open <= 0) return i;
      last = i;
    }
    if (tokens[i] == "<" && tokens[i - 1].is_name && !tokens[i + 1].is_any_of({"<", "="})) ++open;
    if (tokens[i] == ">" && open > 0) --open;
    if (tokens[i].is_any_of({"(", "[", "{"})) i = tokens.partner(i);
  }
  return last;
}

}  // namespace

bool opens_launch(const Passage& tokens, int i) {
  return tokens[i] == "<" && tokens[i + 1] == "<" && tokens[i + 2] == "<" &&
         !tokens[i - 1].is_any_of({"operator", "<"});
}

std::vector<Launch> find_launches(const Passage& tokens) {
  std::vector<Launch> launches;
  for (int i = 0; i < tokens.size(); ++i) {
    if (!opens_launch(tokens, i)) continue;
    const Launch launch{start_of_kernel(tokens, i - 1), i, end_of_configuration(tokens, i + 3)};
    if (launch.kernel >= 0 && launch.closing >= 0) launches.push_back(launch);
  }
  return launches;
}

}  // namespace simt::front_end

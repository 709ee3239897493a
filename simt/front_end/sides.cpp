#include "simt/front_end/sides.hpp"

#include <vector>

#include "simt/front_end/declarations.hpp"
#include "simt/front_end/position.hpp"

namespace simt::front_end {
namespace {

/// What a name has been declared as. Several bits may be set.
enum Side { host = 1, device = 2, kernel = 4, unknown = 8 };

/// Whether the name at `i` follows a type, so that it is being declared, or else an operator or a statement.
bool is_declared_at(const Passage& tokens, int i) {
  const Token before = tokens[i - 1];
  return (before.is_name && !before.is_any_of({"return", "else", "do"})) ||
         before.is_any_of({">", "&", "::", ".", "->"});
}

/// The side of each token in a function that is marked for one, and 0 for all others.
std::vector<int> mark_sides(const Passage& tokens, std::map<std::string_view, int>& names) {
  std::vector<int> sides(tokens.size());
  for (const Declaration& found : find_declarations(tokens)) {
    if (!found.is_function) continue;
    const bool is_free = found.has(tokens, "__host__") || found.has(tokens, "constexpr") || !found.at_namespace_scope;
    const int side = is_free ? unknown : found.has(tokens, "__global__") ? kernel : device;
    names[tokens[found.names[0]].text] |= side;
    for (int i = found.names[0]; i <= std::min(found.last, tokens.size() - 1); ++i) sides[i] = side;
  }
  return sides;
}

/// A plain function's definition, such as `float f(int) {`, whose name is at `i`.
bool defines_host_function(const Passage& tokens, int i) {
  if (tokens[tokens.partner(i + 1) + 1] != "{") return false;
  for (; i >= 0 && !tokens[i].is_any_of({";", "{", "}"}); --i) {
    if (tokens[i].is_any_of({"constexpr", "consteval"})) return false;
  }
  return true;
}

}  // namespace

std::map<int, std::string> find_calls_across_sides(const Passage& tokens, std::string_view preprocessed) {
  std::map<std::string_view, int> names;
  const std::vector<int> sides = mark_sides(tokens, names);
  std::vector<int> calls;
  Position position(preprocessed);
  for (int i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is_name) continue;
    position.advance_to(tokens[i].offset);
    const bool is_declared = is_declared_at(tokens, i), has_brackets = tokens[i + 1] == "(";
    const bool is_marked_name = sides[i] != 0 && (i == 0 || sides[i - 1] == 0);
    if (position.is_system) {
      if (has_brackets) names[tokens[i].text] |= unknown;
    } else if (!has_brackets) {
      // A variable or a type of the same name may hide the function. Only a launch is known to be neither.
      if (tokens[i + 1] != "<" && (is_declared || tokens[i - 1] == "*")) names[tokens[i].text] |= unknown;
    } else if (sides[i] == 0 && (is_declared || tokens[i - 1] == "*") && defines_host_function(tokens, i)) {
      names[tokens[i].text] |= host;
    } else if (is_declared && !is_marked_name) {
      names[tokens[i].text] |= unknown;
    } else if (!is_marked_name && tokens[i - 1] != "*") {
      calls.push_back(i);
    }
  }

  std::map<int, std::string> reasons;
  for (const int i : calls) {
    const std::string name(tokens[i].text);
    const int callee = names[tokens[i].text];
    if (callee == kernel) reasons[i] = name + " is a kernel, so it must be launched with <<<grid, block>>>";
    if (callee == host && (sides[i] == device || sides[i] == kernel))
      reasons[i] = "device code calls " + name + ", which lacks __device__, so nvcc would refuse it";
  }
  return reasons;
}

}  // namespace simt::front_end

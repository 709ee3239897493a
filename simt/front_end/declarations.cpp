#include "simt/front_end/declarations.hpp"

namespace simt::front_end {
namespace {

/// Brackets after these hold no function's parameters.
bool takes_brackets(const Token& token) {
  return token.is_any_of({"__launch_bounds__", "__maxnreg__", "__cluster_dims__", "__align__", "__attribute__",
                          "alignas", "decltype", "typeof", "__typeof__"});
}

bool ends_name(const Token& token) { return token.is_any_of({"(", "[", "{", "=", ",", ";", "}"}); }

/// The first name that is declared from `i` on, past the type and any attributes.
int declared_name(const Passage& tokens, int i) {
  int name = i;
  for (; i < tokens.size() && tokens[i] != "operator"; ++i) {
    if (takes_brackets(tokens[i]) && tokens[i + 1] == "(") {
      i = tokens.partner(i + 1);
    } else if (tokens[i] == "<") {
      i = tokens.angle_partner(i);
    } else if (tokens[i] == "(" && tokens[i + 1] == "*") {
      ++i;  // A pointer to a function or to an array.
    } else if (ends_name(tokens[i]) || tokens[i] == ")") {
      return name;
    } else if (tokens[i].is_name) {
      name = i;
    }
  }
  return i;
}

/// Reads the declaration around the keyword at `i`.
Declaration read_declaration(const Passage& tokens, int i) {
  Declaration found{.first = i, .names = {declared_name(tokens, i)}};
  while (found.first > 0 && !tokens[found.first - 1].is_any_of({";", "{", "}"})) --found.first;

  i = found.names[0] + 1;
  if (tokens[i] == "<") i = tokens.angle_partner(i) + 1;
  found.is_function = tokens[i] == "(" || tokens[found.names[0]] == "operator";
  for (; i < tokens.size() && !tokens[i].is_any_of({";", "}"}); ++i) {
    if (found.is_function && tokens[i] == "{") {
      found.body = i;
      i = tokens.partner(i);
      break;
    }
    if (tokens[i].is_any_of({"(", "[", "{"})) i = tokens.partner(i);
    if (!found.is_function && tokens[i] == ",") {
      int name = i + 1;
      while (tokens[name] == "*") ++name;
      if (tokens[name].is_name && ends_name(tokens[name + 1])) found.names.push_back(name);
    }
  }
  found.last = i;
  return found;
}

/// Whether the `{` at `i` follows `namespace a::b` or `extern "C"`.
bool opens_namespace(const Passage& tokens, int i) {
  if (tokens[i - 2] == "extern") return true;
  while (tokens[i - 1] != "namespace" && (tokens[i - 1].is_name || tokens[i - 1] == "::")) --i;
  return tokens[i - 1] == "namespace";
}

}  // namespace

int Declaration::find(const Passage& tokens, std::string_view keyword) const {
  for (int i = first; i < names[0]; ++i) {
    if (tokens[i] == keyword) return i;
  }
  return -1;
}

std::vector<Declaration> find_declarations(const Passage& tokens) {
  std::vector<Declaration> declarations;
  int depth = 0;  // Of the braces that belong to no namespace.
  for (int i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "{" && (depth > 0 || !opens_namespace(tokens, i))) ++depth;
    if (tokens[i] == "}" && depth > 0) --depth;
    if (tokens[i].is_any_of({"__global__", "__device__", "__constant__", "__managed__", "__shared__"})) {
      Declaration& found = declarations.emplace_back(read_declaration(tokens, i));
      found.at_namespace_scope = depth == 0;
      i = found.names[0];
    }
  }
  return declarations;
}

}  // namespace simt::front_end

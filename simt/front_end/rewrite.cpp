#include "simt/front_end/rewrite.hpp"

#include <map>

#include "simt/front_end/declarations.hpp"
#include "simt/front_end/launches.hpp"

namespace simt::front_end {
namespace {

/// Changes to single tokens. All that lies between tokens stays, and so do the lines.
class Edits {
 public:
  void put_before(const Token& token, const std::string& text) { at(token).before += text; }
  void put_after(const Token& token, const std::string& text) { at(token).after += text; }
  void replace(const Token& token, std::string_view text) { at(token).text = text; }

  std::string apply_to(std::string_view source) const {
    std::string result;
    std::size_t done = 0;
    for (const auto& [offset, edit] : edits_) {
      result.append(source.substr(done, offset - done)).append(edit.before).append(edit.text).append(edit.after);
      done = offset + edit.length;
    }
    return result.append(source.substr(done));
  }

 private:
  struct Edit {
    std::size_t length;
    std::string_view text;
    std::string before, after;
  };

  Edit& at(const Token& token) {
    return edits_.try_emplace(token.offset, Edit{token.text.size(), token.text}).first->second;
  }

  std::map<std::size_t, Edit> edits_;
};

void rewrite_launch(const Passage& tokens, const Launch& launch, Edits& edits) {
  edits.put_before(tokens[launch.kernel], " SIMT_KERNEL(");
  for (int i = 0; i < 3; ++i) {
    edits.replace(tokens[launch.opening + i], i == 0 ? ")(" : "");
    edits.replace(tokens[launch.closing + i], i == 0 ? ")" : "");
  }
  // Where the kernel's parameters are deduced, NULL would become a long.
  if (tokens[launch.closing + 3] != "(") return;
  for (int i = launch.closing + 4, end = tokens.partner(launch.closing + 3); i < end; ++i) {
    if (tokens[i].is_any_of({"NULL", "__null"}) && tokens[i - 1].is_any_of({"(", ","}))
      edits.replace(tokens[i], "nullptr");
  }
}

void rewrite_dynamic_shared(const Passage& tokens, const Declaration& array, Edits& edits) {
  edits.replace(tokens[array.find(tokens, "extern")], array.at_namespace_scope ? "static" : "");
  edits.replace(tokens[array.find(tokens, "__shared__")], "");
  for (const int name : array.names) {
    int last = name;
    while (tokens[last + 1] == "[") last = tokens.partner(last + 1);
    if (last >= tokens.size()) return;
    edits.put_before(tokens[name], "(&");
    edits.put_after(tokens[name], ")");
    // The symbol's name tells the checks that this is no variable of the host's.
    if (array.at_namespace_scope) edits.put_after(tokens[last], " asm(\"simt_shared_" + std::to_string(name) + "\")");
    edits.put_after(tokens[last], " = SIMT_DYNAMIC_SHARED");
  }
}

void enforce_bounds(const Passage& tokens, const Declaration& kernel, Edits& edits) {
  const int bounds = kernel.find(tokens, "__launch_bounds__");
  if (bounds < 0 || tokens[bounds + 1] != "(") return;
  edits.put_after(tokens[kernel.body], " SIMT_BOUNDS" + tokens.spell(bounds + 1, tokens.partner(bounds + 1)) + ';');
}

void announce_variables(const Passage& tokens, const Declaration& variables, Edits& edits) {
  for (const char* keyword : {"template", "extern", "typedef", "__shared__"}) {
    if (variables.has(tokens, keyword)) return;
  }
  const char* kind = variables.has(tokens, "__managed__")    ? "managed"
                     : variables.has(tokens, "__constant__") ? "constant"
                                                             : "device";
  for (const int name : variables.names) {
    if (tokens[name - 1].is_any_of({"struct", "class", "::"}) || tokens[variables.last] != ";") return;
    edits.put_after(tokens[variables.last], " SIMT_VARIABLE(" + tokens.spell(name, name) + ", " + kind + ");");
  }
}

/// Each kernel's name, and the offset at which it is first declared.
using Kernels = std::map<std::string_view, std::size_t>;

/// cudaLaunchKernel takes a `void*`, and then needs the parameters' types that the cast has thrown away.
void keep_parameter_types(const Passage& tokens, const Kernels& kernels, Edits& edits) {
  for (int i = 0; i < tokens.size(); ++i) {
    if (tokens[i] != "void" || tokens[i + 1] != "*" || !tokens[i + 2].is_any_of({")", ">"})) continue;
    int first = i + 3;
    while (tokens[first] == "(") ++first;
    int last = tokens[first] == "&" ? first + 1 : first;
    while (tokens[last + 1] == "::") last += 2;
    const bool is_launched = tokens[i - 3].is_any_of({"cudaLaunchKernel", "cudaLaunchCooperativeKernel"});
    const auto kernel = kernels.find(tokens[last].text);
    if (!is_launched && (kernel == kernels.end() || kernel->second > tokens[i].offset)) continue;
    if (tokens[last + 1] == "<") last = tokens.angle_partner(last + 1);
    if (!tokens[last].is_name && tokens[last] != ">") continue;
    if (!tokens[last + 1].is_any_of({",", ")", ";", "}"})) continue;
    edits.put_before(tokens[first], " SIMT_UNTYPED(");
    edits.put_after(tokens[last], ")");
  }
}

/// No macro can remove it, since the standard library's headers write `__attribute__((__noinline__))`.
void drop_noinline(const Passage& tokens, Edits& edits) {
  for (int i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "__noinline__" && !tokens[i - 1].is_any_of({"(", "[", ",", "::"})) edits.replace(tokens[i], "");
  }
}

}  // namespace

std::string rewrite(std::string_view source) {
  Edits edits;
  Kernels kernels;
  const std::vector<Passage> passages = read_passages(source);
  for (const Passage& tokens : passages) {
    for (const Launch& launch : find_launches(tokens)) rewrite_launch(tokens, launch, edits);
    for (Declaration& found : find_declarations(tokens)) {
      found.at_namespace_scope &= &tokens == passages.data();  // A macro may be used anywhere.
      if (found.is_function) {
        if (found.has(tokens, "__global__")) kernels.emplace(tokens[found.names[0]].text, tokens[found.first].offset);
        if (found.body >= 0) enforce_bounds(tokens, found, edits);
      } else if (found.has(tokens, "extern") && found.has(tokens, "__shared__")) {
        rewrite_dynamic_shared(tokens, found, edits);
      } else if (found.at_namespace_scope) {
        announce_variables(tokens, found, edits);
      }
    }
    keep_parameter_types(tokens, kernels, edits);
    drop_noinline(tokens, edits);
  }
  return edits.apply_to(source);
}

}  // namespace simt::front_end

#include "simt/front_end/refusals.hpp"

#include <map>

#include "simt/front_end/declarations.hpp"
#include "simt/front_end/launches.hpp"
#include "simt/front_end/position.hpp"
#include "simt/front_end/sides.hpp"

namespace simt::front_end {
namespace {

/// Reasons, by the place of the token that each is about.
using Reasons = std::map<int, std::string>;

void refuse_in_device_code(const Passage& tokens, const Declaration& function, Reasons& reasons) {
  for (int i = function.body; i < function.last; ++i) {
    if (opens_launch(tokens, i))
      reasons[i] = "the emulator lacks dynamic parallelism: a kernel cannot launch another. Launch both from the host";
    if (!tokens[i].is_any_of({"asm", "__asm", "__asm__"})) continue;
    const int instructions = tokens[i + 1] == "(" ? i + 2 : i + 3;
    if (tokens[instructions] != "\"\"")  // An empty one only holds the optimiser back.
      reasons[i] = "the emulator cannot run inline PTX. Use an intrinsic, <mma.h> or <cuda_pipeline.h> in its place";
  }
}

bool uses_texture(const Passage& tokens, int i) {
  const bool is_called = tokens[i + 1].is_any_of({"<", "("});
  return tokens[i].is_any_of({"cudaTextureObject_t", "cudaSurfaceObject_t", "cudaArray", "cudaArray_t",
                              "cudaChannelFormatDesc", "cudaResourceDesc", "cudaBindTexture"}) ||
         (is_called && tokens[i].is_any_of({"tex1D", "tex1Dfetch", "tex2D", "tex3D", "surf2Dread", "surf2Dwrite"})) ||
         (tokens[i] == "texture" && tokens[i + 1] == "<" && tokens[i - 1].is_any_of({";", "}", "static", "extern"}));
}

Reasons find_reasons(const Passage& tokens, std::string_view preprocessed) {
  Reasons reasons = find_calls_across_sides(tokens, preprocessed);
  for (int i = 0; i < tokens.size(); ++i) {
    if (opens_launch(tokens, i)) reasons[i] = "a launch is written kernel<<<grid, block>>>(arguments)";
  }
  for (const Launch& launch : find_launches(tokens)) reasons.erase(launch.opening);
  for (int i = 0; i < tokens.size(); ++i) {
    if (tokens[i].is_name && uses_texture(tokens, i))
      reasons[i] = "the emulator lacks textures and surfaces. Read the data through a plain pointer";
  }
  for (const Declaration& found : find_declarations(tokens)) {
    if (found.body >= 0) refuse_in_device_code(tokens, found, reasons);
  }
  return reasons;
}

}  // namespace

std::optional<Refusal> find_refusal(std::string_view preprocessed) {
  const Passage tokens = std::move(read_passages(preprocessed)[0]);
  Position position(preprocessed);
  for (const auto& [token, reason] : find_reasons(tokens, preprocessed)) {
    position.advance_to(tokens[token].offset);
    if (!position.is_system) return Refusal{position.file, static_cast<int>(position.line), reason};
  }
  return std::nullopt;
}

}  // namespace simt::front_end

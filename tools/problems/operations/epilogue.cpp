#include "tools/problems/operations/epilogue.hpp"

#include "tools/problems/operations.hpp"

namespace tierdnn::tools {

LineEpilogue::LineEpilogue(Trial& t, const char* name, const Dims& dims, const Dims& bias_dims, Trial::Options options)
    : alpha_(t.line.number("alpha", 1)), beta_(t.line.number("beta", 0)) {
  std::vector<std::string> words = activation_names;
  words.insert(words.end(), {"add", "bias", "mul", "none"});

  std::vector<std::size_t> in_place;
  for (const int choice : t.line.has("then") ? t.line.choices("then", words) : std::vector<int>()) {
    const std::string &word = words[choice], step = "step" + std::to_string(steps_.size());
    if (word == "none") continue;
    if (choice < std::ssize(activation_names)) {
      cudnnActivationDescriptor_t f = activation_descriptor(t, static_cast<cudnnActivationMode_t>(choice), step + '.');
      steps_.push_back({.kind = TIERDNN_POINTWISE_ACTIVATION, .activationDesc = f});
      continue;
    }
    Argument operand{};
    if (t.line.flag(step + ".in_place")) {
      in_place.push_back(steps_.size());
    } else {
      const Dims& usual = word == "bias" ? bias_dims : dims;
      operand = t.input(step, t.line.has(step + ".dims") ? t.line.integers(step + ".dims") : usual);
    }
    const auto kind = word == "mul" ? TIERDNN_POINTWISE_MULTIPLY : TIERDNN_POINTWISE_ADD;
    steps_.push_back({kind, t.line.number(step + ".scale", 1), operand.desc, operand.data});
  }

  options.type = type_in(t.line, "out", t.type);
  options.written = true;
  result = in_place.empty() ? t.output(name, dims, options) : t.input(name, dims, options);
  for (const std::size_t i : in_place) {
    steps_[i].operandDesc = result.desc;
    steps_[i].operand = result.data;
  }
}

}  // namespace tierdnn::tools

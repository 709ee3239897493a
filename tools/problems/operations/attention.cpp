/// @file
/// The problem line for attention.
#include <algorithm>
#include <climits>
#include <cmath>
#include <memory>

#include "tools/problems/operations.hpp"
#include "tools/problems/values.hpp"

namespace tierdnn::tools {
namespace {

/// One number for each sequence, or `spread`: from all of the tokens down to half of them.
Dims sequence_lengths(const Line& line, const std::string& key, int batch, int tokens) {
  if (!line.has(key)) return Dims(batch, tokens);
  if (line.options().at(key) != "spread") return line.integers(key, batch);
  Dims lengths(batch);
  for (int b = 0; b < batch; ++b) lengths[b] = tokens - static_cast<int>(std::int64_t{tokens} * b / batch / 2);
  return lengths;
}

/// Small whole numbers, in memory where the call can read them.
const void* int32_input(Trial& t, const std::string& name, const Dims& values) {
  const Dims dims{static_cast<int>(values.size())};
  const Argument made = t.input(name, dims, {.data = "unset", .layout = "nchw", .type = CUDNN_DATA_INT32});
  t.buffer(name).write(Values(values.begin(), values.end()));
  return made.data;
}

/// With `token_major=1`, a token's heads lie side by side, as a transformer's projections leave them.
Trial::Options head_storage(const Line& line, const Dims& dims) {
  if (!line.flag("token_major")) return {};
  count_of(dims);
  return {.strides = {dims[1] * dims[2] * dims[3], dims[3], dims[1] * dims[3], 1}};
}

/// The line's sizes and options, and the inputs that both passes have.
struct AttentionLine {
  explicit AttentionLine(Trial& t) : q_dims(t.line.integers("q", 4)) {
    const Line& line = t.line;
    count_of(q_dims);
    const int batch = q_dims[0], key_heads = line.integer("key_heads", q_dims[1]);
    const int keys = line.integer("keys", q_dims[2]), value_width = line.integer("value_width", q_dims[3]);
    k_dims = {batch, key_heads, keys, q_dims[3]};
    v_dims = {batch, key_heads, keys, value_width};
    y_dims = {batch, q_dims[1], q_dims[2], value_width};
    q = t.input("q", q_dims, head_storage(line, q_dims));
    k = t.input("k", k_dims, head_storage(line, k_dims));
    v = t.input("v", v_dims, head_storage(line, v_dims));

    if (line.has("scale")) scale = std::make_shared<double>(line.number("scale"));
    options.scale = scale.get();
    options.causal = line.choice<tierdnnCausal_t>("causal", {"none", "top_left", "bottom_right"}, "none");
    options.window = line.integer("window", 0);
    options.allowTf32 = tf32_tolerance(t) > 0;
    query_lengths = sequence_lengths(line, "query_lengths", batch, q_dims[2]);
    key_lengths = sequence_lengths(line, "key_lengths", batch, keys);
    const auto lengths = [&](const char* name, const Dims& values) {
      return static_cast<const std::int32_t*>(line.has(name) ? int32_input(t, name, values) : nullptr);
    };
    options.queryLengths = lengths("query_lengths", query_lengths);
    options.keyLengths = lengths("key_lengths", key_lengths);
    if (line.has("bias")) {
      const std::string data = line.word("bias.data", kinds_of_values(), "normal");
      const Argument bias = t.input("bias", line.integers("bias", 4), {.data = data.c_str()});
      options.biasDesc = bias.desc;
      options.bias = bias.data;
    }
    options.dropout = line.number("dropout", 0);
    if (options.dropout != 0) {
      options.seed = static_cast<const std::uint64_t*>(int32_input(t, "seed", {line.integer("seed", 1), 0}));
      options.offset = static_cast<const std::uint64_t*>(int32_input(t, "offset", {line.integer("offset", 0), 0}));
    }
  }

  /// The scores that a query sees, in all heads. The others cost nothing, or should.
  double visible_scores() const {
    double count = 0;
    for (int b = 0; b < q_dims[0]; ++b) {
      const int queries = std::clamp(query_lengths[b], 0, q_dims[2]), keys = std::clamp(key_lengths[b], 0, k_dims[2]);
      const int lead = options.causal == TIERDNN_CAUSAL_BOTTOM_RIGHT ? keys - queries : 0;
      for (int i = 0; i < queries; ++i) {
        const int end = options.causal == TIERDNN_CAUSAL_NONE ? keys : std::max(i + lead + 1, 0);
        count += std::max(std::min(end, keys) - (options.window > 0 ? std::max(end - options.window, 0) : 0), 0);
      }
    }
    return count * q_dims[1];
  }

  Dims lse_dims() const { return {q_dims[0], q_dims[1], q_dims[2], 1}; }

  std::function<void()> forward(Trial& t, Argument y, Argument lse) const {
    std::size_t bytes = 0;
    CALL(t.library, tierdnnGetAttentionForwardWorkspaceSize, t.handle, &options, q.desc, k.desc, v.desc, y.desc,
         lse.desc, &bytes);
    return [*this, &t, y, lse, workspace = t.scratch(bytes)] {
      CALL(t.library, tierdnnAttentionForward, t.handle, &options, q.desc, q.data, k.desc, k.data, v.desc, v.data,
           workspace.data, workspace.bytes, y.desc, y.data, lse.desc, lse.data);
    };
  }

  Dims q_dims, k_dims, v_dims, y_dims, query_lengths, key_lengths;
  Argument q{}, k{}, v{};
  std::shared_ptr<double> scale;  ///< The options point to it, in every copy.
  tierdnnAttention_t options{};
};

/// Tensor cores round the scores' factors or the probabilities, `times` over, on top of the result's own rounding.
double attention_tolerance(const Trial& t, const AttentionLine& a, int times) {
  const double step = element_type(t.type).bytes == 2 ? element_type(t.type).tolerance : tf32_tolerance(t) / 2;
  if (a.options.causal == TIERDNN_CAUSAL_NONE) return times * step;
  // A row that averages n values shrinks as 1 / sqrt(n). Errors are measured against a typical row, but the first
  // rows and their errors are this much larger. The steps above have room for a factor of 4.
  const double n = std::min({a.q_dims[2], a.k_dims[2], a.options.window > 0 ? a.options.window : INT_MAX});
  return times * step * std::max(std::sqrt(n / (1 + std::log(n))) / 4, 1.0);
}

Work attention_forward_line(Trial& t, const AttentionLine& a) {
  const Argument y = t.output("y", a.y_dims, head_storage(t.line, a.y_dims));
  const bool saves_lse = t.line.word("lse", {"0", "1"}, "1") == "1";
  const Argument lse = saves_lse ? t.output("lse", a.lse_dims(), {.type = t.wide_type}) : Argument{};
  const auto plan = [=, &t]() -> Work::Ways { return {a.forward(t, y, lse)}; };
  const double flops = 2 * a.visible_scores() * (a.q_dims[3] + a.v_dims[3]);
  return {"attention_forward", plan(), flops, attention_tolerance(t, a, 2), plan};
}

Work attention_backward_line(Trial& t, AttentionLine a) {
  Trial::Options result = head_storage(t.line, a.y_dims), gradient = result;
  result.data = "unset";
  gradient.data = "normal";
  const Argument y = t.input("y", a.y_dims, result);
  const Argument lse = t.input("lse", a.lse_dims(), {.data = "unset", .type = t.wide_type});
  t.prepare([&] { a.forward(t, y, lse)(); });

  const Argument dy = t.input("dy", a.y_dims, gradient);
  const Argument dq = t.output("dq", a.q_dims, head_storage(t.line, a.q_dims));
  const Argument dk = t.output("dk", a.k_dims, head_storage(t.line, a.k_dims));
  const Argument dv = t.output("dv", a.v_dims, head_storage(t.line, a.v_dims));
  Argument dbias{};
  if (t.line.flag("dbias")) {
    dbias = t.output("dbias", t.line.integers("bias", 4), {.type = type_in(t.line, "bias.type", t.type)});
  }
  a.options.deterministic = t.line.flag("deterministic");

  const auto plan = [=, &t]() -> Work::Ways {
    std::size_t bytes = 0;
    CALL(t.library, tierdnnGetAttentionBackwardWorkspaceSize, t.handle, &a.options, a.q.desc, a.k.desc, a.v.desc,
         y.desc, lse.desc, dy.desc, dq.desc, dk.desc, dv.desc, dbias.desc, &bytes);
    return {[=, &t, workspace = t.scratch(bytes)] {
      CALL(t.library, tierdnnAttentionBackward, t.handle, &a.options, a.q.desc, a.q.data, a.k.desc, a.k.data, a.v.desc,
           a.v.data, y.desc, y.data, lse.desc, lse.data, dy.desc, dy.data, workspace.data, workspace.bytes, dq.desc,
           dq.data, dk.desc, dk.data, dv.desc, dv.data, dbias.desc, dbias.data);
    }};
  };
  // The scores again, dq and dk; then dv and the probabilities' gradients.
  const double flops = 2 * a.visible_scores() * (3.0 * a.q_dims[3] + 2.0 * a.v_dims[3]);
  return {"attention_backward", plan(), flops, attention_tolerance(t, a, 4), plan};
}

Work attention_line(Trial& t) {
  const AttentionLine a(t);
  return t.line.flag("backward") ? attention_backward_line(t, a) : attention_forward_line(t, a);
}

}  // namespace

Lines attention_lines() { return {{"attention", attention_line}}; }

}  // namespace tierdnn::tools

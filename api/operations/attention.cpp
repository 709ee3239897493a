/// @file
/// Attention's validation, arguments and description.
#include "api/contract/problems/attention.hpp"

#include <climits>
#include <cmath>

#include "api/operations/common/math_type.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {
namespace {

/// Kernels add and subtract positions as ints.
constexpr int most_tokens = 1 << 30;

void require_attention_shape(const Tensor& tensor, const Shape& wanted, const char* axes) {
  require(tensor.shape == wanted, "{}Desc is {}, but must be {}: {}", tensor.name, tensor.shape, wanted, axes);
}

void validate_attention_inputs(const Attention& p) {
  require_floats(p.q);
  for (const Tensor* tensor : {&p.q, &p.k, &p.v}) {
    require(tensor->shape.rank == 4, "{}Desc is {}, but must have four axes: batch, heads, tokens and width",
            tensor->name, tensor->shape);
    require_same_type(p.q, *tensor);
    require_support(std::max(tensor->shape[2], tensor->shape[3]) <= most_tokens,
                    "{}Desc is {}, but tokens and width go up to 2^30", tensor->name, tensor->shape);
  }
  const int key_heads = p.k.shape[1];
  require_attention_shape(p.k, {p.B(), key_heads, p.keys(), p.width()}, "q's batch and width");
  require_attention_shape(p.v, {p.B(), key_heads, p.keys(), p.value_width()}, "k's batch, heads and keys");
  require(p.H() % key_heads == 0, "qDesc has {} heads, which is not a multiple of kDesc's {}", p.H(), key_heads);
  require_support(std::int64_t{p.B()} * p.H() <= INT_MAX, "qDesc is {}, which is 2^31 heads or more", p.q.shape);
  if (!is_given(p.bias)) return;

  const Shape scores{p.B(), p.H(), p.queries(), p.keys()};
  require(std::ranges::equal(p.bias.shape, scores, [](int size, int full) { return size == full || size == 1; }),
          "biasDesc is {}, but each size must be 1 or that of the scores, {}", p.bias.shape, scores);
  require(p.bias.type == p.q.type || p.bias.type == CUDNN_DATA_FLOAT, "biasDesc is {}, but must be float or q's {}",
          type_name(p.bias.type), type_name(p.q.type));
}

void validate_attention_options(const Attention& p) {
  require(std::isfinite(p.q.type == CUDNN_DATA_DOUBLE ? p.scale : static_cast<float>(p.scale)),
          "scale is {}, but must be finite", p.scale);
  require(p.window >= 0, "window is {}, but must not be negative", p.window);
  require(p.window == 0 || p.causal != Causal::none, "window is {}, but only a causal mask has a window", p.window);
  require(p.dropout >= 0 && p.dropout < 1, "dropout is {}, but must be at least 0 and below 1", p.dropout);
  for (const Tensor* lengths : {&p.query_lengths, &p.key_lengths}) {
    const bool fits = lengths->type == CUDNN_DATA_INT32 && lengths->elements() == p.B() &&
                      lengths->span_bytes() == std::int64_t{4} * p.B();
    require(!is_given(*lengths) || fits, "{} must be {} packed int32, one for each sequence", lengths->name, p.B());
  }
  if (p.dropout == 0) return;
  for (const Tensor* word : {&p.seed, &p.offset}) {
    require(is_given(*word) && word->span_bytes() == 8, "dropout needs a seed and an offset of 8 bytes each");
    require(reinterpret_cast<std::uintptr_t>(word->data) % 8 == 0, "{} is not aligned to its 8 bytes", word->name);
  }
}

/// What both passes have.
void validate_attention(const Attention& p, const Tensor& y, const Tensor& lse) {
  validate_attention_inputs(p);
  validate_attention_options(p);
  require_same_type(p.q, y);
  require_attention_shape(y, {p.B(), p.H(), p.queries(), p.value_width()}, "q's first three sizes, then v's width");
  if (!is_given(lse)) return;
  require_attention_shape(lse, {p.B(), p.H(), p.queries(), 1}, "one element for each query");
  require(lse.type == wide_type(p.q.type), "lseDesc is {}, but must be {}", type_name(lse.type),
          type_name(wide_type(p.q.type)));
}

/// q, k and v, then a pass's own tensors, then the options'. Those that are left out are no operands.
Arguments attention_arguments(Attention& p, std::initializer_list<Operand> own) {
  Arguments all;
  all.operands.reserve(8 + own.size());
  const auto add = [&](std::initializer_list<Operand> operands) {
    std::ranges::copy_if(operands, std::back_inserter(all.operands), [](Operand o) { return is_given(*o.tensor); });
  };
  add({reads(p.q), reads(p.k), reads(p.v)});
  add(own);
  add({reads(p.bias), reads(p.query_lengths).plain(), reads(p.key_lengths).plain(), reads(p.seed).plain(),
       reads(p.offset).plain()});
  return all;
}

ProblemLine& describe_attention(ProblemLine& line, const Attention& p) {
  line.start("attention").add("q", p.q.shape).add("keys", Shape{p.keys()});
  if (p.group() > 1) line.add("key_heads", Shape{p.k.shape[1]});
  if (p.value_width() != p.width()) line.add("value_width", Shape{p.value_width()});
  if (p.scale != 1 / std::sqrt(p.width())) line.add("scale", p.scale);
  if (p.causal != Causal::none) line.add("causal", p.causal == Causal::top_left ? "top_left" : "bottom_right");
  if (p.window > 0) line.add("window", Shape{p.window});
  // The lengths themselves may be on a GPU.
  if (is_given(p.query_lengths)) line.add("query_lengths", "spread");
  if (is_given(p.key_lengths)) line.add("key_lengths", "spread");
  if (is_given(p.bias)) line.add("bias", p.bias.shape);
  if (p.dropout > 0) line.add("dropout", p.dropout);
  return p.q.type == CUDNN_DATA_FLOAT ? line.add("math", math_name(p.math)) : line;
}

/// Tensor cores take the probabilities in the tensors' type.
Numerics attention_numerics(const Attention& p, double terms) {
  return {terms + p.width(), p.math, size_of(p.q.type) == 2};
}

}  // namespace

void validate(const AttentionForward& p) {
  validate_attention(p, p.y, p.lse);
  require_apart(p.y, {p.q, p.k, p.v, p.bias, p.lse});
  require_apart(p.lse, {p.q, p.k, p.v, p.bias});
}

Arguments arguments(AttentionForward& p) { return attention_arguments(p, {writes(p.y), writes(p.lse)}); }

void describe(ProblemLine& line, const AttentionForward& p) {
  describe_attention(line, p);
  if (!is_given(p.lse)) line.add("lse", "0");
}

Numerics numerics(const AttentionForward& p) {
  Numerics all = attention_numerics(p, p.keys());
  all.logarithms = &p.lse;
  return all;
}

void validate(const AttentionBackward& p) {
  validate_attention(p, p.y, p.lse);
  require(is_given(p.lse), "the backward pass needs lse");
  require_alike(p.y, {p.dy});
  require_alike(p.q, {p.dq});
  require_alike(p.k, {p.dk});
  require_alike(p.v, {p.dv});
  if (is_given(p.dbias)) {
    require(is_given(p.bias), "dbias is asked for, but there is no bias");
    require_alike(p.bias, {p.dbias});
  }
  const std::array gradients{&p.dq, &p.dk, &p.dv, &p.dbias};
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    require_apart(*gradients[i], {p.q, p.k, p.v, p.bias, p.y, p.lse, p.dy});
    for (std::size_t j = 0; j < i; ++j) require_apart(*gradients[i], {*gradients[j]});
  }
}

Arguments arguments(AttentionBackward& p) {
  return attention_arguments(
      p, {reads(p.y), reads(p.lse), reads(p.dy), writes(p.dq), writes(p.dk), writes(p.dv), writes(p.dbias)});
}

void describe(ProblemLine& line, const AttentionBackward& p) {
  describe_attention(line, p).flag("backward", true).flag("dbias", is_given(p.dbias));
  line.flag("deterministic", p.deterministic);
}

Numerics numerics(const AttentionBackward& p) {
  return attention_numerics(p, std::max<double>(p.keys(), 1.0 * p.group() * p.queries()));
}

Operations attention_operations() { return define_operations<AttentionForward, AttentionBackward>(); }

}  // namespace tierdnn

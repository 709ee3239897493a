#include "api/operations/recurrent.hpp"

#include <fmt/ranges.h>

#include "api/operations/common/math_type.hpp"

namespace tierdnn {
namespace {

/// Only those that have data.
void require_states(const RecurrentProblem& p, std::initializer_list<const Tensor*> states, int size) {
  const Shape expected{p.net.pseudo_layers(), p.batch.N, size};
  for (const Tensor* state : states) {
    if (state->data == nullptr) continue;
    require(state->shape == expected, "{}Desc is {}, but must be {}: pseudo-layers, sequences and the state's size",
            state->name, state->shape, expected);
    require(state->type == p.net.type, "{}Desc is {}, but xDesc is {}", state->name, type_name(state->type),
            type_name(p.net.type));
  }
}

void require_dropout_states(const Dropout& dropout) {
  require(dropout.rate == 0 || dropout.states.data != nullptr, "dropoutDesc has a rate of {}, but no states",
          dropout.rate);
}

std::vector<const int**> tables_of(Sequences& batch) { return {&batch.lengths, &batch.first_rows}; }

/// A problem line says `in_place` once, for h and c together.
Operand writes_c(Tensor& output, const Tensor& input) {
  const Operand operand = writes(output).if_given();
  return output.data == input.data ? operand.plain() : operand;
}

void describe_network(ProblemLine& line, const RecurrentProblem& p) {
  const auto& [steps, N, layout, lengths, first_rows] = p.batch;
  const Recurrent& net = p.net;
  line.start("rnn").add("cell", std::array{"relu", "tanh", "lstm", "gru"}[net.cell]);
  line.add("steps", fmt::to_string(steps));
  lengths ? line.add("lengths", fmt::to_string(fmt::join(lengths, lengths + N, ","))) : line.add("batch", Shape{N});
  line.add("order", layout).add("inputs", Shape{net.I}).add("hidden", Shape{net.H});
  if (net.projects()) line.add("projection", net.P);
  if (net.layers > 1) line.add("layers", net.layers);
  if (net.directions > 1) line.add("directions", net.directions);
  if (net.bias != CUDNN_RNN_DOUBLE_BIAS) line.add("bias", net.bias);
  if (net.clip != Clip{}) {
    line.add("clip", net.clip.high).add("clip_low", net.clip.low).flag("propagate", net.clip.propagate_nan);
  }
  if (p.dropout.rate > 0) line.add("dropout", p.dropout.rate);
  line.flag("skip", net.skip_input).add("math", math_name(net.math));
}

void describe_ends(ProblemLine& line, const Recurrent& net, std::initializer_list<Tensor> h,
                   std::initializer_list<Tensor> c, double fill) {
  const auto name_the_absent = [&](std::initializer_list<Tensor> states) {
    for (const Tensor& state : states) {
      if (state.data == nullptr) line.add(state.name, "0");
    }
  };
  name_the_absent(h);
  if (net.cell == CUDNN_LSTM) name_the_absent(c);
  if (fill != 0) line.add("fill", fill);
}

}  // namespace

RecurrentProblem recurrent_of(Recurrent net, const Sequences& batch, bool training) {
  net.math = math_for(net.type, net.math);
  const double elements = (batch.steps + 1.0) * batch.N * net.pseudo_layers() * (net.I + 16.0 * net.H);
  require_support(elements < 0x1p35, "the network and the batch are too large: they record up to {:.0f} values",
                  elements);
  return {net, batch, training};
}

Numerics numerics(const RecurrentProblem& p) {
  const int terms_per_step = std::max(p.batch.N, p.net.layers * (p.net.I + p.net.gates() * p.net.H));
  return {1.0 * p.batch.steps * terms_per_step, p.net.math, true, &p.reserve};
}

void validate(const RecurrentForward& p) {
  require_dropout_states(p.dropout);
  require_states(p, {&p.hx, &p.hy}, p.net.P);
  require_states(p, {&p.cx, &p.cy}, p.net.H);
}

Arguments arguments(RecurrentForward& p) {
  std::vector operands{reads(p.x),  reads(p.hx).if_given(),  reads(p.cx).if_given(), reads(p.w),
                       writes(p.y), writes(p.hy).if_given(), writes_c(p.cy, p.cx)};
  if (p.training) operands.push_back(writes(p.reserve).plain());
  if (p.dropout.rate > 0) operands.push_back(writes(p.dropout.states).plain());
  return {std::move(operands), {&p.fill}, tables_of(p.batch)};
}

void describe(ProblemLine& line, const RecurrentForward& p) {
  describe_network(line, p);
  if (!p.training) line.add("train", "0");
  describe_ends(line, p.net, {p.hx, p.hy}, {p.cx, p.cy}, p.fill);
}

void validate(const RecurrentBackwardData& p) {
  require_dropout_states(p.dropout);
  require_states(p, {&p.dhy, &p.dhx}, p.net.P);
  require_states(p, {&p.dcy, &p.dcx}, p.net.H);
}

Arguments arguments(RecurrentBackwardData& p) {
  return {{reads(p.dy), reads(p.dhy).if_given(), reads(p.dcy).if_given(), reads(p.w), writes(p.dx),
           writes(p.dhx).if_given(), writes_c(p.dcx, p.dcy), writes(p.reserve).plain()},
          {&p.fill},
          tables_of(p.batch)};
}

void describe(ProblemLine& line, const RecurrentBackwardData& p) {
  describe_network(line, p);
  describe_ends(line.add("pass", "backward_data"), p.net, {p.dhy, p.dhx}, {p.dcy, p.dcx}, p.fill);
}

void validate(const RecurrentBackwardWeights& p) { require_dropout_states(p.dropout); }

Arguments arguments(RecurrentBackwardWeights& p) {
  return {{writes(p.w), reads(p.reserve).plain()}, scalars_of(p.blend), tables_of(p.batch)};
}

void describe(ProblemLine& line, const RecurrentBackwardWeights& p) {
  describe_network(line, p);
  line.add("pass", "backward_weights").add(p.blend);
}

Operations recurrent_operations() {
  return define_operations<RecurrentForward, RecurrentBackwardData, RecurrentBackwardWeights>();
}

}  // namespace tierdnn

/// @file
/// Layer normalisation's validation, arguments and description.
#include "api/contract/problems/layer_norm.hpp"

#include "api/operations/common/operation.hpp"

namespace tierdnn {
namespace {

bool is_left_out(const Tensor& tensor) { return tensor.shape.rank == 0; }

/// Axes of size 1 may stand before a row's own.
void require_like_a_row(const LayerNorm& p, const Tensor& parameter) {
  if (is_left_out(parameter)) return;
  Tensor row;
  for (int axis = p.first_axis(); axis < p.x.shape.rank; ++axis) row.shape.dims[row.shape.rank++] = p.x.shape[axis];
  require(with_leading_axes(parameter, max_rank).shape == with_leading_axes(row, max_rank).shape,
          "{}Desc is {}, but a row of xDesc is {}", parameter.name, parameter.shape, row.shape);
  require(parameter.type == p.x.type || parameter.type == wide_type(p.x.type),
          "{}Desc is {}, but must have the type of xDesc, {}, or be float beside a 16-bit type", parameter.name,
          type_name(parameter.type), type_name(p.x.type));
}

void validate_rows(const LayerNorm& p, std::initializer_list<Tensor> parameters) {
  require_floats(p.x);
  require(p.axes >= 1 && p.axes <= p.x.shape.rank, "axes is {}, but must be 1 to {}, the rank of xDesc", p.axes,
          p.x.shape.rank);
  for (const Tensor& parameter : parameters) require_like_a_row(p, parameter);
  require(p.centred || is_left_out(p.mean), "mean is given, but RMS normalisation has none");
  for (const Tensor& statistic : {p.mean, p.inverse_std}) {
    require(is_left_out(statistic) || (statistic.type == wide_type(p.x.type) && statistic.elements() == p.rows() &&
                                       is_packed(statistic, CUDNN_TENSOR_NCHW)),
            "{} must be one packed {} for each row", statistic.name, type_name(wide_type(p.x.type)));
  }
}

/// An optional tensor that has a shape must also have data.
Operand if_shaped(const Operand& operand) { return is_left_out(*operand.tensor) ? operand.if_given() : operand; }

void describe_rows(ProblemLine& line, const LayerNorm& p) {
  line.start("layer_norm").add("x", p.x.shape).flag("rms", !p.centred);
  if (p.axes != 1) line.add("axes", p.axes);
  if (is_left_out(p.weight)) line.add("weight", "0");
}

}  // namespace

void validate(const LayerNormForward& p) {
  validate_rows(p, {p.weight, p.bias});
  require_alike(p.x, {p.y});
  require(p.epsilon >= 0, "epsilon is {}, but must be 0 or more", p.epsilon);
}

Arguments arguments(LayerNormForward& p) {
  return {{reads(p.x), writes(p.y), if_shaped(reads(p.weight)), if_shaped(reads(p.bias)),
           if_shaped(writes(p.mean).plain()), if_shaped(writes(p.inverse_std).plain())}};
}

void describe(ProblemLine& line, const LayerNormForward& p) {
  describe_rows(line, p);
  if (is_left_out(p.bias) == p.centred) line.add("bias", p.centred ? "0" : "1");
  line.add("epsilon", p.epsilon).flag("saved", !is_left_out(p.inverse_std));
}

Numerics numerics(const LayerNormForward& p) { return {static_cast<double>(p.width())}; }

void validate(const LayerNormBackward& p) {
  validate_rows(p, {p.weight, p.dweight, p.dbias});
  require_alike(p.x, {p.dy, p.dx});
  require_apart(p.dx, {p.x});
  require(!is_left_out(p.inverse_std), "inverseStd is null, but the backward pass needs the forward pass's");
  require(!p.centred || !is_left_out(p.mean), "mean is null, but the backward pass needs the forward pass's");
}

Arguments arguments(LayerNormBackward& p) {
  return {{reads(p.x), reads(p.dy), writes(p.dx), if_shaped(reads(p.weight)), if_shaped(reads(p.mean).plain()),
           reads(p.inverse_std).plain(), if_shaped(writes(p.dweight)), if_shaped(writes(p.dbias))}};
}

void describe(ProblemLine& line, const LayerNormBackward& p) {
  describe_rows(line, p);
  line.flag("backward", true);
  if (is_left_out(p.dweight) != is_left_out(p.weight)) line.add("dweight", is_left_out(p.dweight) ? "0" : "1");
  if (is_left_out(p.dbias) == p.centred) line.add("bias", p.centred ? "0" : "1");
}

Numerics numerics(const LayerNormBackward& p) { return {static_cast<double>(std::max(p.width(), p.rows()))}; }

Operations layer_norm_operations() { return define_operations<LayerNormForward, LayerNormBackward>(); }

}  // namespace tierdnn

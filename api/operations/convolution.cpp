#include "api/operations/convolution.hpp"

#include <climits>

#include "api/operations/activation.hpp"
#include "api/operations/common/epilogue.hpp"
#include "api/operations/common/math_type.hpp"

namespace tierdnn {
namespace {

/// Such as "1x1", or "0x0 before and 1x1 after".
std::string padding_text(const Shape& pad, const Shape& pad_end) {
  return pad == pad_end ? to_string(pad) : to_string(pad) + " before and " + to_string(pad_end) + " after";
}

/// In each of these, a gradient takes the place of the tensor that it belongs to.
void require_output_shape(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& y) {
  const Shape expected = convolved_shape(conv, x.shape.rank);
  if (y.shape == expected) return;
  const auto axes = [&](Point point) { return last_axes(point, x.shape.rank - 2); };
  refuse(CUDNN_STATUS_BAD_PARAM, "{}Desc is {}, but {} filters with pad {}, stride {} and dilation {} over {} give {}",
         y.name, y.shape, w.shape, padding_text(axes(conv.pad), axes(conv.pad_end)), axes(conv.stride),
         axes(conv.dilation), x.shape, expected);
}

void validate_pass(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& y) {
  require_floats(x);
  require_output_shape(conv, x, w, y);
  require_same_type(x, w);
  require_same_type(x, y);
}

ProblemLine& describe_pass(ProblemLine& line, const char* operation, const Convolution& conv, const Tensor& x) {
  const int rank = x.shape.rank - 2;
  constexpr Point ones{1, 1, 1};
  line.start(operation).add("x", x.shape).add("k", Shape{conv.K}).add("r", conv.R, rank);
  if (conv.pad != Point{}) line.add("pad", conv.pad, rank);
  if (conv.pad_end != conv.pad) line.add("pad_end", conv.pad_end, rank);
  if (conv.stride != ones) line.add("stride", conv.stride, rank);
  if (conv.dilation != ones) line.add("dilation", conv.dilation, rank);
  if (conv.groups != 1) line.add("groups", Shape{conv.groups});
  return line.flag("flip", conv.flip).add("math", math_name(conv.math));
}

Numerics summing_over(const Convolution& conv, int count, Point size) {
  return {static_cast<double>(count) * static_cast<double>(volume(size)), conv.math};
}

/// cuDNN's own fused call has three steps: add z, add the bias, activate. Its problem line names them so.
bool is_classic(const Epilogue& epilogue) { return std::string_view(epilogue.steps[0].operand.name) == "z"; }

}  // namespace

Convolution convolution_of(const ConvolutionOptions& options, const Tensor& x, const Tensor& w) {
  const auto& [pad, pad_end, stride, dilation, groups, flip, math] = options;
  require(x.shape.rank == pad.rank + 2 && w.shape.rank == pad.rank + 2,
          "{}Desc is {} and {}Desc is {}, but convDesc is for tensors of rank {}", x.name, x.shape, w.name, w.shape,
          pad.rank + 2);
  require(x.shape[1] % groups == 0 && w.shape[0] % groups == 0,
          "{} groups do not divide {} input and {} output channels", groups, x.shape[1], w.shape[0]);
  require(w.shape[1] == x.shape[1] / groups, "{}Desc is {}, but {}Desc, {}, has {} channels for each group", w.name,
          w.shape, x.name, x.shape, x.shape[1] / groups);

  Shape outputs = pad;
  for (int axis = 0; axis < pad.rank; ++axis) {
    const std::int64_t padded = std::int64_t{pad[axis]} + x.shape[axis + 2] + pad_end[axis];
    const std::int64_t reach = std::int64_t{dilation[axis]} * (w.shape[axis + 2] - 1) + 1;
    if (reach > padded) {
      refuse(CUDNN_STATUS_BAD_PARAM, "{}Desc is {}, which with dilation {} is larger than {}Desc, {}, with pad {}",
             w.name, w.shape, dilation, x.name, x.shape, padding_text(pad, pad_end));
    }
    if (padded > INT_MAX) {
      refuse(CUDNN_STATUS_NOT_SUPPORTED, "{}Desc is {}, which with pad {} reaches past 2^31", x.name, x.shape,
             padding_text(pad, pad_end));
    }
    outputs.dims[axis] = static_cast<int>((padded - reach) / stride[axis] + 1);
  }
  return {.N = x.shape[0],
          .C = x.shape[1],
          .K = w.shape[0],
          .groups = groups,
          .Cg = w.shape[1],
          .Kg = w.shape[0] / groups,
          .H = to_point(x.shape, 2, 1),
          .R = to_point(w.shape, 2, 1),
          .P = to_point(outputs, 0, 1),
          .pad = to_point(pad, 0, 0),
          .pad_end = to_point(pad_end, 0, 0),
          .stride = to_point(stride, 0, 1),
          .dilation = to_point(dilation, 0, 1),
          .flip = flip,
          .math = math_for(x.type, math)};
}

Shape convolved_shape(const Convolution& conv, int rank) {
  Shape y{conv.N, conv.K};
  for (const int size : last_axes(conv.P, rank - 2)) y.dims[y.rank++] = size;
  return y;
}

void validate(const ConvolutionForward& p) { validate_pass(p.conv, p.x, p.w, p.y); }
Arguments arguments(ConvolutionForward& p) { return {{reads(p.x), reads(p.w), writes(p.y)}, scalars_of(p.blend)}; }
void describe(ProblemLine& line, const ConvolutionForward& p) {
  describe_pass(line, "conv_forward", p.conv, p.x).add(p.blend);
}
Numerics numerics(const ConvolutionForward& p) { return summing_over(p.conv, p.conv.Cg, p.conv.R); }

void validate(const ConvolutionBackwardData& p) { validate_pass(p.conv, p.dx, p.w, p.dy); }
Arguments arguments(ConvolutionBackwardData& p) {
  return {{writes(p.dx), reads(p.w), reads(p.dy)}, scalars_of(p.blend)};
}
void describe(ProblemLine& line, const ConvolutionBackwardData& p) {
  describe_pass(line, "conv_backward_data", p.conv, p.dx).add(p.blend);
}
Numerics numerics(const ConvolutionBackwardData& p) { return summing_over(p.conv, p.conv.Kg, p.conv.R); }

void validate(const ConvolutionBackwardFilter& p) { validate_pass(p.conv, p.x, p.dw, p.dy); }
Arguments arguments(ConvolutionBackwardFilter& p) {
  return {{reads(p.x), writes(p.dw), reads(p.dy)}, scalars_of(p.blend)};
}
void describe(ProblemLine& line, const ConvolutionBackwardFilter& p) {
  describe_pass(line, "conv_backward_filter", p.conv, p.x).add(p.blend);
}
Numerics numerics(const ConvolutionBackwardFilter& p) { return summing_over(p.conv, p.conv.N, p.conv.P); }

void validate(const FusedConvolution& p) {
  require_floats(p.x);
  require_output_shape(p.conv, p.x, p.w, p.y);
  require_same_type(p.x, p.w);
  validate_epilogue(p.epilogue, p.x, p.y);
}

Arguments arguments(FusedConvolution& p) {
  if (!is_classic(p.epilogue)) return epilogue_arguments(p.epilogue, p.y, {reads(p.x), reads(p.w), writes(p.y)});
  Pointwise &residual = p.epilogue.steps[0], &bias = p.epilogue.steps[1];
  const Operand z = residual.reads_operand() ? reads(residual.operand) : reads(residual.operand).if_given();
  return {{reads(p.x), reads(p.w), z, reads(bias.operand), writes(p.y)}, {&p.epilogue.alpha, &residual.scale}};
}

void describe(ProblemLine& line, const FusedConvolution& p) {
  describe_pass(line, "conv_fused", p.conv, p.x);
  if (!is_classic(p.epilogue)) return describe_epilogue(line, p.epilogue, p.y);
  line.add(Blend{p.epilogue.alpha}).add("residual", p.epilogue.steps[0].scale);
  describe_activation(line, p.epilogue.steps[2].f);
}

Numerics numerics(const FusedConvolution& p) { return summing_over(p.conv, p.conv.Cg, p.conv.R); }

void validate(const IntegerConvolution& p) {
  require_output_shape(p.conv, p.x, p.w, p.y);
  const bool suitable_y = p.y.type == CUDNN_DATA_INT8 || p.y.type == CUDNN_DATA_FLOAT;
  require_support(size_of(p.x.type) == 1 && p.w.type == CUDNN_DATA_INT8 && suitable_y,
                  "x, w and y are {}, {} and {}, but with integers they must be int8 or uint8, int8, and int8 or float",
                  type_name(p.x.type), type_name(p.w.type), type_name(p.y.type));
  require_support(p.w.shape.elements(1) <= INT_MAX / (255 * 128),
                  "wDesc is {}, and so many taps could overflow an int32 sum", p.w.shape);
}

Arguments arguments(IntegerConvolution& p) { return {{reads(p.x), reads(p.w), writes(p.y)}, scalars_of(p.blend)}; }
void describe(ProblemLine& line, const IntegerConvolution& p) {
  describe_pass(line, "conv_forward", p.conv, p.x).add(p.blend);
}

void validate(const ConvolutionBackwardBias& p) {
  require_floats(p.dy);
  require_per_channel(p.db, p.dy);
  require_same_type(p.dy, p.db);
}

Arguments arguments(ConvolutionBackwardBias& p) { return {{reads(p.dy), writes(p.db)}, scalars_of(p.blend)}; }
void describe(ProblemLine& line, const ConvolutionBackwardBias& p) {
  line.start("conv_backward_bias").add("x", p.dy.shape).add(p.blend);
}
Numerics numerics(const ConvolutionBackwardBias& p) { return summing(p.dy, p.db); }

void validate(const Im2Col& p) {
  require_floats(p.x);
  require_support(p.conv.pad_end == p.conv.pad, "convDesc has an end padding of its own, which im2col does not take");
}

Arguments arguments(Im2Col& p) { return {{reads(p.x), writes(p.columns).plain()}}; }
void describe(ProblemLine& line, const Im2Col& p) { describe_pass(line, "im2col", p.conv, p.x); }

Operations convolution_operations() {
  return define_operations<ConvolutionForward, ConvolutionBackwardData, ConvolutionBackwardFilter, FusedConvolution,
                           IntegerConvolution, ConvolutionBackwardBias, Im2Col>();
}

}  // namespace tierdnn

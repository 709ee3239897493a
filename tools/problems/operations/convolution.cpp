/// @file
/// Problem lines for convolution.
#include "tools/problems/operations.hpp"
#include "tools/problems/operations/epilogue.hpp"

namespace tierdnn::tools {
namespace {

/// The descriptors and sizes that all passes share. `x_name` and `w_name` say which of the two are gradients.
struct Geometry {
  Geometry(Trial& t, const char* x_name, const char* w_name) : x(t.line.integers("x")), y(x) {
    const Line& line = t.line;
    const std::size_t rank = spatial_rank(x);
    const Dims pad = line.integers("pad", rank, 0), stride = line.integers("stride", rank, 1),
               dilation = line.integers("dilation", rank, 1);
    const int groups = line.integer("groups", 1);
    const ElementType& element = element_type(t.type);
    tolerance = tf32_tolerance(t);

    conv = NEW_DESCRIPTOR(t, Convolution);
    CALL(t.library, cudnnSetConvolutionNdDescriptor, conv, static_cast<int>(rank), pad.data(), stride.data(),
         dilation.data(), line.flag("flip") ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION,
         element.bytes == 1 ? CUDNN_DATA_INT32 : t.wide_type);
    CALL(t.library, cudnnSetConvolutionGroupCount, conv, groups);
    CALL(t.library, cudnnSetConvolutionMathType, conv, math_type(t));
    if (line.has("pad_end")) {
      CALL(t.library, tierdnnSetConvolutionEndPadding, conv, static_cast<int>(rank),
           line.integers("pad_end", rank).data());
    }

    w = line.integers("r", rank);
    w.insert(w.begin(), {line.integer("k"), std::max(x[1] / groups, 1)});
    const bool nhwc =
        line.word(std::string(w_name) + ".layout", {"nchw", "nhwc"}, t.layout == "nhwc" ? "nhwc" : "nchw") == "nhwc";
    w_options.layout = nhwc ? "nhwc" : "nchw";
    const auto format = nhwc ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    filter = NEW_DESCRIPTOR(t, Filter);
    CALL(t.library, cudnnSetFilterNdDescriptor, filter, t.arrange(w_name, w, w_options).type,
         element.lanes > 1 ? CUDNN_TENSOR_NCHW_VECT_C : format, static_cast<int>(w.size()), w.data());
    CALL(t.library, cudnnGetConvolutionNdForwardOutputDim, conv, t.describe(t.arrange(x_name, x, {})), filter,
         static_cast<int>(y.size()), y.data());
  }

  Work work(const char* operation, const std::function<Work::Ways()>& plan) const {
    const double flops = 2.0 * static_cast<double>(count_of(y)) * static_cast<double>(count_of(w)) / w[0];
    return {
        .operation = operation, .ways = plan(), .flops = flops, .tolerance = tolerance, .plan = plan, .has_find = true};
  }

  Dims x, w, y;
  cudnnConvolutionDescriptor_t conv;
  cudnnFilterDescriptor_t filter;
  Trial::Options w_options;
  double tolerance;
};

/// Binds `call(algorithm, workspace)` to the line's `algo=`, or else to the first that TierDNN recommends, by
/// its rule or with `find=1` by the clock. NVIDIA's Find often misranks, so its best three are all kept.
template <class Perf, class Call, class... Descriptors>
Work::Ways ways_to(Trial& t, const std::string& pass, const Call& call, Descriptors... descriptors) {
  using Algorithm = decltype(Perf::algo);
  std::vector<Algorithm> algorithms;
  const bool ours = t.library.is_tierdnn(), finds = t.line.flag("find") || !ours;
  if (t.line.has("algo")) {
    algorithms.push_back(static_cast<Algorithm>(t.line.integer("algo")));
  } else {
    const std::string list =
        finds ? "cudnnFindConvolution" + pass + "Algorithm" : "cudnnGetConvolution" + pass + "Algorithm_v7";
    std::vector<Perf> found(ours ? 1 : 3);
    int count = 0;
    t.library.check(t.library.find<cudnnStatus_t(cudnnHandle_t, Descriptors..., int, int*, Perf*)>(list.c_str())(
        t.handle, descriptors..., static_cast<int>(found.size()), &count, found.data()));
    for (int i = 0; i < count; ++i) {
      if (i == 0 || found[i].status == CUDNN_STATUS_SUCCESS) algorithms.push_back(found[i].algo);
    }
  }
  if (algorithms.empty()) throw Error(CUDNN_STATUS_NOT_SUPPORTED, "it has no algorithm for this");

  Work::Ways ways;
  for (const Algorithm algorithm : algorithms) {
    const std::string query = "cudnnGetConvolution" + pass + "WorkspaceSize";
    std::size_t bytes = 0;
    t.library.check(t.library.find<cudnnStatus_t(cudnnHandle_t, Descriptors..., Algorithm, std::size_t*)>(
        query.c_str())(t.handle, descriptors..., algorithm, &bytes));
    ways.push_back([call, algorithm, workspace = t.scratch(bytes)] { call(algorithm, workspace); });
  }
  return ways;
}

Work conv_forward(Trial& t) {
  const Scalars s(t);
  const Geometry g(t, "x", "w");
  const Argument x = t.input("x", g.x), w = t.input("w", g.w, g.w_options);
  const Argument y = t.output("y", g.y, {.type = type_in(t.line, "out", t.type)});
  const auto call = [=, &t](cudnnConvolutionFwdAlgo_t algo, Scratch workspace) {
    CALL(t.library, cudnnConvolutionForward, t.handle, s.alpha, x.desc, x.data, g.filter, w.data, g.conv, algo,
         workspace.data, workspace.bytes, s.beta, y.desc, y.data);
  };
  return g.work(element_type(t.type).bytes == 1 ? "conv_forward_int8" : "conv_forward", [=, &t] {
    return ways_to<cudnnConvolutionFwdAlgoPerf_t>(t, "Forward", call, x.desc, g.filter, g.conv, y.desc);
  });
}

Work conv_with_epilogue(Trial& t) {
  const Geometry g(t, "x", "w");
  const Argument x = t.input("x", g.x), w = t.input("w", g.w, g.w_options);
  const LineEpilogue then(t, "y", g.y, per_channel(g.y), {});
  Work work = g.work("conv_fused", [=, &t]() -> Work::Ways {
    const tierdnnEpilogue_t asked = then.get();
    std::size_t bytes = 0;
    CALL(t.library, tierdnnGetFusedConvolutionWorkspaceSize, t.handle, x.desc, g.filter, g.conv, &asked,
         then.result.desc, &bytes);
    return {[=, &t, workspace = t.scratch(bytes)] {
      const tierdnnEpilogue_t epilogue = then.get();
      CALL(t.library, tierdnnFusedConvolution, t.handle, x.desc, x.data, g.filter, w.data, g.conv, &epilogue,
           workspace.data, workspace.bytes, then.result.desc, then.result.data);
    }};
  });
  work.has_find = false;
  return work;
}

Work conv_fused(Trial& t) {
  if (t.line.has("then")) return conv_with_epilogue(t);
  const void *alpha = t.scalar(t.line.number("alpha", 1)), *residual = t.scalar(t.line.number("residual", 0));
  cudnnActivationDescriptor_t f = activation_descriptor(t, "mode", "relu");
  const Geometry g(t, "x", "w");
  const Argument x = t.input("x", g.x), w = t.input("w", g.w, g.w_options), bias = t.input("bias", per_channel(g.y));
  const Argument z = t.input("z", g.y, {.written = t.in_place()}), y = t.output_over(z, "y", g.y);
  const auto call = [=, &t](cudnnConvolutionFwdAlgo_t algo, Scratch workspace) {
    CALL(t.library, cudnnConvolutionBiasActivationForward, t.handle, alpha, x.desc, x.data, g.filter, w.data, g.conv,
         algo, workspace.data, workspace.bytes, residual, z.desc, z.data, bias.desc, bias.data, f, y.desc, y.data);
  };
  return g.work("conv_fused", [=, &t] {
    return ways_to<cudnnConvolutionFwdAlgoPerf_t>(t, "Forward", call, x.desc, g.filter, g.conv, y.desc);
  });
}

Work conv_backward_data(Trial& t) {
  const Scalars s(t);
  const Geometry g(t, "dx", "w");
  const Argument w = t.input("w", g.w, g.w_options), dy = t.input("dy", g.y), dx = t.output("dx", g.x);
  const auto call = [=, &t](cudnnConvolutionBwdDataAlgo_t algo, Scratch workspace) {
    CALL(t.library, cudnnConvolutionBackwardData, t.handle, s.alpha, g.filter, w.data, dy.desc, dy.data, g.conv, algo,
         workspace.data, workspace.bytes, s.beta, dx.desc, dx.data);
  };
  return g.work("conv_backward_data", [=, &t] {
    return ways_to<cudnnConvolutionBwdDataAlgoPerf_t>(t, "BackwardData", call, g.filter, dy.desc, g.conv, dx.desc);
  });
}

Work conv_backward_filter(Trial& t) {
  const Scalars s(t);
  const Geometry g(t, "x", "dw");
  const Argument x = t.input("x", g.x), dy = t.input("dy", g.y), dw = t.output("dw", g.w, g.w_options);
  const auto call = [=, &t](cudnnConvolutionBwdFilterAlgo_t algo, Scratch workspace) {
    CALL(t.library, cudnnConvolutionBackwardFilter, t.handle, s.alpha, x.desc, x.data, dy.desc, dy.data, g.conv, algo,
         workspace.data, workspace.bytes, s.beta, g.filter, dw.data);
  };
  return g.work("conv_backward_filter", [=, &t] {
    return ways_to<cudnnConvolutionBwdFilterAlgoPerf_t>(t, "BackwardFilter", call, x.desc, dy.desc, g.conv, g.filter);
  });
}

Work conv_backward_bias(Trial& t) {
  const Scalars s(t);
  const Dims dims = t.line.integers("x");
  const Argument dy = t.input("dy", dims), db = t.output("db", per_channel(dims));
  return {"conv_backward_bias", {[=, &t] {
            CALL(t.library, cudnnConvolutionBackwardBias, t.handle, s.alpha, dy.desc, dy.data, s.beta, db.desc,
                 db.data);
          }}};
}

Work im2col(Trial& t) {
  const Geometry g(t, "x", "w");
  const Argument x = t.input("x", g.x);
  const Dims dims{g.x[1], static_cast<int>(count_of(g.w) / g.w[0] / g.w[1]), g.y[0],
                  static_cast<int>(count_of(g.y) / g.y[0] / g.y[1])};
  const Argument columns = t.output("columns", dims, {.data = "unset", .layout = "nchw"});
  return {"im2col",
          {[=, &t] { CALL(t.library, cudnnIm2Col, t.handle, x.desc, x.data, g.filter, g.conv, columns.data); }}};
}

}  // namespace

Lines convolution_lines() {
  return {{"conv_forward", conv_forward},
          {"conv_fused", conv_fused},
          {"conv_backward_data", conv_backward_data},
          {"conv_backward_filter", conv_backward_filter},
          {"conv_backward_bias", conv_backward_bias},
          {"im2col", im2col}};
}

}  // namespace tierdnn::tools

/// @file
/// The attributes of the nodes, and of the descriptors that hold their options.
#include "api/entry/graph/rows.hpp"

namespace tierdnn::backend {
namespace {

Attribute input(Spelt name, const char* port) {
  return row(name, Attribute::Role::input, port, TYPE(BACKEND_DESCRIPTOR));
}
Attribute output(Spelt name, const char* port) {
  return row(name, Attribute::Role::output, port, TYPE(BACKEND_DESCRIPTOR));
}
Attribute real(Spelt name, const char* word) { return option(name, TYPE(DOUBLE), word).or_as(TYPE(FLOAT)).optional(); }
Attribute per_axis(Spelt name, const char* word) { return option(name, TYPE(INT64), word).up_to(CUDNN_DIM_MAX); }
Attribute fractions(Spelt name, const char* word) { return per_axis(name, word).or_as(TYPE(FRACTION)); }
/// We compute in float or better, whatever it says.
Attribute precision(Spelt name) { return option(name, TYPE(DATA_TYPE), "precision").optional(); }

Kind node(DescriptorKind kind, const char* name, std::vector<Attribute> attributes) {
  return {kind, name, std::move(attributes), true};
}

Kind declined_node(DescriptorKind kind, const char* name, int first, int last) {
  return {kind, name, {}, true, first, last};
}

}  // namespace

std::vector<Kind> option_kinds() {
  return {
      {KIND(POINTWISE),
       "pointwise function",
       {option(NAME(POINTWISE_MODE), TYPE(POINTWISE_MODE), "mode"), precision(NAME(POINTWISE_MATH_PREC)),
        option(NAME(POINTWISE_NAN_PROPAGATION), TYPE(NAN_PROPOGATION), "propagate_nan").optional(),
        real(NAME(POINTWISE_RELU_LOWER_CLIP), "low"), real(NAME(POINTWISE_RELU_UPPER_CLIP), "high"),
        real(NAME(POINTWISE_RELU_LOWER_CLIP_SLOPE), "slope"), real(NAME(POINTWISE_ELU_ALPHA), "elu_alpha"),
        real(NAME(POINTWISE_SOFTPLUS_BETA), "softplus_beta"), real(NAME(POINTWISE_SWISH_BETA), "swish_beta"),
        option(NAME(POINTWISE_AXIS), TYPE(INT64), "axis").optional()}},
      {KIND(CONVOLUTION),
       "convolution's geometry",
       {precision(NAME(CONVOLUTION_COMP_TYPE)), option(NAME(CONVOLUTION_CONV_MODE), TYPE(CONVOLUTION_MODE), "mode"),
        option(NAME(CONVOLUTION_SPATIAL_DIMS), TYPE(INT64), "spatial_axes"),
        per_axis(NAME(CONVOLUTION_PRE_PADDINGS), "pad"), per_axis(NAME(CONVOLUTION_POST_PADDINGS), "pad_end"),
        per_axis(NAME(CONVOLUTION_FILTER_STRIDES), "stride"), per_axis(NAME(CONVOLUTION_DILATIONS), "dilation")}},
      {KIND(MATMUL),
       "matmul's options",
       {precision(NAME(MATMUL_COMP_TYPE)), real(NAME(MATMUL_PADDING_VALUE), "padding")}},
      {KIND(REDUCTION),
       "reduction's options",
       {option(NAME(REDUCTION_OPERATOR), TYPE(REDUCTION_OPERATOR_TYPE), "mode"), precision(NAME(REDUCTION_COMP_TYPE)),
        option(NAME(REDUCTION_IS_DETERMINISTIC), TYPE(BOOLEAN), "deterministic").optional()}},
      {KIND(RESAMPLE),
       "pooling's window",
       {option(NAME(RESAMPLE_MODE), TYPE(RESAMPLE_MODE), "mode"), precision(NAME(RESAMPLE_COMP_TYPE)),
        option(NAME(RESAMPLE_SPATIAL_DIMS), TYPE(INT64), "spatial_axes"), fractions(NAME(RESAMPLE_PRE_PADDINGS), "pad"),
        fractions(NAME(RESAMPLE_POST_PADDINGS), "pad_end"), fractions(NAME(RESAMPLE_STRIDES), "stride"),
        fractions(NAME(RESAMPLE_WINDOW_DIMS), "window"),
        option(NAME(RESAMPLE_NAN_PROPAGATION), TYPE(NAN_PROPOGATION), "propagate_nan").optional(),
        option(NAME(RESAMPLE_PADDING_MODE), TYPE(PADDING_MODE), "padding").optional()}},
      {KIND(RNG),
       "random distribution",
       {option(NAME(RNG_DISTRIBUTION), TYPE(RNG_DISTRIBUTION), "mode"), real(NAME(RNG_NORMAL_DIST_MEAN), "mean"),
        real(NAME(RNG_NORMAL_DIST_STANDARD_DEVIATION), "deviation"), real(NAME(RNG_UNIFORM_DIST_MINIMUM), "minimum"),
        real(NAME(RNG_UNIFORM_DIST_MAXIMUM), "maximum"), real(NAME(RNG_BERNOULLI_DIST_PROBABILITY), "probability")}},
  };
}

std::vector<Kind> node_kinds() {
  return {
      // [matmul]
      node(KIND(OPERATION_MATMUL), "matmul",
           {input(NAME(OPERATION_MATMUL_ADESC), "a"), input(NAME(OPERATION_MATMUL_BDESC), "b"),
            output(NAME(OPERATION_MATMUL_CDESC), "c"),
            input(NAME(OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC), "m_lengths").optional(),
            input(NAME(OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC), "n_lengths").optional(),
            input(NAME(OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC), "k_lengths").optional(),
            part(NAME(OPERATION_MATMUL_DESC), KIND(MATMUL)),
            declined(NAME(OPERATION_MATMUL_IRREGULARLY_STRIDED_BATCH_COUNT), TYPE(INT64), "irregular batches")}),
      // [matmul]
      node(KIND(OPERATION_CONVOLUTION_FORWARD), "convolution",
           {input(NAME(OPERATION_CONVOLUTION_FORWARD_X), "x"), input(NAME(OPERATION_CONVOLUTION_FORWARD_W), "w"),
            output(NAME(OPERATION_CONVOLUTION_FORWARD_Y), "y"),
            part(NAME(OPERATION_CONVOLUTION_FORWARD_CONV_DESC), KIND(CONVOLUTION)),
            real(NAME(OPERATION_CONVOLUTION_FORWARD_ALPHA), "alpha"),
            real(NAME(OPERATION_CONVOLUTION_FORWARD_BETA), "beta")}),
      node(KIND(OPERATION_CONVOLUTION_BACKWARD_DATA), "convolution backward data",
           {input(NAME(OPERATION_CONVOLUTION_BWD_DATA_W), "w"), input(NAME(OPERATION_CONVOLUTION_BWD_DATA_DY), "dy"),
            output(NAME(OPERATION_CONVOLUTION_BWD_DATA_DX), "dx"),
            part(NAME(OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC), KIND(CONVOLUTION)),
            real(NAME(OPERATION_CONVOLUTION_BWD_DATA_ALPHA), "alpha"),
            real(NAME(OPERATION_CONVOLUTION_BWD_DATA_BETA), "beta")}),
      node(
          KIND(OPERATION_CONVOLUTION_BACKWARD_FILTER), "convolution backward filter",
          {input(NAME(OPERATION_CONVOLUTION_BWD_FILTER_X), "x"), input(NAME(OPERATION_CONVOLUTION_BWD_FILTER_DY), "dy"),
           output(NAME(OPERATION_CONVOLUTION_BWD_FILTER_DW), "dw"),
           part(NAME(OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC), KIND(CONVOLUTION)),
           real(NAME(OPERATION_CONVOLUTION_BWD_FILTER_ALPHA), "alpha"),
           real(NAME(OPERATION_CONVOLUTION_BWD_FILTER_BETA), "beta")}),
      node(KIND(OPERATION_POINTWISE), "pointwise",
           {part(NAME(OPERATION_POINTWISE_PW_DESCRIPTOR), KIND(POINTWISE)), input(NAME(OPERATION_POINTWISE_XDESC), "x"),
            input(NAME(OPERATION_POINTWISE_BDESC), "b").optional(),
            input(NAME(OPERATION_POINTWISE_TDESC), "t").optional(),
            input(NAME(OPERATION_POINTWISE_DYDESC), "dy").optional(),
            output(NAME(OPERATION_POINTWISE_YDESC), "y").optional(),
            output(NAME(OPERATION_POINTWISE_DXDESC), "dx").optional(), real(NAME(OPERATION_POINTWISE_ALPHA1), "alpha1"),
            real(NAME(OPERATION_POINTWISE_ALPHA2), "alpha2")}),
      node(KIND(OPERATION_RNG), "random",
           {part(NAME(OPERATION_RNG_DESC), KIND(RNG)), output(NAME(OPERATION_RNG_YDESC), "y"),
            input(NAME(OPERATION_RNG_OFFSET_DESC), "offset").optional(),
            input(NAME(OPERATION_RNG_SEED), "seed").or_as(TYPE(INT64)).optional()}),
      node(KIND(OPERATION_REDUCTION), "reduction",
           {part(NAME(OPERATION_REDUCTION_DESC), KIND(REDUCTION)), input(NAME(OPERATION_REDUCTION_XDESC), "x"),
            output(NAME(OPERATION_REDUCTION_YDESC), "y")}),
      node(KIND(OPERATION_GEN_STATS), "statistics",
           {option(NAME(OPERATION_GENSTATS_MODE), TYPE(GENSTATS_MODE), "mode").optional(),
            precision(NAME(OPERATION_GENSTATS_MATH_PREC)), input(NAME(OPERATION_GENSTATS_XDESC), "x"),
            output(NAME(OPERATION_GENSTATS_SUMDESC), "sum"),
            output(NAME(OPERATION_GENSTATS_SQSUMDESC), "sum_of_squares")}),
      node(KIND(OPERATION_RESHAPE), "reshape",
           {input(NAME(OPERATION_RESHAPE_XDESC), "x"), output(NAME(OPERATION_RESHAPE_YDESC), "y")}),
      node(KIND(OPERATION_CONCAT), "concatenation",
           {option(NAME(OPERATION_CONCAT_AXIS), TYPE(INT64), "axis"),
            input(NAME(OPERATION_CONCAT_INPUT_DESCS), "x").up_to(32), output(NAME(OPERATION_CONCAT_OUTPUT_DESC), "y"),
            option(NAME(OPERATION_CONCAT_INPLACE_INDEX), TYPE(INT64), "in_place").optional()}),
      node(KIND(OPERATION_RESAMPLE_FWD), "pooling",
           {part(NAME(OPERATION_RESAMPLE_FWD_DESC), KIND(RESAMPLE)), input(NAME(OPERATION_RESAMPLE_FWD_XDESC), "x"),
            output(NAME(OPERATION_RESAMPLE_FWD_YDESC), "y"), real(NAME(OPERATION_RESAMPLE_FWD_ALPHA), "alpha"),
            real(NAME(OPERATION_RESAMPLE_FWD_BETA), "beta"),
            declined(NAME(OPERATION_RESAMPLE_FWD_IDXDESC), TYPE(BACKEND_DESCRIPTOR), "pooling's indices")}),
      node(
          KIND(OPERATION_RESAMPLE_BWD), "pooling backward",
          {part(NAME(OPERATION_RESAMPLE_BWD_DESC), KIND(RESAMPLE)), input(NAME(OPERATION_RESAMPLE_BWD_DYDESC), "dy"),
           output(NAME(OPERATION_RESAMPLE_BWD_DXDESC), "dx"), input(NAME(OPERATION_RESAMPLE_BWD_XDESC), "x").optional(),
           input(NAME(OPERATION_RESAMPLE_BWD_YDESC), "y").optional(), real(NAME(OPERATION_RESAMPLE_BWD_ALPHA), "alpha"),
           real(NAME(OPERATION_RESAMPLE_BWD_BETA), "beta"),
           declined(NAME(OPERATION_RESAMPLE_BWD_IDXDESC), TYPE(BACKEND_DESCRIPTOR), "pooling's indices")}),
      node(KIND(OPERATION_NORM_FORWARD), "norm",
           {option(NAME(OPERATION_NORM_FWD_MODE), TYPE(NORM_MODE), "mode"),
            option(NAME(OPERATION_NORM_FWD_PHASE), TYPE(NORM_FWD_PHASE), "phase"),
            input(NAME(OPERATION_NORM_FWD_XDESC), "x"), output(NAME(OPERATION_NORM_FWD_YDESC), "y"),
            input(NAME(OPERATION_NORM_FWD_SCALE_DESC), "scale"),
            input(NAME(OPERATION_NORM_FWD_BIAS_DESC), "bias").optional(),
            input(NAME(OPERATION_NORM_FWD_EPSILON_DESC), "epsilon").optional(),
            output(NAME(OPERATION_NORM_FWD_MEAN_DESC), "mean").optional(),
            output(NAME(OPERATION_NORM_FWD_INV_VARIANCE_DESC), "inverse_std").optional(),
            input(NAME(OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC), "factor").optional(),
            input(NAME(OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC), "running_mean").optional(),
            input(NAME(OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC), "running_variance").optional(),
            output(NAME(OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC), "new_mean").optional(),
            output(NAME(OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC), "new_variance").optional(),
            declined(NAME(OPERATION_NORM_FWD_PEER_STAT_DESCS), TYPE(BACKEND_DESCRIPTOR),
                     "statistics over several GPUs")}),
      node(KIND(OPERATION_NORM_BACKWARD), "norm backward",
           {option(NAME(OPERATION_NORM_BWD_MODE), TYPE(NORM_MODE), "mode"), input(NAME(OPERATION_NORM_BWD_XDESC), "x"),
            input(NAME(OPERATION_NORM_BWD_DYDESC), "dy"), input(NAME(OPERATION_NORM_BWD_SCALE_DESC), "scale"),
            input(NAME(OPERATION_NORM_BWD_MEAN_DESC), "mean").optional(),
            input(NAME(OPERATION_NORM_BWD_INV_VARIANCE_DESC), "inverse_std").optional(),
            input(NAME(OPERATION_NORM_BWD_EPSILON_DESC), "epsilon").optional(),
            output(NAME(OPERATION_NORM_BWD_DXDESC), "dx"),
            output(NAME(OPERATION_NORM_BWD_DSCALE_DESC), "dscale").optional(),
            output(NAME(OPERATION_NORM_BWD_DBIAS_DESC), "dbias").optional(),
            declined(NAME(OPERATION_NORM_BWD_PEER_STAT_DESCS), TYPE(BACKEND_DESCRIPTOR),
                     "statistics over several GPUs")}),
      node(KIND(OPERATION_SDPA_FWD), "attention",
           {input(NAME(OPERATION_SDPA_FWD_QDESC), "q"), input(NAME(OPERATION_SDPA_FWD_KDESC), "k"),
            input(NAME(OPERATION_SDPA_FWD_VDESC), "v"), output(NAME(OPERATION_SDPA_FWD_ODESC), "y"),
            output(NAME(OPERATION_SDPA_FWD_STATSDESC), "lse").optional(),
            input(NAME(OPERATION_SDPA_FWD_SCALEDESC), "scale").optional(),
            input(NAME(OPERATION_SDPA_FWD_SEQ_LEN_QDESC), "query_lengths").optional(),
            input(NAME(OPERATION_SDPA_FWD_SEQ_LEN_KVDESC), "key_lengths").optional(),
            declined(NAME(OPERATION_SDPA_FWD_BLOCK_MASK_DESC), TYPE(BACKEND_DESCRIPTOR), "block masks"),
            declined(NAME(OPERATION_SDPA_FWD_PAGE_TABLE_KDESC), TYPE(BACKEND_DESCRIPTOR), "paged attention"),
            declined(NAME(OPERATION_SDPA_FWD_PAGE_TABLE_VDESC), TYPE(BACKEND_DESCRIPTOR), "paged attention")}),
      node(KIND(OPERATION_SDPA_BWD), "attention backward",
           {input(NAME(OPERATION_SDPA_BWD_QDESC), "q"), input(NAME(OPERATION_SDPA_BWD_KDESC), "k"),
            input(NAME(OPERATION_SDPA_BWD_VDESC), "v"), input(NAME(OPERATION_SDPA_BWD_ODESC), "y"),
            input(NAME(OPERATION_SDPA_BWD_STATSDESC), "lse"), input(NAME(OPERATION_SDPA_BWD_DODDESC), "dy"),
            input(NAME(OPERATION_SDPA_BWD_SCALEDESC), "scale").optional(),
            input(NAME(OPERATION_SDPA_BWD_SEQ_LEN_QDESC), "query_lengths").optional(),
            input(NAME(OPERATION_SDPA_BWD_SEQ_LEN_KVDESC), "key_lengths").optional(),
            output(NAME(OPERATION_SDPA_BWD_DQDESC), "dq"), output(NAME(OPERATION_SDPA_BWD_DKDESC), "dk"),
            output(NAME(OPERATION_SDPA_BWD_DVDESC), "dv")}),

      declined_node(KIND(OPERATION_BN_FINALIZE_STATISTICS), "batch norm from sums", 780, 796),
      declined_node(KIND(OPERATION_BN_BWD_WEIGHTS), "batch norm's backward factors", 1620, 1630),
      declined_node(KIND(OPERATION_SIGNAL), "signals between GPUs", 1900, 1904),
      declined_node(KIND(OPERATION_PAGED_CACHE_LOAD), "paged attention", 1950, 1953),
      declined_node(KIND(OPERATION_EXPAND_BAND_MATRIX), "band matrices", 2250, 2257),
      declined_node(KIND(OPERATION_CONTRACT_BAND_MATRIX), "band matrices", 2270, 2276),
      declined_node(KIND(OPERATION_BLOCK_SCALE_QUANTIZE), "block scales", 2500, 2504),
      declined_node(KIND(OPERATION_BLOCK_SCALE_DEQUANTIZE), "block scales", 2600, 2605),
      declined_node(KIND(OPERATION_MOE_GROUPED_MATMUL), "grouped matmul", 2900, 2908),
  };
}

}  // namespace tierdnn::backend

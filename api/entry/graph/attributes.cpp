#include "api/contract/pointwise_modes.hpp"
#include "api/entry/graph/rows.hpp"
#include "api/graph/graph.hpp"

namespace tierdnn::backend {
namespace {

Attribute answer(Spelt name, AttributeType type) { return row(name, Attribute::Role::answer, "", type).optional(); }
Attribute saved_text(Spelt name) { return option(name, TYPE(CHAR)).optional().up_to(most_text_bytes); }
Attribute pack_list(Spelt name, AttributeType type) { return option(name, type).up_to(most_pack_entries); }
/// It changes nothing that we do.
Attribute hint(Spelt name, AttributeType type) { return option(name, type).optional(); }

std::vector<Kind> planning_kinds() {
  return {
      {KIND(TENSOR),
       "tensor",
       {option(NAME(TENSOR_UNIQUE_ID), TYPE(INT64)), option(NAME(TENSOR_DATA_TYPE), TYPE(DATA_TYPE)),
        option(NAME(TENSOR_DIMENSIONS), TYPE(INT64)).up_to(CUDNN_DIM_MAX),
        option(NAME(TENSOR_STRIDES), TYPE(INT64)).up_to(CUDNN_DIM_MAX),
        option(NAME(TENSOR_BYTE_ALIGNMENT), TYPE(INT64)).optional(),
        option(NAME(TENSOR_IS_VIRTUAL), TYPE(BOOLEAN)).optional(),
        option(NAME(TENSOR_IS_BY_VALUE), TYPE(BOOLEAN)).optional(),
        option(NAME(TENSOR_VECTOR_COUNT), TYPE(INT64)).optional(),
        option(NAME(TENSOR_VECTORIZED_DIMENSION), TYPE(INT64)).optional(),
        option(NAME(TENSOR_REORDERING_MODE), TYPE(TENSOR_REORDERING_MODE)).optional(),
        declined(NAME(TENSOR_RAGGED_OFFSET_DESC), TYPE(BACKEND_DESCRIPTOR), "ragged tensors")}},
      {KIND(OPERATIONGRAPH),
       "graph",
       {part(NAME(OPERATIONGRAPH_OPS), KIND(OPERATION_POINTWISE)).up_to(graph::most_nodes),
        option(NAME(OPERATIONGRAPH_HANDLE), TYPE(HANDLE)).optional(),
        hint(NAME(OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED), TYPE(BOOLEAN)),
        answer(NAME(OPERATIONGRAPH_ENGINE_GLOBAL_COUNT), TYPE(INT64))}},
      {KIND(ENGINEHEUR),
       "heuristics",
       {part(NAME(ENGINEHEUR_OPERATION_GRAPH), KIND(OPERATIONGRAPH)), hint(NAME(ENGINEHEUR_MODE), TYPE(HEUR_MODE)),
        hint(NAME(ENGINEHEUR_SM_COUNT_TARGET), TYPE(INT32)),
        part(NAME(ENGINEHEUR_DEVICEPROP), KIND(DEVICEPROP)).optional(),
        answer(NAME(ENGINEHEUR_RESULTS), TYPE(BACKEND_DESCRIPTOR))}},
      {KIND(ENGINE),
       "engine",
       {part(NAME(ENGINE_OPERATION_GRAPH), KIND(OPERATIONGRAPH)), option(NAME(ENGINE_GLOBAL_INDEX), TYPE(INT64)),
        hint(NAME(ENGINE_SM_COUNT_TARGET), TYPE(INT32)), hint(NAME(ENGINE_DISABLE_CLUSTER_COOPERATIVE), TYPE(BOOLEAN)),
        part(NAME(ENGINE_DEVICEPROP), KIND(DEVICEPROP)).optional(),
        answer(NAME(ENGINE_NUMERICAL_NOTE), TYPE(NUMERICAL_NOTE)),
        answer(NAME(ENGINE_BEHAVIOR_NOTE), TYPE(BEHAVIOR_NOTE)),
        answer(NAME(ENGINE_KNOB_INFO), TYPE(BACKEND_DESCRIPTOR)),
        answer(NAME(ENGINE_LAYOUT_INFO), TYPE(BACKEND_DESCRIPTOR))}},
      {KIND(ENGINECFG),
       "engine configuration",
       {part(NAME(ENGINECFG_ENGINE), KIND(ENGINE)),
        part(NAME(ENGINECFG_KNOB_CHOICES), KIND(KNOB_CHOICE)).optional().up_to(CUDNN_KNOB_TYPE_COUNTS),
        answer(NAME(ENGINECFG_WORKSPACE_SIZE), TYPE(INT64)),
        answer(NAME(ENGINECFG_INTERMEDIATE_INFO), TYPE(BACKEND_DESCRIPTOR))}},
      {KIND(EXECUTION_PLAN),
       "plan",
       {part(NAME(EXECUTION_PLAN_ENGINE_CONFIG), KIND(ENGINECFG)).optional(),
        option(NAME(EXECUTION_PLAN_HANDLE), TYPE(HANDLE)).optional(),
        saved_text(NAME(EXECUTION_PLAN_JSON_REPRESENTATION)),
        part(NAME(EXECUTION_PLAN_KERNEL_CACHE), KIND(KERNEL_CACHE)).optional(),
        part(NAME(EXECUTION_PLAN_DEVICEPROP), KIND(DEVICEPROP)).optional(),
        answer(NAME(EXECUTION_PLAN_WORKSPACE_SIZE), TYPE(INT64)),
        answer(NAME(EXECUTION_PLAN_COMPUTED_INTERMEDIATE_UIDS), TYPE(INT64)),
        answer(NAME(EXECUTION_PLAN_RUN_ONLY_INTERMEDIATE_UIDS), TYPE(INT64))}},
      {KIND(VARIANT_PACK),
       "variant pack",
       {pack_list(NAME(VARIANT_PACK_UNIQUE_IDS), TYPE(INT64)),
        pack_list(NAME(VARIANT_PACK_DATA_POINTERS), TYPE(VOID_PTR)),
        option(NAME(VARIANT_PACK_WORKSPACE), TYPE(VOID_PTR)).optional(),
        pack_list(NAME(VARIANT_PACK_OVERRIDE_UNIQUE_IDS), TYPE(INT64)).optional(),
        pack_list(NAME(VARIANT_PACK_OVERRIDE_SHAPES), TYPE(VOID_PTR)).optional(),
        pack_list(NAME(VARIANT_PACK_OVERRIDE_STRIDES), TYPE(VOID_PTR)).optional()}},
      {KIND(KERNEL_CACHE),
       "kernel cache",
       {part(NAME(KERNEL_CACHE_OPERATION_GRAPH), KIND(OPERATIONGRAPH)).optional(),
        saved_text(NAME(KERNEL_CACHE_JSON_REPRESENTATION))}},
      {KIND(DEVICEPROP),
       "device",
       {hint(NAME(DEVICEPROP_DEVICE_ID), TYPE(INT32)), hint(NAME(DEVICEPROP_HANDLE), TYPE(HANDLE)),
        saved_text(NAME(DEVICEPROP_JSON_REPRESENTATION))}},
      {KIND(KNOB_CHOICE),
       "knob's setting",
       {option(NAME(KNOB_CHOICE_KNOB_TYPE), TYPE(KNOB_TYPE)), option(NAME(KNOB_CHOICE_KNOB_VALUE), TYPE(INT64))}},
      // Programs create these for us to fill in, and there is never one to give.
      {KIND(KNOB_INFO), "knob"},
      {KIND(LAYOUT_INFO), "layout"},
      {KIND(INTERMEDIATE_INFO), "intermediate result"},
  };
}

}  // namespace

Attribute row(Spelt name, Attribute::Role role, const char* word, AttributeType type) {
  return {name.name, name.spelling, role, word, type, type};
}

Attribute option(Spelt name, AttributeType type, const char* word) {
  return row(name, Attribute::Role::option, word, type);
}

Attribute part(Spelt name, DescriptorKind kind) {
  Attribute attribute = row(name, Attribute::Role::part, "", TYPE(BACKEND_DESCRIPTOR));
  attribute.part_kind = kind;
  return attribute;
}

Attribute declined(Spelt name, AttributeType type, const char* what) {
  return row(name, Attribute::Role::declined, what, type).optional().up_to(32);
}

Attribute Attribute::optional() const { return {name, spelling, role, word, type, other_type, part_kind, false, most}; }
Attribute Attribute::up_to(std::int64_t count) const {
  return {name, spelling, role, word, type, other_type, part_kind, required, count};
}
Attribute Attribute::or_as(AttributeType other) const {
  return {name, spelling, role, word, type, other, part_kind, required, most};
}

const Attribute& Kind::attribute(int wanted) const {
  for (const Attribute& known : attributes) {
    if (known.name == wanted) return known;
  }
  static const Attribute unknown = declined({{}, "an attribute"}, TYPE(BACKEND_DESCRIPTOR), "");
  require_support(wanted != CUDNN_ATTR_OPERATIONGRAPH_IS_SAME_TOPOLOGY &&
                      wanted != CUDNN_ATTR_KERNEL_CACHE_IS_ENGINECFG_KERNEL_CACHED,
                  "TierDNN does not answer for attribute {}", wanted);
  require(wanted >= first_unknown && wanted <= last_unknown, "attribute {} is not one of a descriptor of kind '{}'",
          wanted, name);
  return unknown;
}

const Kind& kind_of(int kind) {
  // Never destroyed, since a program's static destructors may still call the library.
  static const auto& kinds = *[] {
    auto* all = new std::array<Kind, CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR + 1>{};
    for (const std::vector<Kind>& table : {planning_kinds(), option_kinds(), node_kinds()}) {
      for (const Kind& entry : table) (*all)[entry.kind] = entry;
    }
    return all;
  }();
  require_enumerator(kind, static_cast<int>(kinds.size()) - 1, "the descriptor's kind");
  return kinds[kind];
}

std::size_t size_of_element(int type) {
  require_enumerator(type, TYPE(MOE_GROUPED_MATMUL_MODE), "type");
  switch (type) {
    case TYPE(BOOLEAN):
    case TYPE(CHAR): return 1;
    case TYPE(HANDLE):
    case TYPE(VOID_PTR):
    case TYPE(BACKEND_DESCRIPTOR):
    case TYPE(INT64):
    case TYPE(DOUBLE): return 8;
    case TYPE(FRACTION): return sizeof(cudnnFraction_t);
    default: return 4;
  }
}

void require_in_enumeration(const Attribute& attribute, AttributeType type, std::int64_t value) {
  const auto up_to = [&](int last) { require_enumerator(static_cast<int>(value), last, attribute.spelling); };
  switch (type) {
    case TYPE(POINTWISE_MODE):
      return require(find_pointwise_mode(static_cast<int>(value)), "POINTWISE_MODE is {}, which is no function", value);
    case TYPE(CONVOLUTION_MODE): return up_to(CUDNN_CROSS_CORRELATION);
    case TYPE(HEUR_MODE): return up_to(CUDNN_HEUR_MODES_COUNT - 1);
    case TYPE(NAN_PROPOGATION): return up_to(CUDNN_PROPAGATE_NAN);
    case TYPE(REDUCTION_OPERATOR_TYPE): return up_to(CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS);
    case TYPE(RESAMPLE_MODE): return up_to(CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING);
    case TYPE(PADDING_MODE): return up_to(CUDNN_EDGE_VAL_PAD);
    case TYPE(NORM_MODE): return up_to(CUDNN_ADA_LAYER_NORM);
    case TYPE(NORM_FWD_PHASE): return up_to(CUDNN_NORM_FWD_TRAINING);
    case TYPE(RNG_DISTRIBUTION): return up_to(CUDNN_RNG_DISTRIBUTION_NORMAL);
    default: return;  // cudnn-frontend leaves some precisions uninitialised.
  }
}

}  // namespace tierdnn::backend

/// @file
/// Shorthand for the tables of attributes.
#pragma once

#include "api/entry/graph/attributes.hpp"

#define NAME(attribute) (Spelt{CUDNN_ATTR_##attribute, #attribute})
#define TYPE(type) CUDNN_TYPE_##type
#define KIND(kind) CUDNN_BACKEND_##kind##_DESCRIPTOR

namespace tierdnn::backend {

struct Spelt {
  AttributeName name;
  const char* spelling;
};

// Not inline, since the tables would take seconds to optimise.
Attribute row(Spelt name, Attribute::Role role, const char* word, AttributeType type);
Attribute option(Spelt name, AttributeType type, const char* word = "");
Attribute part(Spelt name, DescriptorKind kind);
Attribute declined(Spelt name, AttributeType type, const char* what);

std::vector<Kind> option_kinds(), node_kinds();

}  // namespace tierdnn::backend

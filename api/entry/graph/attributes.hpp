/// @file
/// What each kind of descriptor may be given, and asked. One table drives setting, checking, reading and saving.
#pragma once

#include <string>
#include <vector>

#include "api/include/cudnn.h"

namespace tierdnn::backend {

using AttributeName = cudnnBackendAttributeName_t;
using AttributeType = cudnnBackendAttributeType_t;
using DescriptorKind = cudnnBackendDescriptorType_t;

struct Attribute {
  enum class Role {
    option,    ///< Numbers.
    input,     ///< A tensor that the node reads,
    output,    ///< or writes.
    part,      ///< Another descriptor. A node's options include its part's.
    answer,    ///< The library sets it.
    declined,  ///< It may be set, but then no engine takes the graph.
  };

  /// Each gives a copy with one thing changed.
  Attribute optional() const;
  Attribute up_to(std::int64_t count) const;
  Attribute or_as(AttributeType other) const;

  AttributeName name;
  const char* spelling;  ///< Without CUDNN_ATTR_.
  Role role;
  const char* word;  ///< What a graph::Node calls it, or what it is that we decline.
  AttributeType type, other_type;
  DescriptorKind part_kind = CUDNN_BACKEND_TENSOR_DESCRIPTOR;
  bool required = true;
  std::int64_t most = 1;
};

struct Kind {
  /// Refuses an attribute of another kind.
  const Attribute& attribute(int wanted) const;

  DescriptorKind kind;
  const char* name;
  std::vector<Attribute> attributes;
  bool is_node = false;
  /// A node that we decline takes any attribute in this range, of any type.
  int first_unknown = 0, last_unknown = -1;
};

/// Refuses one that programs cannot create.
const Kind& kind_of(int kind);

/// The size of one element. Refuses an unknown type.
std::size_t size_of_element(int type);

/// Refuses a value that its enumeration does not have.
void require_in_enumeration(const Attribute& attribute, AttributeType type, std::int64_t value);

inline constexpr std::int64_t most_text_bytes = 1 << 22, most_pack_entries = 1 << 13;

}  // namespace tierdnn::backend

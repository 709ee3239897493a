/// @file
/// What a cudnnBackendDescriptor_t points to. A finalized object never changes, so those who are given it share it.
#pragma once

#include <cstring>
#include <span>

#include "api/entry/graph/attributes.hpp"
#include "api/graph/executable.hpp"

namespace tierdnn::backend {

struct Object;
using Shared = std::shared_ptr<const Object>;

struct Setting {
  template <class T>
  T element(std::int64_t i) const {
    T value;
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    return value;
  }
  /// An element of any type that is a whole number,
  std::int64_t whole(std::int64_t i = 0) const;
  /// or any number.
  double number(std::int64_t i) const;

  int name;
  AttributeType type;
  std::int64_t count;
  std::string bytes;            ///< The elements, unless they are
  std::vector<Shared> objects;  ///< descriptors.
};

struct Object {
  explicit Object(int kind) : kind(kind_of(kind)) {}

  /// Each copies the elements, after checking them against the table.
  void set(int name, int type, std::int64_t count, const void* elements);
  void set(int name, std::vector<Shared> objects);
  /// Sets what programs may only read.
  template <class T>
  void answer(AttributeName name, AttributeType type, std::span<const T> elements) {
    put({name, type, std::ssize(elements),
         std::string(reinterpret_cast<const char*>(elements.data()), elements.size_bytes())});
  }
  void answer(AttributeName name, std::int64_t number) { answer<std::int64_t>(name, CUDNN_TYPE_INT64, {&number, 1}); }
  void answer(AttributeName name, std::vector<Shared> objects);

  /// Null if it is not set, or has no elements.
  const Setting* find(AttributeName name) const;
  std::int64_t whole(AttributeName name, std::int64_t fallback = 0) const;
  /// Null likewise.
  Shared part(AttributeName name) const;

  const Kind& kind;
  std::vector<Setting> settings;
  bool is_final = false;

  // What finalizing works out, for the kinds that have it.
  std::optional<graph::Target> target;  ///< Of the handle, at the time when that was set.
  std::shared_ptr<const graph::Graph> graph;
  std::string declined;  ///< Why no engine takes the graph.
  graph::Engine engine;
  std::shared_ptr<const graph::Executable> executable;
  graph::Pack pack;

 private:
  const Attribute& settable(int name, int type, std::int64_t count) const;
  void put(Setting setting);
};

/// The C type's target. Reading an attribute that is a descriptor points the caller's at another object.
struct Holder {
  std::shared_ptr<Object> object;
  bool was_filled = false;
};

/// Refuses null.
Holder& holder_of(cudnnBackendDescriptor_t descriptor, const char* name);

/// Refuses attributes that do not fit together, and otherwise does the descriptor's work.
void finalize(Object& object);

/// An attribute's elements, of which some are worked out only now, into `room`. Null if there are none.
const Setting* look_up(const Object& object, AttributeName name, Setting& room);

/// The graph's own descriptor.
Shared graph_of_plan(const Object& plan);

}  // namespace tierdnn::backend

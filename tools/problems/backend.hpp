/// @file
/// The graph API on any library, with descriptors that last as long as this object.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tools/problems/buffer.hpp"
#include "tools/problems/library.hpp"

namespace tierdnn::tools {

using Descriptor = cudnnBackendDescriptor_t;

struct Setting {
  template <class T>
  Setting(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& elements)
      : name(name),
        type(type),
        count(std::ssize(elements)),
        bytes(reinterpret_cast<const char*>(elements.data()), std::span(elements).size_bytes()) {}
  Setting(cudnnBackendAttributeName_t name, Descriptor other)
      : Setting(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{other}) {}
  Setting(cudnnBackendAttributeName_t name, double number) : Setting(name, CUDNN_TYPE_DOUBLE, std::vector{number}) {}
  Setting(cudnnBackendAttributeName_t name, const std::vector<std::int64_t>& numbers)
      : Setting(name, CUDNN_TYPE_INT64, numbers) {}
  /// One enumerator.
  Setting(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int value)
      : Setting(name, type, std::vector{value}) {}

  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  std::int64_t count;
  std::string bytes;
};

/// Each call throws an Error if the library refuses it.
class Backend {
 public:
  enum class Storage { memory, by_value, is_virtual };

  explicit Backend(Library library) : library_(std::move(library)) {}

  Descriptor create(cudnnBackendDescriptorType_t kind);
  /// Creates, sets and finalizes.
  Descriptor make(cudnnBackendDescriptorType_t kind, const std::vector<Setting>& settings);

  Descriptor tensor(std::int64_t uid, const Arrangement& arrangement, Storage storage = Storage::memory);
  /// `operands` are x, then b or dy, then t. `options` are the function's.
  Descriptor pointwise(cudnnPointwiseMode_t mode, const std::vector<Descriptor>& operands, Descriptor result,
                       std::vector<Setting> options = {});
  Descriptor graph(const std::vector<Descriptor>& nodes);

  /// The engine configurations that the heuristics offer, best first.
  std::vector<Descriptor> configurations(Descriptor graph, cudnnBackendHeurMode_t mode = CUDNN_HEUR_MODE_A);
  std::vector<int> notes_of(Descriptor configuration);
  Descriptor plan(Descriptor configuration);
  std::int64_t workspace_bytes(Descriptor plan) const;
  Descriptor pack(const std::vector<std::int64_t>& uids, const std::vector<void*>& pointers, void* workspace);
  void execute(Descriptor plan, Descriptor pack) const;

 private:
  /// Has the library fill in as many new descriptors as the attribute has.
  std::vector<Descriptor> parts_of(Descriptor whole, cudnnBackendAttributeName_t name,
                                   cudnnBackendDescriptorType_t kind);

  Library library_;
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace tierdnn::tools

#include "tools/problems/backend.hpp"

#include "api/contract/pointwise_modes.hpp"

namespace tierdnn::tools {

Descriptor Backend::create(cudnnBackendDescriptorType_t kind) {
  Descriptor descriptor = nullptr;
  CALL(library_, cudnnBackendCreateDescriptor, kind, &descriptor);
  owned_.emplace_back(descriptor,
                      library_.find<decltype(cudnnBackendDestroyDescriptor)>("cudnnBackendDestroyDescriptor"));
  return descriptor;
}

Descriptor Backend::make(cudnnBackendDescriptorType_t kind, const std::vector<Setting>& settings) {
  Descriptor descriptor = create(kind);
  for (const auto& [name, type, count, bytes] : settings) {
    CALL(library_, cudnnBackendSetAttribute, descriptor, name, type, count, bytes.data());
  }
  CALL(library_, cudnnBackendFinalize, descriptor);
  return descriptor;
}

Descriptor Backend::tensor(std::int64_t uid, const Arrangement& arrangement, Storage storage) {
  using Numbers = std::vector<std::int64_t>;
  const auto& [type, dims, strides, shift] = arrangement;
  return make(CUDNN_BACKEND_TENSOR_DESCRIPTOR,
              {{CUDNN_ATTR_TENSOR_UNIQUE_ID, Numbers{uid}},
               {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type},
               {CUDNN_ATTR_TENSOR_DIMENSIONS, Numbers(dims.begin(), dims.end())},
               {CUDNN_ATTR_TENSOR_STRIDES, Numbers(strides.begin(), strides.end())},
               {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Numbers{shift == 0 ? 16 : element_type(type).bytes}},
               {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, std::vector<char>{storage == Storage::is_virtual}},
               {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, std::vector<char>{storage == Storage::by_value}}});
}

Descriptor Backend::pointwise(cudnnPointwiseMode_t mode, const std::vector<Descriptor>& operands, Descriptor result,
                              std::vector<Setting> options) {
  options.insert(options.begin(), {{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode},
                                   {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT}});
  std::vector<Setting> ports{
      {CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, make(CUDNN_BACKEND_POINTWISE_DESCRIPTOR, options)},
      {is_gradient(mode) ? CUDNN_ATTR_OPERATION_POINTWISE_DXDESC : CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result}};
  const std::array names{
      CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
      is_gradient(mode) ? CUDNN_ATTR_OPERATION_POINTWISE_DYDESC : CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
      CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  for (std::size_t i = 0; i < operands.size(); ++i) ports.emplace_back(names.at(i), operands[i]);
  return make(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, ports);
}

Descriptor Backend::graph(const std::vector<Descriptor>& nodes) {
  return make(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
              {{CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, nodes},
               {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, std::vector{library_.handle()}}});
}

std::vector<Descriptor> Backend::parts_of(Descriptor whole, cudnnBackendAttributeName_t name,
                                          cudnnBackendDescriptorType_t kind) {
  std::int64_t count = 0;
  CALL(library_, cudnnBackendGetAttribute, whole, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr);
  std::vector<Descriptor> parts(count);
  for (Descriptor& part : parts) part = create(kind);
  if (count > 0)
    CALL(library_, cudnnBackendGetAttribute, whole, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, &count, parts.data());
  parts.resize(count);
  return parts;
}

std::vector<Descriptor> Backend::configurations(Descriptor graph, cudnnBackendHeurMode_t mode) {
  return parts_of(make(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph},
                                                             {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode}}),
                  CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
}

std::vector<int> Backend::notes_of(Descriptor configuration) {
  Descriptor engine = parts_of(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR).at(0);
  std::vector<int> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  std::int64_t count = 0;
  CALL(library_, cudnnBackendGetAttribute, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
       std::ssize(notes), &count, notes.data());
  notes.resize(count);
  return notes;
}

Descriptor Backend::plan(Descriptor configuration) {
  return make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
              {{CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration},
               {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{library_.handle()}}});
}

std::int64_t Backend::workspace_bytes(Descriptor plan) const {
  std::int64_t bytes = 0;
  CALL(library_, cudnnBackendGetAttribute, plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, nullptr,
       &bytes);
  return bytes;
}

Descriptor Backend::pack(const std::vector<std::int64_t>& uids, const std::vector<void*>& pointers, void* workspace) {
  return make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
              {{CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, uids},
               {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers},
               {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, std::vector{workspace}}});
}

void Backend::execute(Descriptor plan, Descriptor pack) const {
  CALL(library_, cudnnBackendExecute, library_.handle(), plan, pack);
}

}  // namespace tierdnn::tools

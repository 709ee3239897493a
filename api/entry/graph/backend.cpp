/// @file
/// The graph API's entry points.
#include "api/entry/graph/records.hpp"

using namespace tierdnn;
using backend::Holder;
using backend::holder_of;

namespace {

const backend::Object& finalized(cudnnBackendDescriptor_t descriptor, backend::DescriptorKind kind, const char* name) {
  const backend::Object& object = *holder_of(descriptor, name).object;
  if (object.kind.kind != kind) {
    refuse(CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "{} is a descriptor of kind '{}'", name, object.kind.name);
  }
  if (!object.is_final) refuse(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "{} is not finalized", name);
  return object;
}

void fill_in(std::span<const backend::Shared> objects, const cudnnBackendDescriptor_t* descriptors) {
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const backend::Kind& given = holder_of(descriptors[i], "a descriptor to fill in").object->kind;
    if (&given != &objects[i]->kind) {
      refuse(CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "the descriptor to fill in is of kind '{}', but must be '{}'",
             given.name, objects[i]->kind.name);
    }
  }
  for (std::size_t i = 0; i < objects.size(); ++i) {
    *static_cast<Holder*>(descriptors[i]) = {std::const_pointer_cast<backend::Object>(objects[i]), true};
  }
}

}  // namespace

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind, cudnnBackendDescriptor_t* descriptor) {
  return entry([&] {
    REQUIRE_NON_NULL(descriptor);
    *descriptor = new Holder{std::make_shared<backend::Object>(kind)};
  });
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  return entry([&] { delete &holder_of(descriptor, "descriptor"); });
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* elements) {
  return entry([&] { holder_of(descriptor, "descriptor").object->set(attribute, type, count, elements); });
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  return entry([&] {
    Holder& holder = holder_of(descriptor, "descriptor");
    if (!std::exchange(holder.was_filled, false)) finalize(*holder.object);  // Some programs finalize what we fill in.
  });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
                                       cudnnBackendAttributeType_t type, int64_t capacity, int64_t* count,
                                       void* elements) {
  return entry([&] {
    if (attribute == CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED) {
      throw ExpectedRefusal(CUDNN_STATUS_NOT_SUPPORTED, "an engine's shared memory is not known before it runs");
    }
    const backend::Shared object = holder_of(descriptor, "descriptor").object;
    if (!object->is_final)
      refuse(CUDNN_STATUS_NOT_INITIALIZED, "the descriptor ({}) is not finalized", object->kind.name);
    const backend::Attribute& known = object->kind.attribute(attribute);
    require(capacity >= 0, "capacity is {}", capacity);
    require(count != nullptr || elements != nullptr, "count and elements are both null");

    backend::Setting room;
    const backend::Setting* setting = look_up(*object, attribute, room);
    if (const backend::AttributeType own = setting ? setting->type : known.type; type != own) {
      refuse(CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "{} is of type {}, not {}", known.spelling, static_cast<int>(own),
             static_cast<int>(type));
    }
    const std::int64_t all = setting ? setting->count : 0, given = elements ? std::min(all, capacity) : 0;
    if (given > 0 && type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      fill_in(std::span(setting->objects).first(given), static_cast<cudnnBackendDescriptor_t*>(elements));
    } else if (given > 0) {
      std::memcpy(elements, setting->bytes.data(), given * backend::size_of_element(type));
    }
    if (count) *count = elements ? given : all;
  });
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack) {
  return entry([&] {
    const backend::Object& ready = finalized(plan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, "plan");
    ready.executable->run(handle_of(handle), finalized(pack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, "pack").pack,
                          [&](const graph::Executable::Variant& variant) { return record_graph(ready, variant); });
  });
}

#include "api/entry/graph/object.hpp"

namespace tierdnn::backend {

std::int64_t Setting::whole(std::int64_t i) const {
  const std::size_t size = size_of_element(type);
  if (size == 1) return type == CUDNN_TYPE_BOOLEAN ? bytes[i] != 0 : bytes[i];
  return size == 4 ? element<std::int32_t>(i) : element<std::int64_t>(i);
}

double Setting::number(std::int64_t i) const {
  if (type == CUDNN_TYPE_FLOAT) return element<float>(i);
  if (type == CUDNN_TYPE_DOUBLE) return element<double>(i);
  if (type != CUDNN_TYPE_FRACTION) return static_cast<double>(whole(i));
  const auto [numerator, denominator] = element<cudnnFraction_t>(i);
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

const Attribute& Object::settable(int name, int type, std::int64_t count) const {
  require(!is_final, "the descriptor ({}) has been finalized, so it cannot be set", kind.name);
  const Attribute& attribute = kind.attribute(name);
  require(attribute.role != Attribute::Role::answer, "{} can only be read", attribute.spelling);
  if (type != attribute.type && type != attribute.other_type && !kind.attributes.empty()) {
    refuse(CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "{} is of type {}, not {}", attribute.spelling,
           static_cast<int>(attribute.type), type);
  }
  require(count >= 0, "{} is given {} elements", attribute.spelling, count);
  if (count > attribute.most) {
    refuse(attribute.most > 1 ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_BAD_PARAM,
           "{} is given {} elements, but takes {} at most", attribute.spelling, count, attribute.most);
  }
  return attribute;
}

void Object::set(int name, int type, std::int64_t count, const void* elements) {
  const Attribute& attribute = settable(name, type, count);
  require(elements != nullptr || count == 0, "the elements of {} are null", attribute.spelling);
  const std::size_t size = size_of_element(type);
  Setting setting{name, static_cast<AttributeType>(type), count};
  if (count > 0) setting.bytes.assign(static_cast<const char*>(elements), count * size);

  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    std::vector<Shared> objects(count);
    for (std::int64_t i = 0; i < count; ++i)
      objects[i] = holder_of(setting.element<void*>(i), attribute.spelling).object;
    return set(name, std::move(objects));
  }
  for (std::int64_t i = 0; size == 4 && i < count; ++i)
    require_in_enumeration(attribute, setting.type, setting.whole(i));
  if (type == CUDNN_TYPE_HANDLE && count > 0 && setting.element<void*>(0))
    target.emplace(*setting.element<cudnnHandle_t>(0));
  put(std::move(setting));
}

void Object::set(int name, std::vector<Shared> objects) {
  const Attribute& attribute = settable(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(objects));
  const Kind& wanted = kind_of(attribute.part_kind);
  for (const Shared& object : objects) {
    if (wanted.is_node ? !object->kind.is_node : &object->kind != &wanted) {
      refuse(CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "{} takes a descriptor of kind '{}', not '{}'", attribute.spelling,
             wanted.is_node ? "node" : wanted.name, object->kind.name);
    }
    if (!object->is_final) {
      refuse(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "{} is given a descriptor that is not finalized",
             attribute.spelling);
    }
    require(name != CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC || !object->find(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC),
            "a ragged tensor's offsets are ragged themselves");
  }
  put({name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(objects), {}, std::move(objects)});
}

void Object::answer(AttributeName name, std::vector<Shared> objects) {
  put({name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(objects), {}, std::move(objects)});
}

void Object::put(Setting setting) {
  std::erase_if(settings, [&](const Setting& old) { return old.name == setting.name; });
  settings.reserve(4);
  if (setting.count > 0) settings.push_back(std::move(setting));
}

const Setting* Object::find(AttributeName name) const {
  const auto found = std::ranges::find(settings, int{name}, &Setting::name);
  return found == settings.end() ? nullptr : &*found;
}

std::int64_t Object::whole(AttributeName name, std::int64_t fallback) const {
  const Setting* setting = find(name);
  return setting ? setting->whole() : fallback;
}

Shared Object::part(AttributeName name) const {
  const Setting* setting = find(name);
  return setting ? setting->objects[0] : nullptr;
}

Holder& holder_of(cudnnBackendDescriptor_t descriptor, const char* name) {
  if (descriptor == nullptr) refuse(CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "{} is null", name);
  return *static_cast<Holder*>(descriptor);
}

}  // namespace tierdnn::backend

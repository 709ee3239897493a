#include "api/entry/graph/json.hpp"

#include <map>

#include <nlohmann/json.hpp>

namespace tierdnn::backend {
namespace {

using Json = nlohmann::json;

constexpr const char* plan_format = "tierdnn.plan";
constexpr int plan_version = 1;

bool is_real(int type) { return type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_DOUBLE; }

/// Lists each descriptor once, after those that it names. Kinds, attributes and types go by cuDNN's numbers.
class Saver {
 public:
  std::size_t add(const Object& object) {
    if (const auto known = positions_.find(&object); known != positions_.end()) return known->second;
    Json settings = Json::array();
    for (const Setting& setting : object.settings) {
      if (setting.type == CUDNN_TYPE_HANDLE) continue;
      settings.push_back(Json::array({setting.name, static_cast<int>(setting.type), elements_of(setting)}));
    }
    descriptors.push_back({{"kind", static_cast<int>(object.kind.kind)}, {"set", std::move(settings)}});
    return positions_[&object] = descriptors.size() - 1;
  }

  Json descriptors = Json::array();

 private:
  Json elements_of(const Setting& setting) {
    Json elements = Json::array();
    for (std::int64_t i = 0; i < setting.count; ++i) {
      if (setting.type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        elements.push_back(add(*setting.objects[i]));
      } else if (setting.type == CUDNN_TYPE_FRACTION) {
        for (const int half : {0, 1}) elements.push_back(setting.element<std::int64_t>(2 * i + half));
      } else if (is_real(setting.type)) {  // JSON has no number for infinity.
        const double number = setting.number(i);
        elements.push_back(std::isfinite(number) ? Json(number) : Json(std::to_string(number)));
      } else {
        elements.push_back(setting.whole(i));
      }
    }
    return elements;
  }

  std::map<const Object*, std::size_t> positions_;
};

const Json::array_t& list_in(const Json& json) { return json.get_ref<const Json::array_t&>(); }

void load_setting(Object& object, const Json& setting, const std::vector<Shared>& earlier) {
  const int name = setting.at(0).get<int>(), type = setting.at(1).get<int>();
  require(type != CUDNN_TYPE_HANDLE && type != CUDNN_TYPE_VOID_PTR, "the text has a pointer");
  const std::size_t size = size_of_element(type);
  std::vector<Shared> objects;
  std::string bytes;
  const auto append = [&](auto value) {
    bytes.append(reinterpret_cast<const char*>(&value), std::min(size, sizeof value));
  };
  for (const Json& element : list_in(setting.at(2))) {
    if (is_real(type)) {
      const double number =
          element.is_string() ? std::strtod(element.get<std::string>().c_str(), nullptr) : element.get<double>();
      type == CUDNN_TYPE_FLOAT ? append(static_cast<float>(number)) : append(number);
      continue;
    }
    require(element.is_number_integer(), "attribute {} has an element that is not a whole number", name);
    if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      append(element.get<std::int64_t>());  // Its low bytes come first.
      continue;
    }
    require(element.get<std::size_t>() < earlier.size(), "attribute {} names a descriptor that does not come before it",
            name);
    objects.push_back(earlier[element.get<std::size_t>()]);
  }
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) return object.set(name, std::move(objects));
  object.set(name, type, static_cast<std::int64_t>(bytes.size() / size), bytes.data());
}

}  // namespace

std::string save_plan(const Object& plan, const CallRecord* call) {
  Saver saver;
  saver.add(*graph_of_plan(plan));
  Json whole{{"format", plan_format},
             {"version", plan_version},
             {"rung", std::string(plan.engine.rung)},
             {"strict", plan.engine.is_strict()}};
  whole["descriptors"] = std::move(saver.descriptors);
  if (call) {
    whole["call"] = {{"scalars", call->scalars},
                     {"lengths", call->lengths},
                     {"problems", call->problems},
                     {"lead", call->lead},
                     {"rung", call->rung}};
  }
  return whole.dump();
}

LoadedPlan load_plan(std::string_view text) try {
  const auto is_small = [](const Json& json) {
    return json.is_number_unsigned() && json.get<std::uint64_t>() < 1 << 16;
  };
  const Json whole = Json::parse(text.substr(0, text.find('\0')));
  require(whole.is_object() && whole.contains("format") && whole["format"] == plan_format,
          "the text is not a plan of TierDNN's; one that NVIDIA's cuDNN saved must be built again");
  if (whole.at("version") != plan_version) {
    refuse(CUDNN_STATUS_SERIALIZATION_VERSION_MISMATCH, "the plan is not of version {}, which this library reads",
           plan_version);
  }
  std::vector<Shared> objects;
  for (const Json& descriptor : list_in(whole.at("descriptors"))) {
    require(is_small(descriptor.at("kind")), "a descriptor's kind is not a small whole number");
    const auto object = std::make_shared<Object>(descriptor.at("kind").get<int>());
    const bool is_last = &descriptor == &list_in(whole.at("descriptors")).back();
    const DescriptorKind kind = object->kind.kind;
    require(
        is_last == (kind == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) && kind != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        "the descriptors must be those of one graph, and end with it");
    for (const Json& setting : list_in(descriptor.at("set"))) {
      require(is_small(setting.at(0)) && is_small(setting.at(1)),
              "an attribute or its type is not a small whole number");
      load_setting(*object, setting, objects);
    }
    finalize(*object);
    objects.push_back(object);
  }
  require(!objects.empty(), "the plan has no descriptors");
  return {objects.back(), whole.at("rung").get<std::string>(), whole.at("strict").get<bool>()};
} catch (const Json::exception& failure) {
  refuse(CUDNN_STATUS_BAD_PARAM, "the plan's JSON cannot be read: {}", failure.what());
}

}  // namespace tierdnn::backend

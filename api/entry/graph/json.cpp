#include "api/entry/graph/json.hpp"

#include <charconv>
#include <map>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace tierdnn::backend {
namespace {

using Json = nlohmann::json;

constexpr const char* plan_format = "tierdnn.plan";
constexpr int plan_version = 1;

bool is_real(int type) { return type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_DOUBLE; }

/// Lists each descriptor once, after those that it names. Kinds, attributes and types go by cuDNN's numbers.
/// No text here needs escaping, and a tree of nlohmann's would take longer to build than the plan did.
class Saver {
 public:
  void add(const Object& object) {
    if (positions_.contains(&object)) return;
    for (const Setting& setting : object.settings) {
      for (const Shared& other : setting.objects) add(*other);
    }
    write(positions_.empty() ? R"({"kind":)" : R"(,{"kind":)", object.kind.kind);
    descriptors += R"(,"set":[)";
    for (const Setting& setting : object.settings) {
      if (setting.type == CUDNN_TYPE_HANDLE) continue;
      write(descriptors.back() == '[' ? "[" : ",[", setting.name);
      write(",", setting.type);
      for (std::int64_t i = 0; i < setting.count; ++i) write_element(i == 0 ? ",[" : ",", setting, i);
      descriptors += "]]";
    }
    descriptors += "]}";
    positions_.emplace(&object, positions_.size());
  }

  std::string descriptors;

 private:
  void write(const char* before, std::int64_t number) { descriptors.append(before).append(std::to_string(number)); }

  void write_element(const char* before, const Setting& setting, std::int64_t i) {
    if (setting.type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      write(before, positions_.at(setting.objects[i].get()));
    } else if (setting.type == CUDNN_TYPE_FRACTION) {
      write(before, setting.element<cudnnFraction_t>(i).numerator);
      write(",", setting.element<cudnnFraction_t>(i).denominator);
    } else if (is_real(setting.type)) {  // As a string, since JSON has no number for infinity.
      descriptors += fmt::format(R"({}"{}")", before, setting.number(i));
    } else {
      write(before, setting.whole(i));
    }
  }

  std::map<const Object*, std::int64_t> positions_;
};

template <class Value>
std::string pairs_text(const std::vector<std::pair<std::int64_t, Value>>& pairs) {
  std::string list;
  for (const auto& [uid, value] : pairs) list += fmt::format("{}[{},{}]", list.empty() ? "" : ",", uid, value);
  return list;
}

double real_in(const Json& element) {
  const auto& text = element.get_ref<const std::string&>();
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc() && end == text.data() + text.size(), "'{}' is not a number", text);
  return number;
}

const Json::array_t& list_in(const Json& json) { return json.get_ref<const Json::array_t&>(); }

void load_setting(Object& object, const Json& setting, const std::vector<Shared>& earlier) {
  const int name = setting.at(0).get<int>(), type = setting.at(1).get<int>();
  require(type != CUDNN_TYPE_HANDLE && type != CUDNN_TYPE_VOID_PTR, "the text has a pointer");
  const std::size_t size = size_of_element(type);
  std::vector<Shared> objects;
  std::string bytes;
  const auto keep = [&](auto value) {
    bytes.append(reinterpret_cast<const char*>(&value), std::min(size, sizeof value));
  };
  for (const Json& element : list_in(setting.at(2))) {
    if (is_real(type)) {
      const double number = real_in(element);
      type == CUDNN_TYPE_FLOAT ? keep(static_cast<float>(number)) : keep(number);
      continue;
    }
    require(element.is_number_integer(), "attribute {} has an element that is not a whole number", name);
    if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      keep(element.get<std::int64_t>());  // Its low bytes come first.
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
  std::string text =
      fmt::format(R"({{"format":"{}","version":{},"rung":"{}","strict":{},"descriptors":[{}])", plan_format,
                  plan_version, plan.engine.rung, plan.engine.is_strict(), saver.descriptors);
  if (call) {
    text += fmt::format(R"(,"call":{{"scalars":[{}],"lengths":[{}],"problems":["{}"],"lead":"{}","rung":"{}"}})",
                        pairs_text(call->scalars), pairs_text(call->lengths), fmt::join(call->problems, R"(",")"),
                        call->lead, call->rung);
  }
  return text + '}';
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

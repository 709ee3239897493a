#include "tools/command/recorded_graph.hpp"

#include <cstring>
#include <fstream>

#include <nlohmann/json.hpp>

#include "tools/common/bad_input.hpp"
#include "tools/problems/values.hpp"

namespace tierdnn::tools {
namespace {

template <class T>
Setting setting_of(const nlohmann::json& saved, const std::vector<T>& elements) {
  return {saved[0].get<cudnnBackendAttributeName_t>(), saved[1].get<cudnnBackendAttributeType_t>(), elements};
}

Setting setting_in(const nlohmann::json& saved) {
  Values numbers;
  for (const nlohmann::json& element : saved[2]) {
    numbers.push_back(element.is_string() ? std::stod(element.get<std::string>()) : element.get<double>());
  }
  switch (saved[1].get<int>()) {
    case CUDNN_TYPE_FLOAT: return setting_of(saved, std::vector<float>(numbers.begin(), numbers.end()));
    case CUDNN_TYPE_DOUBLE: return setting_of(saved, numbers);
    case CUDNN_TYPE_BOOLEAN: return setting_of(saved, std::vector<char>(numbers.begin(), numbers.end()));
    case CUDNN_TYPE_FRACTION:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: {
      Setting setting = setting_of(saved, saved[2].get<std::vector<std::int64_t>>());
      if (setting.type == CUDNN_TYPE_FRACTION) setting.count /= 2;
      return setting;
    }
    default: return setting_of(saved, std::vector<int>(numbers.begin(), numbers.end()));
  }
}

}  // namespace

RecordedGraph::RecordedGraph(const std::string& path) {
  std::ifstream file(path);
  if (!std::getline(file, text_)) reject("{}, which records a graph, cannot be read", path);
  const auto whole = nlohmann::json::parse(text_);
  if (whole.at("version") != 1) reject("{} was written by another version of TierDNN", path);
  const nlohmann::json& call = whole.at("call");
  problems = call.at("problems").get<std::vector<std::string>>();
  lead = call.at("lead");
  rung = call.at("rung");
  is_strict_ = whole.at("strict");
  for (const nlohmann::json& pair : call.at("scalars")) scalars_[pair[0]] = pair[1];
  for (const nlohmann::json& pair : call.at("lengths")) lengths_[pair[0]] = pair[1];

  for (const nlohmann::json& saved : whole.at("descriptors")) {
    Recorded& descriptor = descriptors_.emplace_back(Recorded{saved.at("kind").get<cudnnBackendDescriptorType_t>()});
    for (const nlohmann::json& setting : saved.at("set")) descriptor.settings.push_back(setting_in(setting));
    if (descriptor.kind != CUDNN_BACKEND_TENSOR_DESCRIPTOR) continue;

    std::map<int, std::vector<std::int64_t>> of{{CUDNN_ATTR_TENSOR_IS_VIRTUAL, {0}}};
    for (const nlohmann::json& setting : saved.at("set")) of[setting[0]] = setting[2].get<std::vector<std::int64_t>>();
    Passed passed{static_cast<cudnnDataType_t>(of[CUDNN_ATTR_TENSOR_DATA_TYPE][0]), 1};
    for (std::size_t axis = 0; axis < of[CUDNN_ATTR_TENSOR_STRIDES].size(); ++axis) {
      passed.elements += (of[CUDNN_ATTR_TENSOR_DIMENSIONS][axis] - 1) * of[CUDNN_ATTR_TENSOR_STRIDES][axis];
    }
    if (passed.type == CUDNN_DATA_INT64) passed = {CUDNN_DATA_INT32, 2 * passed.elements};
    if (of[CUDNN_ATTR_TENSOR_IS_VIRTUAL][0] == 0) tensors_[of[CUDNN_ATTR_TENSOR_UNIQUE_ID][0]] = passed;
  }
}

std::vector<Descriptor> RecordedGraph::plans_on(const Library& library, Backend& backend) const {
  const std::vector handle{library.handle()};
  if (library.is_tierdnn()) {
    return {backend.make(
        CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        {{CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle},
         {CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::vector(text_.begin(), text_.end())}})};
  }
  std::vector<Descriptor> made;
  for (auto [kind, settings] : descriptors_) {
    for (Setting& setting : settings) {
      if (setting.type != CUDNN_TYPE_BACKEND_DESCRIPTOR) continue;
      std::vector<std::int64_t> positions(setting.count);
      std::memcpy(positions.data(), setting.bytes.data(), setting.bytes.size());
      std::vector<Descriptor> others(setting.count);
      for (std::size_t i = 0; i < others.size(); ++i) others[i] = made.at(positions[i]);
      setting = {setting.name, setting.type, others};
    }
    if (kind == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      settings.emplace_back(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle);
    made.push_back(backend.make(kind, settings));
  }

  constexpr std::size_t most_plans = 10;  // As many as PyTorch times.
  const bool shuns_tf32 = is_strict_ && lead.find("math=fma") != std::string::npos;
  const auto is_shunned = [&](int note) {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           (shuns_tf32 && note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
           (is_strict_ && !shuns_tf32 && note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  };
  std::vector<Descriptor> plans;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (Descriptor configuration : backend.configurations(made.back(), mode)) {
      try {
        if (plans.size() < most_plans && std::ranges::none_of(backend.notes_of(configuration), is_shunned)) {
          plans.push_back(backend.plan(configuration));
        }
      } catch (const Error&) {
        continue;  // An engine may decline only now.
      }
    }
    if (!plans.empty()) return plans;
  }
  throw Error(CUDNN_STATUS_NOT_SUPPORTED, "no engine takes the graph");
}

double RecordedGraph::seconds_on(const Library& library, const Handle& handle) const {
  std::vector<Memory> memory;
  std::map<std::int64_t, std::uint64_t> scalars = scalars_;
  std::vector<std::int64_t> uids;
  std::vector<void*> pointers;
  for (const auto& [uid, passed] : tensors_) {
    uids.push_back(uid);
    if (scalars.contains(uid)) {
      pointers.push_back(&scalars[uid]);
      continue;
    }
    pointers.push_back(memory.emplace_back(handle, passed.elements * element_type(passed.type).bytes).data());
    fill_by_repeating(handle, pointers.back(), passed.elements, passed.type,
                      lengths_.contains(uid) ? Values{1.0 * lengths_.at(uid)}
                                             : seeded_values(std::to_string(uid), repeated_values, "normal"));
  }

  Backend backend(library);
  double best = HUGE_VAL;
  for (Descriptor plan : plans_on(library, backend)) {
    try {
      const Memory workspace(handle, backend.workspace_bytes(plan));
      Descriptor pack = backend.pack(uids, pointers, workspace.data());
      best = std::min(best, handle.time([&] { backend.execute(plan, pack); }));
    } catch (const Error&) {
      if (library.is_tierdnn()) throw;  // Otherwise its workspace may be too large, and another will do.
    }
  }
  if (best == HUGE_VAL) throw Error(CUDNN_STATUS_NOT_SUPPORTED, "none of its plans ran");
  return best;
}

}  // namespace tierdnn::tools

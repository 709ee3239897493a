/// @file
/// What each kind of descriptor does when it is finalized.
#include "api/entry/graph/json.hpp"
#include "api/entry/graph/reading.hpp"

namespace tierdnn::backend {
namespace {

/// A graph without a handle is planned for what a new one would be.
graph::Target target_of(const Object& graph) {
  if (graph.target) return *graph.target;
  Handle handle;
  return graph::Target(handle);
}

void finalize_graph(Object& object) {
  try {
    object.graph = std::make_shared<graph::Graph>(read_graph(object));
  } catch (const Refusal& refusal) {
    if (refusal.status != CUDNN_STATUS_NOT_SUPPORTED) throw;
    object.declined = refusal.what();
  }
}

const graph::Graph& taken_graph(const Object& graph) {
  require_support(graph.declined.empty(), "{}", graph.declined);
  return *graph.graph;
}

void describe_engine(Object& object, graph::Engine engine) {
  object.answer<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, engine.notes);
  object.engine = std::move(engine);
}

Shared configuration_of(const Shared& graph, const graph::Engine& chosen) {
  const auto engine = std::make_shared<Object>(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  engine->answer(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph});
  engine->answer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, chosen.index);
  describe_engine(*engine, chosen);
  engine->is_final = true;
  const auto configuration = std::make_shared<Object>(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  configuration->set(CUDNN_ATTR_ENGINECFG_ENGINE, {engine});
  finalize(*configuration);
  return configuration;
}

/// For a graph that we decline, the list is empty and the call succeeds. That is what makes a client fall back.
void finalize_heuristics(Object& object) {
  const Shared graph = object.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  std::vector<Shared> results;
  try {
    for (const graph::Engine& engine : offer_engines(taken_graph(*graph), target_of(*graph))) {
      results.push_back(configuration_of(graph, engine));
    }
  } catch (const Refusal& refusal) {
    if (refusal.status != CUDNN_STATUS_NOT_SUPPORTED) throw;
    record_failure("no engine takes the graph");
  }
  object.answer(CUDNN_ATTR_ENGINEHEUR_RESULTS, std::move(results));
}

void finalize_engine(Object& object) {
  const Shared graph = object.part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH);
  describe_engine(object,
                  engine_at(taken_graph(*graph), target_of(*graph), object.whole(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)));
}

void finalize_configuration(Object& object) {
  require_support(!object.find(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES), "TierDNN's engines have no knobs");
  object.engine = object.part(CUDNN_ATTR_ENGINECFG_ENGINE)->engine;
  object.answer(CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, static_cast<std::int64_t>(object.engine.workspace_bytes));
}

void finalize_plan(Object& object) {
  const Setting* text = object.find(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION);
  require(text || object.find(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG),
          "a plan needs an engine configuration, or its JSON");
  if (text) {
    const auto [graph, rung, strict] = load_plan(text->bytes);
    const graph::Engine engine = engine_named(taken_graph(*graph), target_of(object), rung, strict);
    object.answer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration_of(graph, engine)});
  }
  object.engine = object.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)->engine;
  object.executable = std::make_shared<graph::Executable>(graph_of_plan(object)->graph, object.engine);
  object.answer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, static_cast<std::int64_t>(object.engine.workspace_bytes));
}

void finalize_pack(Object& object) {
  const Setting &uids = *object.find(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS),
                &data = *object.find(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  require(uids.count == data.count, "the pack has {} uids, but {} pointers", uids.count, data.count);
  require_support(!object.find(CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS),
                  "TierDNN leaves out changing a plan's shapes; build a new plan, which is quick");
  auto& pointers = object.pack.pointers;
  pointers.resize(uids.count);
  for (std::int64_t i = 0; i < uids.count; ++i) pointers[i] = {uids.element<std::int64_t>(i), data.element<void*>(i)};
  std::ranges::sort(pointers);
  for (std::size_t i = 1; i < pointers.size(); ++i) {
    require(pointers[i].first != pointers[i - 1].first, "the pack has uid {} twice", pointers[i].first);
  }
  if (const Setting* workspace = object.find(CUDNN_ATTR_VARIANT_PACK_WORKSPACE))
    object.pack.workspace = workspace->element<void*>(0);
}

/// We compile no kernels and plan for the device that is there, so these have nothing to keep.
void finalize_empty_store(Object& object, AttributeName text) {
  if (!object.find(text)) object.answer<char>(text, CUDNN_TYPE_CHAR, R"({"format":"tierdnn.empty","version":1})");
}

}  // namespace

void finalize(Object& object) {
  require(!object.is_final, "the descriptor ({}) has been finalized already", object.kind.name);
  for (const Attribute& attribute : object.kind.attributes) {
    require(!attribute.required || object.find(attribute.name), "the descriptor ({}) lacks {}", object.kind.name,
            attribute.spelling);
  }
  switch (object.kind.kind) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR: check_tensor(object); break;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR: finalize_graph(object); break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: finalize_heuristics(object); break;
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR: finalize_engine(object); break;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR: finalize_configuration(object); break;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: finalize_plan(object); break;
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR: finalize_pack(object); break;
    case CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR:
      finalize_empty_store(object, CUDNN_ATTR_KERNEL_CACHE_JSON_REPRESENTATION);
      break;
    case CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR:
      finalize_empty_store(object, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION);
      break;
    default: check_node(object);
  }
  object.is_final = true;
}

const Setting* look_up(const Object& object, AttributeName name, Setting& room) {
  if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) {
    const std::string text = save_plan(object) + '\0';
    return &(room = {name, CUDNN_TYPE_CHAR, std::ssize(text), text});
  }
  if (name == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT) {
    const std::int64_t count = object.graph ? engine_count(*object.graph, target_of(object)) : 0;
    return &(room = {name, CUDNN_TYPE_INT64, 1, std::string(reinterpret_cast<const char*>(&count), sizeof count)});
  }
  const bool is_flag = object.kind.attribute(name).type == CUDNN_TYPE_BOOLEAN;
  return object.find(name) || !is_flag ? object.find(name)
                                       : &(room = {name, CUDNN_TYPE_BOOLEAN, 1, std::string(1, '\0')});
}

Shared graph_of_plan(const Object& plan) {
  const Shared engine = plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)->part(CUDNN_ATTR_ENGINECFG_ENGINE);
  return engine->part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH);
}

}  // namespace tierdnn::backend

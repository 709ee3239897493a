#include "api/graph/engine.hpp"

#include <map>

#include "api/runtime/ladder.hpp"

namespace tierdnn::graph {
namespace {

/// A graph as it would run on a target, with any rung for its lead step.
class Survey {
 public:
  Survey(const Graph& graph, const Target& target, bool strict)
      : target_(target), strict_(strict), program_(lower(graph, {target.tier == 2, strict})) {
    plan_steps(program_, {}, [&](const AnyProblem& problem, const Request& request) { return plan(problem, request); });
  }

  bool is_strict_anyway() const { return !program_.may_use_tf32 && !program_.may_vary; }
  const Step& lead() const { return program_.steps[program_.lead()]; }
  std::vector<const Rung*> ladder() const {
    return ladder_of(target_.tier, target_.module, lead().problem.operation().name);
  }

  /// Why the rung is no engine for this graph, or null.
  const char* objection_to(const Rung& rung) const {
    if (rung.info.ask_every_call) return "it must be asked at every call";
    return rung.applies(lead().problem.fields(), context()).reason_to_decline;
  }
  double cost_of(const Rung& rung) const { return rung.cost(lead().problem.fields(), context()); }

  /// `place` counts from 1, and 0 is the ladder's choice, which must be asked for first.
  Engine engine(int place) {
    Engine engine{2 * place + strict_};
    if (place > 0) {
      engine.rung = ladder()[place - 1]->info.name;
      Step& step = program_.steps[program_.lead()];
      step.plan = plan(step.problem, {unlimited, {}, true, engine.rung});
      lay_out_workspace(program_);
    }
    engine.workspace_bytes = program_.workspace_bytes;

    const auto any_step = [&](const auto& test) { return std::ranges::any_of(program_.steps, test); };
    const auto multiplies_16_bits = [](const Step& step) {
      return step.plan->rung->info.tensor_cores && size_of(step.problem.operands()[0].tensor->type) == 2;
    };
    if (program_.may_use_tf32 || any_step(multiplies_16_bits)) engine.notes.push_back(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
    if (program_.may_vary) engine.notes.push_back(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
    if (any_step([](const Step& step) { return step.plan->rung->info.name == std::string_view("winograd"); })) {
      engine.notes.push_back(CUDNN_NUMERICAL_NOTE_WINOGRAD);
    }
    return engine;
  }

 private:
  Context context() const { return {.device = target_.device}; }

  std::shared_ptr<const Plan> plan(const AnyProblem& problem, const Request& request) const {
    std::vector<const Rung*> rungs = ladder_of(target_.tier, target_.module, problem.operation().name);
    std::erase_if(rungs, [](const Rung* rung) { return rung->info.ask_every_call; });  // They look at a stream.
    return std::make_shared<Plan>(choose_among(rungs, target_.forced_rung, context(), problem, request));
  }

  const Target& target_;
  bool strict_;
  Program program_;
};

// [offer]
/// The ladder's choice, and then its close rivals. A client that times every engine should not wait for a hopeless one.
/// Its clock also sees the host's time, so among very short steps it would choose the fewest launches, not the fastest.
void add_offers(Survey& survey, std::vector<Engine>& engines) {
  constexpr double slack = 2, shortest_timed_microseconds = 20;
  constexpr std::size_t most_rivals = 3;
  engines.push_back(survey.engine(0));
  const std::shared_ptr<const Plan> best = survey.lead().plan;
  if (best->cost < shortest_timed_microseconds) return;
  std::multimap<double, int> rivals;
  int place = 0;
  for (const Rung* rung : survey.ladder()) {
    ++place;
    const bool has_declined = std::ranges::count(best->declined, rung, &Plan::Declined::rung) > 0;
    if (rung == best->rung || has_declined || rung->info.on_request || survey.objection_to(*rung)) continue;
    if (const double cost = survey.cost_of(*rung); std::isfinite(cost) && cost <= slack * best->cost)
      rivals.emplace(cost, place);
  }
  while (rivals.size() > most_rivals) rivals.erase(std::prev(rivals.end()));
  for (const auto& [cost, rival] : rivals) engines.push_back(survey.engine(rival));
}

}  // namespace

std::vector<Engine> offer_engines(const Graph& graph, const Target& target) {
  std::vector<Engine> engines;
  if (target.tier == 2) {
    Survey loose(graph, target, false);
    add_offers(loose, engines);
    if (loose.is_strict_anyway()) return engines;
  }
  Survey strict(graph, target, true);
  add_offers(strict, engines);
  return engines;
}
// [offer]

Target::Target(Handle& handle)
    : tier(handle.tier()),
      module(tier > 0 ? &handle.module() : nullptr),
      device(handle.context().device),
      forced_rung(handle.forced_rung) {}

bool Target::operator==(const Target& other) const {
  const auto fields = [](const Target& t) {
    return std::tie(t.tier, t.module, t.device.is_gpu, t.device.compute_capability, t.device.multiprocessors,
                    t.forced_rung);
  };
  return fields(*this) == fields(other);
}

int engine_count(const Graph& graph, const Target& target) {
  return 2 * (1 + static_cast<int>(Survey(graph, target, false).ladder().size()));
}

Engine engine_at(const Graph& graph, const Target& target, std::int64_t index) {
  Survey survey(graph, target, index % 2 == 1);
  const std::vector<const Rung*> ladder = survey.ladder();
  const std::int64_t count = 2 * (1 + std::ssize(ladder));
  require(index >= 0 && index < count, "the engine's index is {}, but this graph has {} engines on tier {}", index,
          count, target.tier);
  const auto place = static_cast<int>(index / 2);
  if (const char* reason = place > 0 ? survey.objection_to(*ladder[place - 1]) : nullptr) {
    refuse(CUDNN_STATUS_NOT_SUPPORTED, "engine {} is the rung {}, which declines: {}", index,
           ladder[place - 1]->info.name, reason);
  }
  return survey.engine(place);
}

Engine engine_named(const Graph& graph, const Target& target, std::string_view rung, bool strict) {
  Survey survey(graph, target, strict);
  const std::vector<const Rung*> ladder = survey.ladder();
  const auto found = std::ranges::find_if(ladder, [&](const Rung* own) { return own->info.name == rung; });
  return survey.engine(
      found == ladder.end() || survey.objection_to(**found) ? 0 : static_cast<int>(found - ladder.begin()) + 1);
}

void plan_steps(Program& program, std::string_view lead_rung,
                const std::function<std::shared_ptr<const Plan>(const AnyProblem&, const Request&)>& planner) {
  const Step* lead = &program.steps[program.lead()];
  for (Step& step : program.steps) {
    // As a query, since a program's own rungs would be shown the stand-ins for pointers.
    step.plan = planner(step.problem, {unlimited, {}, true, &step == lead ? lead_rung : std::string_view()});
  }
  lay_out_workspace(program);
}

}  // namespace tierdnn::graph

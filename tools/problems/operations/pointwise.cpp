/// @file
/// The problem line for a pointwise chain, which goes through the graph API with a node for each step.
#include <algorithm>
#include <cmath>
#include <sstream>

#include "api/contract/pointwise_modes.hpp"
#include "tools/common/bad_input.hpp"
#include "tools/problems/backend.hpp"
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

std::vector<std::string> pieces_of(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  if (pieces.empty()) reject("steps has an empty step");
  return pieces;
}

class ChainLine {
 public:
  explicit ChainLine(Trial& t) : t_(t), dims_(t.line.integers("x")), backend_(t.library) {
    if (!t.line.has("steps")) reject("pointwise needs steps=..., such as steps=add:a:b,relu:0");
    std::vector<std::string> steps = pieces_of(t.line.options().at("steps"), ',');
    if (steps.back() == "const") steps.push_back("identity:" + std::to_string(steps.size() - 1));  // It is no node.
    for (const std::string& step : steps) add_step(pieces_of(step, ':'), results_.size() + 1 == steps.size());
  }

  Work::Ways plan() {
    const std::vector<Descriptor> offered = backend_.configurations(backend_.graph(nodes_));
    if (offered.empty()) throw Error(CUDNN_STATUS_NOT_SUPPORTED, "no engine takes the graph");
    Descriptor plan = backend_.plan(offered[0]);
    Descriptor pack = backend_.pack(uids_, pointers_, t_.scratch(backend_.workspace_bytes(plan)).data);
    return {[this, plan, pack] { backend_.execute(plan, pack); }};
  }

 private:
  Descriptor passed(const Arrangement& arrangement, void* data, Backend::Storage storage = Backend::Storage::memory) {
    uids_.push_back(next_uid_++);
    pointers_.push_back(data);
    return backend_.tensor(uids_.back(), arrangement, storage);
  }

  Descriptor operand(const std::string& name) {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (name == std::to_string(i)) return results_[i];
    }
    if (name.size() != 1 || name[0] < 'a' || name[0] > 'g')
      reject("'{}' is neither an input, a to g, nor an earlier step's number", name);
    if (!inputs_.contains(name)) {
      const Dims dims = t_.line.has(name + ".dims") ? t_.line.integers(name + ".dims") : dims_;
      const Argument input = t_.input(name, dims, {.written = name == "a" && t_.in_place()});
      if (name == "a") first_input_ = input;
      inputs_[name] = passed(t_.buffer(name).arrangement(), input.data);
    }
    return inputs_[name];
  }

  Descriptor result(cudnnDataType_t type, bool is_last) {
    if (!is_last)
      return backend_.tensor(next_uid_++, {type, dims_, strides_of(dims_, t_.layout)}, Backend::Storage::is_virtual);
    if (t_.in_place() && (!first_input_.data || t_.buffer("a").arrangement().dims != dims_))
      reject("in_place=1 needs an input a of x's sizes");
    const Argument y = t_.output_over(first_input_, "y", dims_);
    return passed(t_.buffer(t_.in_place() ? "a" : "y").arrangement(), y.data);
  }

  void add_step(const std::vector<std::string>& words, bool is_last) {
    const std::string prefix = "step" + std::to_string(results_.size()) + '.';
    const cudnnDataType_t type = is_last ? t_.type : type_in(t_.line, prefix + "type", t_.wide_type);
    const double coef = t_.line.number(prefix + "coef", 0);
    if (words[0] == "const") {
      void* bytes = &constants_.emplace_back();
      element_type(type).encode(coef, static_cast<std::byte*>(bytes));
      return results_.push_back(
          passed({type, Dims(dims_.size(), 1), Dims(dims_.size(), 1)}, bytes, Backend::Storage::by_value));
    }
    const std::array distributions{"bernoulli", "uniform", "normal"};
    if (const auto* found = std::ranges::find(distributions, words[0]); found != distributions.end()) {
      return add_random(static_cast<int>(found - distributions.begin()), coef, result(type, is_last));
    }

    const auto* mode = std::ranges::find(pointwise_modes, words[0], &PointwiseMode::name);
    if (mode == pointwise_modes.end()) reject("steps has '{}', which is no pointwise function", words[0]);
    if (std::ssize(words) != 1 + mode->operands) reject("{} takes {} operands", mode->name, mode->operands);
    std::vector<Descriptor> operands;
    for (std::size_t i = 1; i < words.size(); ++i) operands.push_back(operand(words[i]));
    results_.push_back(result(type, is_last));
    if (operands.empty()) operands = {results_.back()};

    std::vector<Setting> options{
        {CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, t_.line.number(prefix + "low", 0)},
        {CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, t_.line.number(prefix + "high", HUGE_VAL)},
        {CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION, !t_.line.flag(prefix + "ignore_nan")},
        {CUDNN_ATTR_POINTWISE_AXIS, std::vector<std::int64_t>{std::llround(coef)}}};
    for (const auto name : {CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, CUDNN_ATTR_POINTWISE_ELU_ALPHA,
                            CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, CUDNN_ATTR_POINTWISE_SWISH_BETA}) {
      if (t_.line.has(prefix + "coef")) options.emplace_back(name, coef);
    }
    nodes_.push_back(backend_.pointwise(mode->mode, operands, results_.back(), options));
  }

  void add_random(int distribution, double probability, Descriptor y) {
    Descriptor how = backend_.make(CUDNN_BACKEND_RNG_DESCRIPTOR,
                                   {{CUDNN_ATTR_RNG_DISTRIBUTION, CUDNN_TYPE_RNG_DISTRIBUTION, distribution},
                                    {CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY, probability}});
    nodes_.push_back(
        backend_.make(CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR,
                      {{CUDNN_ATTR_OPERATION_RNG_DESC, how},
                       {CUDNN_ATTR_OPERATION_RNG_SEED, std::vector<std::int64_t>{t_.line.integer("seed", 1)}},
                       {CUDNN_ATTR_OPERATION_RNG_YDESC, y}}));
    results_.push_back(y);
  }

  Trial& t_;
  Dims dims_;
  Backend backend_;
  std::int64_t next_uid_ = 0;
  std::map<std::string, Descriptor> inputs_;
  Argument first_input_{};
  std::deque<double> constants_;
  std::vector<Descriptor> results_, nodes_;
  std::vector<std::int64_t> uids_;
  std::vector<void*> pointers_;
};

Work pointwise_line(Trial& t) {
  const auto plan = [chain = std::make_shared<ChainLine>(t)] { return chain->plan(); };
  return {.operation = "pointwise", .ways = plan(), .plan = plan};
}

}  // namespace

Lines pointwise_lines() { return {{"pointwise", pointwise_line}}; }

}  // namespace tierdnn::tools

#include "tools/problems/trial.hpp"

#include <algorithm>

#include "tools/common/bad_input.hpp"
#include "tools/problems/operations.hpp"
#include "tools/problems/values.hpp"

namespace tierdnn::tools {

cudnnDataType_t type_in(const Line& line, const std::string& key, cudnnDataType_t fallback) {
  std::vector<std::string> names;
  for (const ElementType& type : element_types()) names.emplace_back(type.name);
  return element_types()[line.choice<int>(key, names, element_type(fallback).name)].type;
}

std::string layout_in(const Line& line, const std::string& key, const std::string& fallback) {
  // vect is what nchw means for a type with lanes.
  return line.word(key, {"nchw", "nhwc", "chwn", "gaps", "shifted", "vect"}, fallback.c_str());
}

Trial::Trial(const std::string& problem, const Handle& memory, const Library& library, Contents contents)
    : line(problem),
      library(library),
      handle(library.handle()),
      type(type_in(line, "type", CUDNN_DATA_FLOAT)),
      wide_type(type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
      layout(layout_in(line, "layout", "nchw")),
      memory_(memory),
      contents_(contents) {
  work_ = set_up(*this);
  for (Buffer& buffer : buffers_) {
    if (contents == Contents::seeded) buffer.remember();
    if (buffer.written())
      work_.tolerance = std::max(work_.tolerance, element_type(buffer.arrangement().type).tolerance);
  }
  work_.tolerance *= line.number("slack", 1);
  line.reject_unknown_options();
}

Results Trial::run() const {
  work_.ways.front()();
  Results results;
  for (const ScratchBuffer& buffer : scratch_) buffer.check_fences();
  for (const Buffer& buffer : buffers_) {
    buffer.check_fences();
    if (buffer.written()) results[buffer.name()] = buffer.read();
  }
  return results;
}

const Buffer& Trial::buffer(const std::string& name) const {
  const auto found = std::ranges::find(buffers_, name, &Buffer::name);
  if (found == buffers_.end()) reject("{} has no tensor {}", line.operation(), name);
  return *found;
}

Arrangement Trial::arrange(const std::string& name, const Dims& dims, const Options& options) const {
  count_of(dims);
  const std::string own_layout = layout_in(line, name + ".layout", options.layout ? options.layout : layout);
  const cudnnDataType_t own_type = type_in(line, name + ".type", options.type.value_or(type));
  Dims vectors = dims;
  if (dims.size() > 1) vectors[1] /= element_type(own_type).lanes;
  const std::string strides = name + ".strides";
  const Dims usual = options.strides.empty() ? strides_of(vectors, own_layout) : options.strides;
  return {own_type, dims, line.has(strides) ? line.integers(strides, dims.size()) : usual,
          line.integer(name + ".shift", own_layout == "shifted" ? 1 : 0)};
}

cudnnTensorDescriptor_t Trial::describe(const Arrangement& arrangement) {
  cudnnTensorDescriptor_t desc = NEW_DESCRIPTOR(*this, Tensor);
  const auto& [element, dims, strides, shift] = arrangement;
  CALL(library, cudnnSetTensorNdDescriptor, desc, element, static_cast<int>(dims.size()), dims.data(), strides.data());
  return desc;
}

Argument Trial::input(const std::string& name, const Dims& dims, const Options& options) {
  const Arrangement arrangement = options.like ? buffer(options.like).arrangement() : arrange(name, dims, options);
  cudnnTensorDescriptor_t desc = describe(arrangement);
  const std::string lines_data = line.word("data", kinds_of_values(), "normal");
  const std::string data = options.data ? options.data : lines_data;
  const bool repeats = contents_ == Contents::repeated && count_of(dims) > repeated_values;
  const Values values = contents_ == Contents::none || repeats ? Values() : seeded_values(name, count_of(dims), data);
  const bool is_updated = options.written && data != "unset";
  const double bytes = static_cast<double>(count_of(arrangement.dims)) * element_type(arrangement.type).bytes;
  bytes_ += bytes * options.passes.value_or(is_updated ? 2 : 1);
  void* memory = buffers_.emplace_back(memory_, name, arrangement, values, options.written).data();
  if (repeats) {
    std::size_t span = 0;
    CALL(library, cudnnGetTensorSizeInBytes, desc, &span);
    fill_by_repeating(memory_, memory, static_cast<std::int64_t>(span) / element_type(arrangement.type).bytes,
                      arrangement.type, seeded_values(name, repeated_values, data));
  }
  return {desc, memory};
}

Argument Trial::output(const std::string& name, const Dims& dims, Options options) {
  const bool whole = line.word("data", kinds_of_values(), "normal") == "whole";
  if (options.data == nullptr) options.data = line.number("beta", 0) == 0 ? "unset" : whole ? "whole" : "normal";
  options.written = true;
  return input(name, dims, options);
}

Argument Trial::output_over(const Argument& source, const std::string& name, const Dims& dims) {
  if (!in_place()) return output(name, dims);
  arrange(name, dims, {});  // A trace describes both tensors, although they are one.
  return source;
}

Scratch Trial::scratch(std::size_t bytes) {
  if (bytes == 0) return {nullptr, 0};
  return {scratch_.emplace_back(memory_, bytes, contents_ == Contents::seeded).data(), bytes};
}

Argument Trial::spare(const Dims& dims) {
  return {describe({type, dims, strides_of(dims, "nchw")}), scratch(count_of(dims) * element_type(type).bytes).data};
}

const void* Trial::scalar(double value) {
  if (type == CUDNN_DATA_DOUBLE) return owned_.emplace_back(std::make_shared<double>(value)).get();
  return owned_.emplace_back(std::make_shared<float>(value)).get();
}

void Trial::prepare(const std::function<void()>& call) const {
  if (!library.is_tierdnn()) return call();
  int tier = 0;
  check(tierdnnGetTier(handle, &tier));
  check(tierdnnSetTier(handle, line.integer("forward_tier", contents_ == Contents::repeated ? tier : 0)));
  call();
  check(tierdnnSetTier(handle, tier));
}

}  // namespace tierdnn::tools

/// @file
/// `tierdnn-cc`, which `tierdnn cc` starts: nvcc's command line, for the emulator.
#include <algorithm>
#include <iostream>

#include "toolkit.hpp"
#include "tools/cc/steps.hpp"
#include "tools/common/process.hpp"
#include "tools/common/temporary_folder.hpp"

namespace tierdnn::cc {
namespace {

namespace fs = std::filesystem;
using Goal = Options::Goal;

std::string object_for(const Input& source) { return fs::path(source.name).filename().replace_extension(".o"); }

void check(const Options& options) {
  const auto sources =
      std::ranges::count_if(options.inputs, [](const Input& in) { return in.language != Language::object; });
  if (std::ranges::all_of(options.inputs, [](const Input& input) { return input.name.starts_with('-'); }))
    throw std::runtime_error("it needs a file; --help says more");
  if (options.goal != Goal::program && options.goal != Goal::archive && sources > 1 && !options.output.empty())
    throw std::runtime_error("-o names one file, but there are several sources and nothing is linked");
  for (const Input& input : options.inputs) {
    std::error_code ignored;
    if (fs::equivalent(input.name, options.output, ignored))
      throw std::runtime_error("-o would overwrite " + input.name);
  }
  if (options.is_checked && *instrumentation == '\0')
    throw std::runtime_error("the checks were not built on this system, so it needs --unchecked");
}

int build(const Options& options) {
  check(options);
  const tools::TemporaryFolder scratch;
  Words linked;
  for (const Input& input : options.inputs) {
    if (input.language == Language::object) {
      if (options.goal != Goal::archive || !input.name.starts_with('-')) linked.push_back(input.name);
    } else if (options.goal == Goal::preprocessed || options.goal == Goal::dependencies) {
      preprocess(options, input, options.output, object_for(input));
    } else if (options.goal == Goal::objects) {
      compile(options, input, options.output.empty() ? object_for(input) : options.output, scratch.path());
    } else {
      linked.push_back(scratch.path() / (std::to_string(linked.size()) + '_' + object_for(input)));
      compile(options, input, linked.back(), scratch.path());
    }
  }
  if (options.goal == Goal::archive) archive(options, linked, options.output.empty() ? "a.a" : options.output);
  if (options.goal != Goal::program) return 0;

  const std::string program = options.output.empty() ? "a.out" : options.output;
  link(options, linked, program);
  return options.runs ? tools::shell_status(tools::run_to_its_end({fs::absolute(program)})) : 0;
}

}  // namespace
}  // namespace tierdnn::cc

int main(int argc, char** argv) {
  using namespace tierdnn::cc;
  try {
    const Options options = read_options({argv + 1, argv + argc});
    if (options.goal != Goal::help && options.goal != Goal::version) return build(options);
    std::cout << (options.goal == Goal::help ? usage
                                             : "TierDNN " + std::string(version) + ", emulating CUDA release 12.4\n");
    return 0;
  } catch (const ToolFailed&) {
    return 1;
  } catch (const std::exception& failure) {
    std::cerr << "tierdnn cc: " << failure.what() << '\n';
    return 2;
  }
}

#include "tools/cc/options.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace tierdnn::cc {

const char* const usage = R"(usage: tierdnn cc [OPTIONS] FILE...
Stands in for nvcc, and builds a program that runs on the emulator. FILE is .cu, .cpp, .c, .o, .a or .so.
  -o FILE            the output
  -c                 compile, and do not link
  -I, -D, -U, -L, -l, -include, -isystem, -x, -E, -M, -MD, -MMD, -MF, -MT, -lib, -run
                     as for nvcc
  -Xcompiler A,B     options for the C++ compiler; -Xlinker likewise
  -ccbin COMPILER    the C++ compiler
  -g                 let a debugger see variables
  --unchecked        leave out the checks, and optimise as -O says
-arch, -gencode, -std and nvcc's other options for the GPU's code are accepted, and change nothing.
)";

namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Names names) { return std::ranges::find(names, word) != names.end(); }

/// Walks along the arguments, at which an option is `-name value`, `-name=value` or, with one letter, `-nvalue`.
class Reader {
 public:
  explicit Reader(const Words& arguments) : arguments_(arguments) {}

  bool at_end() const { return at_ == arguments_.size(); }
  const std::string& peek() const { return arguments_[at_]; }
  const std::string& take() { return arguments_[at_++]; }

  bool flag(Names names) {
    const bool is_there = is_one_of(peek(), names);
    if (is_there) ++at_;
    return is_there;
  }

  /// Sets `value` if it is one of these.
  bool option(Names names) {
    for (const std::string_view name : names) {
      if (!peek().starts_with(name)) continue;
      const std::string rest = peek().substr(name.size());
      if (!rest.empty() && rest[0] != '=' && name.size() > 2) continue;
      ++at_;
      if (rest.empty() && at_end()) throw std::runtime_error(std::string(name) + " needs a value");
      value = rest.empty() ? take() : rest.substr(rest[0] == '=' ? 1 : 0);
      return true;
    }
    return false;
  }

  /// The value's parts, which commas or spaces divide.
  Words list() const {
    std::string spaced = value;
    std::ranges::replace(spaced, ',', ' ');
    std::istringstream parts(spaced);
    Words words;
    for (std::string word; parts >> word;) words.push_back(word);
    return words;
  }

  std::string value;

 private:
  const Words& arguments_;
  std::size_t at_ = 0;
};

/// These are about the GPU's code, or about nvcc itself. So is -std: the emulator's headers need C++20.
bool skip_irrelevant(Reader& reader) {
  return reader.flag({"-lineinfo",
                      "--generate-line-info",
                      "-use_fast_math",
                      "--use_fast_math",
                      "-m64",
                      "-res-usage",
                      "--resource-usage",
                      "-expt-relaxed-constexpr",
                      "--expt-relaxed-constexpr",
                      "-extended-lambda",
                      "--extended-lambda",
                      "-expt-extended-lambda",
                      "--expt-extended-lambda",
                      "-keep",
                      "--keep",
                      "-Wno-deprecated-gpu-targets",
                      "-allow-unsupported-compiler",
                      "--allow-unsupported-compiler",
                      "-forward-unknown-to-host-compiler",
                      "--forward-unknown-to-host-compiler",
                      "-restrict",
                      "-dlto",
                      "-extra-device-vectorization",
                      "--extra-device-vectorization",
                      "-src-in-ptx",
                      "--source-in-ptx"}) ||
         reader.option({"-arch",
                        "--gpu-architecture",
                        "-code",
                        "--gpu-code",
                        "-gencode",
                        "--generate-code",
                        "-std",
                        "--std",
                        "-rdc",
                        "--relocatable-device-code",
                        "-Xptxas",
                        "--ptxas-options",
                        "-Xcudafe",
                        "-Xfatbin",
                        "-Xnvlink",
                        "-maxrregcount",
                        "--maxrregcount",
                        "-cudart",
                        "--cudart",
                        "-fmad",
                        "--fmad",
                        "-ftz",
                        "--ftz",
                        "-prec-div",
                        "--prec-div",
                        "-prec-sqrt",
                        "--prec-sqrt",
                        "--threads",
                        "-t",
                        "--machine",
                        "-diag-suppress",
                        "--diag-suppress",
                        "-Werror",
                        "--Werror",
                        "-default-stream",
                        "--default-stream"});
}

bool read_goal(Reader& reader, Options& options) {
  using enum Options::Goal;
  if (reader.flag({"-c", "--compile", "-dc", "--device-c", "-dw"})) {
    options.goal = objects;
  } else if (reader.flag({"-E", "--preprocess"})) {
    options.goal = preprocessed;
  } else if (is_one_of(reader.peek(), {"-M", "-MM"})) {
    options.goal = dependencies;
    options.preprocessor.push_back(reader.take());
  } else if (reader.flag({"-lib", "--lib"})) {
    options.goal = archive;
  } else if (reader.flag({"-h", "--help"})) {
    options.goal = help;
  } else if (reader.flag({"-V", "--version"})) {
    options.goal = version;
  } else if (is_one_of(reader.peek(), {"-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin"})) {
    throw std::runtime_error(reader.peek() + " asks for a GPU's code, which only nvcc can make");
  } else if (is_one_of(reader.peek(), {"-shared", "--shared"})) {
    throw std::runtime_error(reader.peek() +
                             " is not supported: the emulator runs whole programs. -lib makes an archive");
  } else {
    return false;
  }
  return true;
}

bool read_for_preprocessor(Reader& reader, Options& options) {
  if (is_one_of(reader.peek(), {"-MD", "-MMD", "-MP"})) {
    options.preprocessor.push_back(reader.take());
    return true;
  }
  for (const Names& names :
       {Names{"-I", "--include-path"}, Names{"-D", "--define-macro"}, Names{"-U", "--undefine-macro"},
        Names{"-isystem", "--system-include"}, Names{"-include", "--pre-include"}, Names{"-MF"}, Names{"-MT"}}) {
    if (!reader.option(names)) continue;
    options.preprocessor.insert(options.preprocessor.end(), {std::string(*names.begin()), reader.value});
    return true;
  }
  return false;
}

void add_library(const std::string& name, Options& options) {
  if (name == "cudnn" || name.starts_with("cudnn_")) {
    options.links_cudnn = true;
  } else if (!is_one_of(name, {"cuda", "cudart", "cudart_static", "cudadevrt", "culibos", "cublas", "cublasLt",
                               "curand", "nvToolsExt"})) {  // These are in the runtime.
    options.inputs.push_back({"-l" + name, Language::object});
  }
}

Language language_of(const std::string& file, std::optional<Language> given) {
  const std::string extension = std::filesystem::path(file).extension();
  if (!std::filesystem::exists(file) || std::filesystem::is_directory(file))
    throw std::runtime_error(file + " is not a file");
  if (is_one_of(extension, {".o", ".obj", ".a", ".so"}) || file.find(".so.") != std::string::npos)
    return Language::object;
  if (given) return *given;
  if (extension == ".cu") return Language::cuda;
  if (extension == ".c") return Language::c;
  if (is_one_of(extension, {".cpp", ".cc", ".cxx", ".C"})) return Language::cpp;
  throw std::runtime_error(file + " is not .cu, .cpp, .c or an object file; -x cu reads any file as CUDA");
}

}  // namespace

Options read_options(const Words& arguments) {
  Options options;
  std::optional<Language> language;
  for (Reader reader(arguments); !reader.at_end();) {
    if (skip_irrelevant(reader) || read_goal(reader, options) || read_for_preprocessor(reader, options)) continue;
    if (reader.flag({"--unchecked"})) {
      options.is_checked = false;
    } else if (reader.flag({"-g", "--debug", "-G", "--device-debug"})) {
      options.debugs = true;
    } else if (reader.flag({"-run", "--run"})) {
      options.runs = true;
    } else if (reader.flag({"-v", "--verbose"})) {
      options.is_verbose = true;
    } else if (reader.flag({"-O"})) {
      options.optimisation = "-O1";
    } else if (reader.option({"-O", "--optimize"})) {
      options.optimisation = "-O" + reader.value;
    } else if (reader.option({"-o", "--output-file"})) {
      options.output = reader.value;
    } else if (reader.option({"-ccbin", "--compiler-bindir"})) {
      options.compiler = reader.value;
    } else if (reader.option({"-x", "--x"})) {
      if (!is_one_of(reader.value, {"cu", "c++", "c"})) throw std::runtime_error("-x takes cu, c++ or c");
      language = reader.value == "cu" ? Language::cuda : reader.value == "c" ? Language::c : Language::cpp;
    } else if (reader.option({"-Xcompiler", "--compiler-options"})) {
      for (const std::string& word : reader.list()) {
        if (!word.starts_with("-std=")) options.host_compiler.push_back(word);
      }
    } else if (reader.option({"-Xlinker", "--linker-options"})) {
      for (const std::string& word : reader.list()) options.inputs.push_back({"-Wl," + word, Language::object});
    } else if (reader.option({"-l", "--library"})) {
      for (const std::string& name : reader.list()) add_library(name, options);
    } else if (reader.option({"-L", "--library-path"})) {
      options.inputs.push_back({"-L" + reader.value, Language::object});
    } else if (reader.peek().starts_with("-W") || reader.peek().starts_with("-f") ||
               is_one_of(reader.peek(), {"-w", "-pthread"})) {
      options.host_compiler.push_back(reader.take());
    } else if (reader.peek().starts_with('-')) {
      throw std::runtime_error(reader.peek() + " is no option that it knows; --help lists them");
    } else {
      options.inputs.push_back({reader.take(), Language::cuda});
    }
  }
  // As in nvcc, -x holds for every file, wherever it stands.
  for (Input& input : options.inputs) {
    if (input.language != Language::object) input.language = language_of(input.name, language);
  }
  return options;
}

}  // namespace tierdnn::cc

#include "tools/command/cuda_file.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <unistd.h>

#include "tools/common/bad_input.hpp"
#include "tools/common/process.hpp"

namespace tierdnn::tools {
namespace {

std::filesystem::path toolkit_part(const char* name) {
  std::filesystem::path part = library_file().parent_path() / "tierdnn/cuda" / name;
  if (!exists(part)) reject("{} is missing; `cmake --build build --target tierdnn_cuda` builds it", part.string());
  return part;
}

/// Our cuDNN stands in for NVIDIA's there too. A library that the program does not call is not loaded.
std::vector<std::string> nvcc_command() {
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr)
    reject("--device gpu needs NVIDIA's driver (libcuda.so.1), which is not installed");
  const char* nvcc = std::getenv("CUDACXX");
  const std::string folder = library_file().parent_path();
  return {nvcc ? nvcc : "nvcc",
          "-arch=native",
          "-O3",
          "-lineinfo",
          "-I",
          toolkit_part("cudnn"),
          "-L",
          folder,
          "-Xlinker",
          "-rpath=" + folder,
          "-Xlinker",
          "--as-needed",
          "-ltierdnn",
          "-lcublas",
          "-lcublasLt",
          "-lcurand"};
}

}  // namespace

std::filesystem::path library_file() {
  Dl_info library{};
  dladdr(tierdnnGetVersion(), &library);  // The string lies in the library.
  return std::filesystem::canonical(library.dli_fname);
}

void exec_cuda_compiler(char** argv) {
  std::string compiler = toolkit_part("bin/tierdnn-cc");
  argv[1] = compiler.data();
  execv(argv[1], argv + 1);
  reject("{} cannot be run: {}", compiler, std::strerror(errno));
}

int build_program(const RunOptions& options, const std::string& program) {
  const bool on_gpu = options.device == "gpu";
  if (on_gpu && options.profile) reject("--profile counts on the emulator, so it cannot go with --device gpu");
  for (const std::string& source : options.sources) {
    if (!std::filesystem::is_regular_file(source))
      reject("{} is not a file. A program to start comes after two dashes", source);
    if (access(source.c_str(), X_OK) == 0 && !std::filesystem::path(source).has_extension())
      reject("{0} is no source. To start it: tierdnn run -- {0}", source);
  }
  std::vector<std::string> command =
      on_gpu ? nvcc_command() : std::vector<std::string>{toolkit_part("bin/tierdnn-cc"), "-O2", "-lcudnn"};
  if (options.unchecked && !on_gpu) command.emplace_back("--unchecked");
  command.insert(command.end(), {"-o", program});
  command.insert(command.end(), options.sources.begin(), options.sources.end());
  for (const std::string& folder : options.folders) command.insert(command.end(), {"-I", folder});
  for (const std::string& macro : options.macros) command.insert(command.end(), {"-D", macro});
  for (const std::string& library : options.libraries) command.push_back("-l" + library);
  return shell_status(run_to_its_end(command, true));
}

}  // namespace tierdnn::tools

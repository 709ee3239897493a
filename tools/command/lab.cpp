#include "tools/command/lab.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {
namespace {

namespace fs = std::filesystem;

std::string checker() {
  const fs::path launcher = fs::canonical("/proc/self/exe").parent_path().parent_path() / "labs/lab";
  if (!exists(launcher)) {
    reject("{} is missing: the labs run from a build folder that has the checked device, as `./run.sh lab` makes",
           launcher.string());
  }
  return launcher;
}

bool run_checker(std::vector<std::string> words) {
  words.insert(words.begin(), checker());
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  pid_t child = 0;
  int status = 0;
  return posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

/// The lab's file as a shared object, which stays loaded.
void* build_and_load(int lab, bool model_answer, bool on_gpu) {
  std::string folder = fs::temp_directory_path() / "tierdnn-rungs-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) reject("{} cannot be made: {}", folder, std::strerror(errno));
  std::vector<std::string> words{"rungs", std::to_string(lab), folder + "/rungs.so"};
  if (model_answer) words.emplace_back("--solution");
  if (on_gpu) words.emplace_back("--gpu");
  const bool built = run_checker(words);
  void* module = built ? dlopen(words[2].c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  fs::remove_all(folder);
  if (module == nullptr) reject("lab {} cannot be used{}", lab, built ? std::string(": ") + dlerror() : "");
  return module;
}

}  // namespace

void exec_lab_checker(char** argv) {
  std::string launcher = checker();
  setenv("TIERDNN_LAB_COMMAND", argv[0], 0);  // For the commands that it suggests.
  argv[1] = launcher.data();
  execv(argv[1], argv + 1);
  reject("{} cannot be run: {}", launcher, std::strerror(errno));
}

LabRungs::LabRungs(cudnnHandle_t handle, int tier, const std::vector<int>& labs, bool model_answers) : tier_(tier) {
  tierdnnDevice_t device{};
  const char* device_name = nullptr;
  tierdnnGetDevice(handle, &device, &device_name);
  for (const int lab : labs) {
    if (calls_taken_.contains(lab)) continue;
    void* module = build_and_load(lab, model_answers, tier > 0 && device == TIERDNN_DEVICE_GPU);
    using Register = cudnnStatus_t(cudnnHandle_t, const char* name, int tier, long long* calls_taken);
    auto* register_lab = reinterpret_cast<Register*>(dlsym(module, "register_lab"));
    if (register_lab(handle, fmt::format("lab_{}", lab).c_str(), tier, &calls_taken_[lab]) != CUDNN_STATUS_SUCCESS) {
      char message[500];
      cudnnGetLastErrorString(message, sizeof(message));
      reject("lab {} cannot be used: {}", lab, message);
    }
  }
}

void LabRungs::add_notes(std::vector<std::string>& notes) const {
  for (const auto& [lab, calls] : calls_taken_) {
    notes.push_back(fmt::format("Lab {}'s kernels took {} of tier {}'s calls{}.", lab, calls, tier_,
                                tier_ == 0 ? ", and ran on the emulator" : ""));
  }
}

}  // namespace tierdnn::tools

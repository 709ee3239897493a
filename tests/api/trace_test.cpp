#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

/// A handle that traces into a file of its own.
class Traced {
 public:
  explicit Traced(int tier) : handle(tier) {}
  Traced(const Traced&) = delete;
  Traced& operator=(const Traced&) = delete;
  ~Traced() { std::filesystem::remove(path_); }

  /// The last line that the problem writes.
  std::string line_for(const std::string& problem) {
    Trial(problem, handle).run();
    std::string last;
    for (std::string line; std::getline(file_, line);) last = line;
    file_.clear();
    return last;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / ("tierdnn-trace-" + std::to_string(getpid()));
  Variable variable_{"TIERDNN_TRACE", path_};

 public:
  const OnTier handle;

 private:
  std::ifstream file_{path_};
};

std::string problem_in(const std::string& line) { return line.substr(0, line.find(" |")); }

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("a trace line has the problem, the tier, the place, the rung and the time") {
    Traced traced(1);
    const std::string line =
        traced.line_for("conv_forward x=2,4,6,5 k=3 r=3,3 pad=1,1 type=half layout=nhwc y.layout=gaps alpha=0.1");
    const std::string place = traced.handle.uses_gpu() ? "gpu" : "emulated";
    CHECK(problem_in(line) ==
          "conv_forward x=2,4,6,5 k=3 r=3,3 pad=1,1 math=tensor alpha=0.1 type=half layout=nhwc y.strides=156,51,8,1");
    CHECK(line.find(" | tier 1 " + place + " | naive | ") != std::string::npos);
    CHECK(line.ends_with(" us"));
  }

  TEST_CASE("a trace line says when another rung stood in, and why") {
    Traced traced(2);
    CHECK(traced.line_for("conv_forward x=1,1,4,4 k=1 r=3,3 algo=5").find("| in place of algorithm 5") !=
          std::string::npos);
    CHECK(traced.line_for("conv_forward x=1,1,4,4 k=1 r=3,3 algo=2")
              .ends_with("| gemm_1x1 declined: it takes only one tap, with no stride or padding"));
  }

  TEST_CASE("every trace line replays as the same problem") {
    Traced traced(0);
    for (const std::string& problem : problem_table()) {
      INFO(problem);
      const std::string line = traced.line_for(problem);
      INFO(line);
      CHECK(problem_in(traced.line_for(line)) == problem_in(line));
    }
  }
}

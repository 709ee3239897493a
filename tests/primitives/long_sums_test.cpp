/// @file
/// Sums of very many like terms, on which a single float would drift and then stand still.
#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

/// A GPU has the time for more than 2^24 terms.
int side() { return Handle().uses_gpu() ? 4200 : 384; }

/// Each would take up to a minute. Matmul's share their splits of K with `few_rows`, which does run.
const std::set<std::string> too_slow_to_emulate{"implicit_gemm", "tma_store", "multicast", "ping_pong", "tma_fma"};

/// Fills the inputs with constants, and holds the output's largest element against `expected` on every rung.
/// In the pattern, # stands for the side and @ for its square.
void check_sum(const std::string& pattern, const std::map<std::string, double>& inputs, const std::string& output,
               double expected, int side) {
  std::string filled;
  for (const char c : pattern)
    filled += c == '#' ? fmt::to_string(side) : c == '@' ? fmt::to_string(side * side) : std::string(1, c);
  const Handle handle;
  for (const std::string& problem : expand(filled)) {
    Trial trial(problem, handle);
    for (const auto& [name, value] : inputs)
      trial.buffer(name).write(Values(count_of(trial.buffer(name).arrangement().dims), value));
    for (const tierdnnRung_t& rung : handle.rungs()) {
      if (rung.tier == 0 || rung.operation != trial.work().operation) continue;
      if (!handle.uses_gpu() && too_slow_to_emulate.contains(rung.name)) continue;
      check(tierdnnSetTier(handle, rung.tier));
      handle.set_rung(rung.name);
      trial.plan_again();
      const double got = std::ranges::max(trial.run().at(output));
      INFO(fmt::format("{} on {}: {}, expected {}", problem, handle.last_rung(), got, expected));
      CHECK(std::abs(got - expected) <= trial.tolerance() * expected);
    }
  }
}

}  // namespace

TEST_SUITE("long_sums") {
  TEST_CASE("means") {
    const int n = side();
    check_sum("pooling x=1,1,#,# mode=mean r=#,#", {{"x", 0.1}}, "y", 0.1, n);
    check_sum("pooling x=1,1,1,@ mode=mean r=1,100000 stride=1,100000", {{"x", 0.1}}, "y", 0.1, n);
    check_sum("reduce x={1,1,@,1 to=1,1,1,1|1,1,@,4 to=1,1,1,4} op=avg", {{"a", 0.1}}, "c", 0.1, n);
    check_sum("layer_norm x=1,@ rms=1 weight=0 epsilon=0", {{"x", 0.1}}, "y", 1, n);
  }

  TEST_CASE("gradients over all pixels") {
    const int n = side();
    const double total = 0.1 * n * n;
    check_sum("conv_backward_bias x=1,1,#,#", {{"dy", 0.1}}, "db", total, n);
    check_sum("conv_backward_filter x=1,1,#,# k=1 r=1,1 math={fma|default}", {{"x", 1}, {"dy", 0.1}}, "dw", total, n);
    check_sum("conv_backward_filter x=1,1,#,# k=1 r=3,3 pad=1,1", {{"x", 1}, {"dy", 0.1}}, "dw", total, n);
    check_sum("batch_norm x=1,1,#,# step=backward", {{"dy", 0.1}}, "dbias", total, n);
    check_sum("layer_norm x=@,1 backward=1", {{"dy", 0.1}}, "dbias", total, n);
    check_sum("resize x=1,1,1,1 to=#,# backward=1", {{"dy", 0.1}}, "dx", total, n);
    check_sum("sampler x=1,1,1,1 to=#,# backward=1", {{"grid", 0}, {"dy", 0.1}}, "dx", total, n);
  }

  TEST_CASE("gradients of many channels, which leave few blocks to share out each sum") {
    const int n = side() / 8;
    check_sum("conv_backward_filter x=2,4,#,# {k=4 groups=4 r=3,3 pad=1,1|k=4 r=1,1} layout={nchw|nhwc}",
              {{"x", 1}, {"dy", 0.1}}, "dw", 0.2 * n * n, n);
  }

  TEST_CASE("deep filters and products") {
    const int n = std::min(side(), 1024);
    const double total = 0.1 * n * n;
    check_sum("conv_forward {x=1,@,1,1 r=1,1|x=1,1,#,# r=#,#} k=1", {{"x", 1}, {"w", 0.1}}, "y", total, n);
    check_sum("conv_backward_data x=1,1,1,1 k=@ r=1,1", {{"dy", 1}, {"w", 0.1}}, "dx", total, n);
    check_sum("matmul m=1 n=1 k=@ math={fma|default}", {{"a", 1}, {"b", 0.1}}, "c", total, n);
    check_sum("bias_activation_backward m=@ n=1 mode=identity only_bias=1", {{"dy", 0.1}}, "dbias", total, n);
  }
}

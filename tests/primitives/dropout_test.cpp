#include <algorithm>
#include <array>
#include <cmath>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

/// Dropout on a row of ones in host memory.
struct Dropper {
  static constexpr int length = 4001;

  std::vector<float> next(const Handle& handle) {
    std::vector<float> y(length, 1);
    check(cudnnDropoutForward(handle, desc, row, y.data(), row, y.data(), reserve.data(), reserve.size()));
    return y;
  }

  decltype(OWNED(Dropout)) desc;
  TensorDescriptor row{{length}};
  std::array<std::uint64_t, 2> states{};
  std::array<std::byte, 512> reserve{};
};

}  // namespace

TEST_SUITE("primitives") {
  TEST_CASE("dropout: the chapter's worked example") {
    // [example]
    check_example("dropout x=8 rate=0.75 seed=0", {{"x", {1, 2, 3, 4, 5, 6, 7, 8}}},
                  {{"y", {4, 0, 12, 16, 0, 0, 28, 0}}});
    // [example]
  }

  TEST_CASE("dropout: the extreme rates") {
    check_example("dropout x=3 rate=0", {{"x", {1, 2, 3}}}, {{"y", {1, 2, 3}}});
    check_example("dropout x=3 rate=1", {{"x", {1, inf, 3}}}, {{"y", {0, 0, 0}}});
  }

  TEST_CASE("dropout: a seed gives one series of masks, whichever tier draws each") {
    const OnTier reference(0), moving(0);
    Dropper a, b;
    check(cudnnSetDropoutDescriptor(a.desc, reference, 0.25, a.states.data(), sizeof a.states, 7));
    check(cudnnSetDropoutDescriptor(b.desc, moving, 0.25, b.states.data(), sizeof b.states, 7));
    std::vector<float> last;
    for (const int tier : {1, 2, 0, 2, 1}) {
      check(tierdnnSetTier(moving, tier));
      const std::vector<float> y = b.next(moving);
      CHECK(y == a.next(reference));
      CHECK(y != last);
      const double dropped = static_cast<double>(std::ranges::count(y, 0.0F));
      CHECK(std::abs(dropped - 0.25 * Dropper::length) < 5 * std::sqrt(0.25 * 0.75 * Dropper::length));
      last = y;
    }
  }

  TEST_CASE("dropout: a restored descriptor goes on where the saved states stopped") {
    const Handle handle;
    Dropper a, b;
    check(cudnnSetDropoutDescriptor(a.desc, handle, 0.5, a.states.data(), sizeof a.states, 7));
    a.next(handle);
    b.states = a.states;
    check(cudnnRestoreDropoutDescriptor(b.desc, handle, 0.5, b.states.data(), sizeof b.states, 7));
    CHECK(b.next(handle) == a.next(handle));

    float rate = 0;
    void* states = nullptr;
    unsigned long long seed = 0;
    check(cudnnGetDropoutDescriptor(b.desc, handle, &rate, &states, &seed));
    CHECK((rate == 0.5 && states == b.states.data() && seed == 7));
  }

  TEST_CASE("dropout: the backward pass is the adjoint") {
    const OnTier handle(0);
    Trial forward("dropout x=2,3,4,5 rate=0.5 type=double", handle);
    Trial backward("dropout x=2,3,4,5 rate=0.5 type=double backward=1", handle);
    const double before = dot(forward.run().at("y"), backward.buffer("dy").read());
    CHECK(before == doctest::Approx(dot(forward.buffer("x").read(), backward.run().at("dx"))).epsilon(1e-12));
  }

  TEST_CASE("dropout: any tier's backward pass follows any tier's forward pass") {
    for (const std::string& line : expand("dropout x={2,3,5,7|2,8,4,4} rate=0.4 backward=1 layout={nchw|nhwc}")) {
      check_tier_pairs(line);
    }
  }

  TEST_CASE("dropout: the reserve has one bit for each element") {
    std::size_t bytes = 0;
    check(cudnnDropoutGetReserveSpaceSize(TensorDescriptor({1024, 1024}), &bytes));
    CHECK(bytes == 1024 * 1024 / 8);
  }

  TEST_CASE("dropout: refusals") {
    check_refused("dropout x=8 rate={1.5|-0.1|nan}", "but must be from 0 to 1");
    const Handle handle;
    Dropper d;
    check_refused(cudnnSetDropoutDescriptor(d.desc, handle, 0.5, d.states.data(), 8, 7),
                  "states has 8 bytes, but needs 16");
    check(cudnnSetDropoutDescriptor(d.desc, handle, 0.5, d.states.data(), sizeof d.states, 7));
    std::vector<float> x(Dropper::length);
    check_refused(cudnnDropoutForward(handle, d.desc, d.row, x.data(), d.row, x.data(), d.reserve.data(), 100),
                  "reserve has 100 bytes");
  }
}

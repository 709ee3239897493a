/// @file
/// The mistakes that attention kernels are known to make, each tried on every rung. Lengths cross a tile of 128.
#include "tests/primitives/attention_judge.hpp"

using namespace tierdnn::tests;

namespace {

void leave_inputs(HeadTensors&) {}

/// All scores are then equal, so a row's log-sum-exp tells how many keys it sees.
void zero_queries(HeadTensors& inputs) { inputs["q"].fill(0); }

void check_blind(const HeadTensors& results, int b, int query) {
  INFO("query ", query, " of sequence ", b);
  CHECK(results.at(results.contains("y") ? "y" : "dq").row_is(b, query, 0));
  if (results.contains("lse")) CHECK(results.at("lse").at(b, query) == -inf);
}

/// What dropout kept of 128 x 128 probabilities, as seen in y where v is the identity, or in dv where dy is.
std::vector<bool> kept_by_dropout(const std::string& options, bool backward) {
  const OnTier handle(2);
  Trial trial("attention q=1,2,128,128 type=half " + options + (backward ? " backward=1" : ""), handle);
  HeadValues identity{{1, 2, 128, 128}, Values(std::size_t{2} * 128 * 128)};
  identity.change([](double, int, int token, int c) { return token == c ? 1 : 0; });
  trial.buffer(backward ? "dy" : "v").write(identity.values);
  const Values seen = trial.run().at(backward ? "dv" : "y");
  std::vector<bool> kept(seen.size());
  for (int i = 0; i < std::ssize(seen); ++i)
    kept[i] = seen[backward ? i / 16384 * 16384 + i % 128 * 128 + i / 128 % 128 : i] != 0;
  return kept;
}

}  // namespace

TEST_SUITE("attention_traps") {
  TEST_CASE("a query that sees no key gets zeros, and so do its gradients") {
    // The first 130 queries lie before the first key, and the second sequence has no keys.
    check_attention("q=2,1,140,{} keys=10 causal=bottom_right key_lengths=10,0", Passes::both, leave_inputs,
                    [](const HeadTensors& results) {
                      for (const int query : {0, 127, 128, 129}) check_blind(results, 0, query);
                      check_blind(results, 1, 139);
                    });
  }

  TEST_CASE("a bias of -inf may hide a whole row, or all of its first tiles") {
    const auto hide = [](HeadTensors& inputs) {
      inputs["bias"].change(
          [](double old, int, int i, int j) { return i == 3 || (i % 2 == 0 && j < 130) ? -inf : old; });
    };
    check_attention("q=1,1,20,{} keys=144 bias=1,1,20,144", Passes::both, hide,
                    [](const HeadTensors& results) { check_blind(results, 0, 3); });
  }

  TEST_CASE("no finite number stands in for -inf") {
    // Every score is about -3e38, and still beats those that the mask hides.
    check_attention("q=1,1,20,{} keys=140 causal=bottom_right scale=3e38", Passes::forward, [](HeadTensors& inputs) {
      inputs["q"].change([](double, int, int, int c) { return c == 0 ? 1 : 0; });
      inputs["k"].fill(-1);
    });
    // Programs mask with a type's lowest number. Times log2(e), it would overflow.
    const AttentionCase lowest("q=1,1,20,{} keys=144 bias=1,1,20,144", "bf16", 64, [](HeadTensors& inputs) {
      inputs["bias"].change([](double old, int, int i, int j) { return i < 2 || j > 100 ? -0x1.FEp127 : old; });
    });
    lowest.on_every_rung(false,
                         [&](const HeadTensors& results, double tolerance) { lowest.check_rows(results, tolerance); });
  }

  TEST_CASE("the backward pass masks the keys past the end, whose score of 0 would overflow") {
    check_attention("q=1,1,20,{} keys=200 bias=1,1,20,200", Passes::both,
                    [](HeadTensors& inputs) { inputs["bias"].fill(-100); });
  }

  TEST_CASE("NaNs past a sequence's lengths reach nothing") {
    const auto spoil = [](HeadTensors& inputs) {
      const auto past_queries = [](int b, int i) { return i >= (b == 0 ? 5 : 20); };
      const auto past_keys = [](int b, int j) { return j >= (b == 0 ? 131 : 70); };
      for (const char* name : {"q", "dy"})
        inputs[name].change([&](double old, int b, int i, int) { return past_queries(b, i) ? NaN : old; });
      for (const char* name : {"k", "v"})
        inputs[name].change([&](double old, int b, int j, int) { return past_keys(b, j) ? NaN : old; });
      if (inputs.contains("bias"))
        inputs["bias"].change(
            [&](double old, int b, int i, int j) { return past_queries(b, i) || past_keys(b, j) ? NaN : old; });
    };
    const auto check_padding = [](const HeadTensors& results) {
      check_blind(results, 0, 5);
      if (!results.contains("dk")) return;
      for (const char* name : {"dk", "dv"})
        CHECK((results.at(name).row_is(0, 131, 0) && results.at(name).row_is(1, 143, 0)));
    };
    const std::string line = "q=2,1,22,{} keys=144 query_lengths=5,20 key_lengths=131,70";
    check_attention(line, Passes::both, spoil, check_padding);
    check_attention(line + " bias=2,1,22,144", Passes::both, spoil, check_padding);
  }

  TEST_CASE("a huge maximum cancels itself exactly") {
    // Whole dot products are exact, and their product with the scale is not.
    const std::string line = "q=1,1,20,{} keys=140 data=whole scale=1234567890.1";
    check_attention(line, Passes::forward, leave_inputs);
    // A float log-sum-exp that large has lost the sum, so the gradients are rough. But no probability may overflow.
    AttentionCase(line, "bf16", 64, leave_inputs).on_every_rung(true, [](const HeadTensors& results, double) {
      for (const auto& [name, tensor] : results) CHECK(std::isfinite(dot(tensor.values, tensor.values)));
    });
  }

  TEST_CASE("each causal alignment and window shows a query just its keys, and the log-sum-exp is in base e") {
    const auto check_counts = [](const std::string& options, Passes passes, int (*count_for)(int query)) {
      check_attention("q=1,1,130,{} keys=137 " + options, passes, zero_queries, [&](const HeadTensors& results) {
        for (int i = 0; i < 130 && results.contains("lse"); ++i)
          REQUIRE(std::exp(results.at("lse").at(0, i)) == doctest::Approx(count_for(i)).epsilon(1e-4));
      });
    };
    check_counts("causal=top_left", Passes::forward, [](int i) { return i + 1; });
    check_counts("causal=bottom_right key_lengths=135", Passes::forward, [](int i) { return i + 6; });
    check_counts("causal=bottom_right window=33", Passes::both, [](int i) { return std::min(i + 8, 33); });
  }

  TEST_CASE("dropout follows the softmax's sum, and both passes of every rung drop the same probabilities") {
    check_attention("q=1,2,131,{} keys=133 key_heads=1 causal=bottom_right dropout=0.3 seed=7 offset=9", Passes::both,
                    leave_inputs);
    CHECK(kept_by_dropout("dropout=0.5", false) == kept_by_dropout("dropout=0.5", true));
  }

  TEST_CASE("dropout's bits are independent of their neighbours, and of another head's, seed's or offset's") {
    const std::vector<bool> kept = kept_by_dropout("dropout=0.25", false);
    const auto count = static_cast<double>(kept.size());
    // Five standard deviations, allowing for pairs that overlap.
    const auto check_share = [&](const std::vector<bool>& other, std::size_t distance, double expected) {
      double both = 0;
      for (std::size_t i = 0; i < kept.size(); ++i) both += kept[i] && other[(i + distance) % kept.size()] ? 1 : 0;
      INFO("at a distance of ", distance);
      CHECK(std::abs(both / count - expected) < 5 * std::sqrt(0.5 / count));
    };
    check_share(kept, 0, 0.75);
    for (const int distance : {1, 2, 8, 16, 128, 8 * 128, 16 * 128, 128 * 128})
      check_share(kept, distance, 0.75 * 0.75);
    for (const char* other : {"dropout=0.25 seed=2", "dropout=0.25 offset=1"})
      check_share(kept_by_dropout(other, false), 0, 0.75 * 0.75);
  }

  TEST_CASE("dy has strides of its own, even 0") {
    check_attention("q=1,2,20,{} keys=24 token_major=1; dy.strides=0,0,0,0", Passes::both, leave_inputs);
    check_attention("q=1,2,20,{} keys=24; dy.strides=0,128,0,1", Passes::both, leave_inputs);
  }

  TEST_CASE("sums are kept in float") {
    // A sum of ones would stop at 2048 in half, and at 256 in bfloat16.
    check_attention("q=1,1,2,{} keys=2300", Passes::forward, [](HeadTensors& inputs) {
      zero_queries(inputs);
      inputs["v"].fill(1);
    });
  }

  TEST_CASE("a deterministic backward pass gives the same bits every time") {
    // Only a GPU varies the order of its blocks.
    const std::string sizes = Handle().uses_gpu() ? "q=2,4,600,64 key_heads=2" : "q=1,1,20,64 keys=200";
    const Handle handle;
    for (const tierdnnRung_t& rung : handle.rungs()) {
      if (rung.tier == 0 || rung.operation != std::string("attention_backward")) continue;
      INFO(std::string(rung.name));
      handle.set_tier(rung.tier);
      handle.set_rung(rung.name);
      const Trial trial("attention type=bf16 backward=1 deterministic=1 forward_tier=2 " + sizes, handle);
      const Results first = trial.run();
      for (int round = 0; round < (handle.uses_gpu() ? 4 : 1); ++round) CHECK((trial.run() == first));
    }
  }
}

#include <algorithm>
#include <cmath>
#include <map>

#include "tests/support.hpp"
#include "tools/problems/comparison.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

namespace {

/// The probability of every spelling, from every path through one sequence's frames.
std::map<Values, double> spellings(const Values& probabilities, int frames, int classes) {
  std::map<Values, double> totals;
  for (int path = 0; path < std::pow(classes, frames); ++path) {
    Values spelt;
    double probability = 1;
    for (int t = 0, rest = path, before = 0; t < frames; ++t, before = rest % classes, rest /= classes) {
      const int c = rest % classes;
      probability *= probabilities[t * classes + c];
      if (c != 0 && c != before) spelt.push_back(c);
    }
    totals[spelt] += probability;
  }
  return totals;
}

/// cudnnCTCLoss() on 3 frames of 2 sequences, in which both classes are equally likely.
struct HostCtc {
  explicit HostCtc(int tier) : handle(tier) {
    check(cudnnSetCTCLossDescriptorEx(loss, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX, CUDNN_PROPAGATE_NAN));
  }

  cudnnStatus_t call(const Dims& labels, const Dims& label_lengths, const Dims& input_lengths, int share = 1) {
    constexpr cudnnCTCLossAlgo_t algo = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
    std::size_t bytes = 0;
    const cudnnStatus_t status = cudnnGetCTCLossWorkspaceSize(handle, desc, desc, labels.data(), label_lengths.data(),
                                                              input_lengths.data(), algo, loss, &bytes);
    if (status != CUDNN_STATUS_SUCCESS) return status;
    const ScratchBuffer workspace(handle, bytes / share);
    const cudnnStatus_t result =
        cudnnCTCLoss(handle, desc, x.data(), labels.data(), label_lengths.data(), input_lengths.data(), costs.data(),
                     desc, dx.data(), algo, loss, workspace.data(), bytes / share);
    if (result == CUDNN_STATUS_SUCCESS) workspace.check_fences();
    return result;
  }

  const OnTier handle;
  const TensorDescriptor desc{{3, 2, 2}};
  const decltype(OWNED(CTCLoss)) loss;
  std::vector<float> x = std::vector<float>(12), dx = std::vector<float>(12, 7), costs{7, 7};
};

}  // namespace

TEST_SUITE("primitives") {
  TEST_CASE("ctc: a worked example") {
    // [example]
    const Results given{{"x", {0.6, 0.4, 0.7, 0.3}}, {"labels", {1}}};
    check_example("ctc x=2,1,2 longest=1 probabilities=1", given,
                  {{"costs", {-std::log(0.58)}}, {"dx", {-0.3 / 0.58, -1 / 0.58, -0.4 / 0.58, -1 / 0.58}}}, 1e-5);
    // [example]
    const Results logits{{"x", {std::log(6), std::log(4), std::log(7), std::log(3)}}, {"labels", {1}}};
    const Values dx{0.6 - 0.18 / 0.58, 0.4 - 0.4 / 0.58, 0.7 - 0.28 / 0.58, 0.3 - 0.3 / 0.58};
    check_example("ctc x=2,1,2 longest=1", logits, {{"costs", {-std::log(0.58)}}, {"dx", dx}}, 1e-5);
  }

  TEST_CASE("ctc: the cost of every target is that of all the paths that spell it") {
    const Values x{0.2, 0.3, 0.5, 0.1, 0.8, 0.1, 0.6, 0.2, 0.2, 0.3, 0.3, 0.4};
    for (const auto& [spelt, probability] : spellings(x, 4, 3)) {
      Values target = spelt;
      const Values length{static_cast<double>(target.size())};
      target.resize(4, -1);  // The padding is not read.
      check_example("ctc x=4,1,3 longest=4 probabilities=1 padded=1",
                    {{"x", x}, {"labels", target}, {"label_lengths", length}}, {{"costs", {-std::log(probability)}}},
                    1e-5);
    }
  }

  TEST_CASE("ctc: equal labels need a blank between them, and an impossible target has no gradient") {
    check_example("ctc x=3,1,2 longest=2", {{"x", Values(6, 0)}},
                  {{"costs", {std::log(8)}}, {"dx", {0.5, -0.5, -0.5, 0.5, 0.5, -0.5}}}, 1e-5);
    check_example("ctc x=2,1,2 longest={2|3} probabilities={0|1}", {}, {{"costs", {0}}, {"dx", Values(4, 0)}});
    check_example("ctc x=2,1,2 longest={2|3} padded=1", {}, {{"costs", {inf}}, {"dx", Values(4, 0)}});
    check_example("ctc x=2,1,2 longest=1 padded=1", {{"x", {0, -inf, 0, -inf}}},
                  {{"costs", {inf}}, {"dx", Values(4, 0)}});
  }

  TEST_CASE("ctc: an empty target is all blanks, and no frames spell only that") {
    check_example("ctc x=2,1,2 longest=0 padded={0|1}", {{"x", Values(4, 0)}},
                  {{"costs", {std::log(4)}}, {"dx", {-0.5, 0.5, -0.5, 0.5}}}, 1e-5);
    check_example("ctc x=1,2,2 longest=1 padded=1", {{"input_lengths", {0, 0}}},
                  {{"costs", {inf, 0}}, {"dx", Values(4, 0)}});
  }

  TEST_CASE("ctc: frames past a length play no part, and get zeros") {
    check_example("ctc x=2,1,2 longest=1", {{"x", {0, 0, NaN, inf}}, {"input_lengths", {1}}},
                  {{"costs", {std::log(2)}}, {"dx", {0.5, -0.5, 0, 0}}}, 1e-5);
  }

  TEST_CASE("ctc: a probability of 0 has a finite gradient") {
    check_example("ctc x=2,1,2 longest=1 probabilities=1", {{"x", {1, 0, 0.5, 0.5}}},
                  {{"costs", {std::log(2)}}, {"dx", {-1, -2, 0, -2}}}, 1e-5);
  }

  TEST_CASE("ctc: a NaN, or a label or length out of range, spoils only its own sequence") {
    const Results spoilt{{"costs", {NaN, std::log(2)}}, {"dx", {NaN, NaN, -0.5, 0.5}}};
    for (Results given : std::vector<Results>{{{"x", {NaN, 0, 0, 0}}},
                                              {{"labels", {0, 1}}},
                                              {{"labels", {2, 1}}},
                                              {{"labels", {-1, 1}}},
                                              {{"label_lengths", {2, 0}}},
                                              {{"label_lengths", {-1, 0}}},
                                              {{"input_lengths", {2, 1}}},
                                              {{"input_lengths", {-1, 1}}}}) {
      given.try_emplace("x", Values(4, 0));
      check_example("ctc x=1,2,2 longest=1 padded={0|1}", given, spoilt, 1e-5);
    }
  }

  TEST_CASE("ctc: a long sequence keeps its digits, though its likelihood underflows a double") {
    const Handle handle;
    const Comparison comparison("ctc x=1500,1,30 longest=12 slack=0.2", handle, false);
    for (const tierdnnRung_t& rung : comparison.rungs()) {
      const Outcome outcome = comparison.run(rung);
      CHECK_MESSAGE((outcome.declined.empty() && outcome.fault.empty()), rung.name, outcome.declined, outcome.fault);
    }
  }

  TEST_CASE("ctc: gradients match finite differences") {
    const OnTier handle(0);
    for (const std::string& line : expand("ctc x=7,2,4 longest=3 shortest=4 type=double probabilities={0|1}")) {
      Trial trial(line, handle);
      const Values x = trial.buffer("x").read(), dx = trial.run().at("dx");
      const auto loss_after_moving = [&](std::size_t i, double step) {
        Values moved = x;
        moved[i] += step;
        trial.buffer("x").write(moved);
        return dot(trial.run().at("costs"), {1, 1});
      };
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double slope = (loss_after_moving(i, 1e-6) - loss_after_moving(i, -1e-6)) / 2e-6;
        CHECK(dx[i] == doctest::Approx(slope).epsilon(1e-6));
      }
    }
  }

  TEST_CASE("ctc: targets on the host are checked") {
    for (const int tier : {0, 1, 2}) {
      HostCtc ctc(tier);
      check_refused(ctc.call({1, 0, 1}, {2, 1}, {3, 1}), "label 1 of sequence 0 is 0");
      check_refused(ctc.call({1, 1, 2}, {2, 1}, {3, 1}), "label 0 of sequence 1 is 2");
      check_refused(ctc.call({1, 1, 1}, {2, -1}, {3, 1}), "labelLengths[1] is -1");
      check_refused(ctc.call({1, 1, 1}, {2, 1}, {4, 1}), "inputLengths[0] is 4");
      check_refused(ctc.call({1, 1, 1}, {2, 1}, {3, 1}, 2), "workspace has");
      CHECK((ctc.costs[0] == 7 && ctc.dx[0] == 7));

      check(ctc.call({1, 1, 1}, {2, 1}, {3, 1}));
      CHECK(difference({ctc.costs.begin(), ctc.costs.end()}, {std::log(8), std::log(2)}).error < 1e-6);
      const Values dx{0.5, -0.5, 0.5, -0.5, -0.5, 0.5, 0, 0, 0.5, -0.5, 0, 0};
      CHECK(difference({ctc.dx.begin(), ctc.dx.end()}, dx).error < 1e-6);

      check(ctc.call({1, 1, 1, 1}, {2, 2}, {2, 1}));
      CHECK((ctc.costs == std::vector<float>(2, 0) && ctc.dx == std::vector<float>(12, 0)));
    }
  }

  TEST_CASE("ctc: each form of the descriptor reads back in the others") {
    const auto desc = OWNED(CTCLoss);
    cudnnDataType_t type{};
    cudnnLossNormalizationMode_t mode{};
    cudnnNanPropagation_t nan{};
    cudnnCTCGradMode_t gradient{};
    int longest = 0;
    check(cudnnSetCTCLossDescriptor_v8(desc, CUDNN_DATA_DOUBLE, CUDNN_LOSS_NORMALIZATION_SOFTMAX, CUDNN_PROPAGATE_NAN,
                                       9));
    check(cudnnGetCTCLossDescriptor_v9(desc, &type, &mode, &gradient, &longest));
    CHECK((type == CUDNN_DATA_DOUBLE && mode == CUDNN_LOSS_NORMALIZATION_SOFTMAX));
    CHECK((gradient == CUDNN_CTC_SKIP_OOB_GRADIENTS && longest == 9));

    check(cudnnSetCTCLossDescriptor_v9(desc, type, mode, gradient, 5));
    check(cudnnGetCTCLossDescriptor_v8(desc, &type, &mode, &nan, &longest));
    CHECK((nan == CUDNN_PROPAGATE_NAN && longest == 5));

    check(cudnnSetCTCLossDescriptor(desc, CUDNN_DATA_FLOAT));
    check_refused(cudnnSetCTCLossDescriptor(desc, CUDNN_DATA_HALF), "compType is half", CUDNN_STATUS_NOT_SUPPORTED);
    check_refused(cudnnSetCTCLossDescriptor_v9(desc, type, mode, gradient, -1), "maxLabelLength is -1");
    check(cudnnGetCTCLossDescriptor(desc, &type));
    CHECK(type == CUDNN_DATA_FLOAT);
    check(cudnnGetCTCLossDescriptorEx(desc, &type, &mode, &nan));
    CHECK((mode == CUDNN_LOSS_NORMALIZATION_NONE && nan == CUDNN_NOT_PROPAGATE_NAN));
  }

  TEST_CASE("ctc: refusals") {
    check_refused("ctc x=4,2,3 longest=1 padded=1 blank={3|-1}", "but the classes are 0 to 2");
    check_refused("ctc x=4,2,3 longest=1 dx.type=half", "dxDesc is half");
  }
}

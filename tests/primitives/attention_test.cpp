/// @file
/// Attention's worked examples, gradients, refusals and memory. attention_traps_test.cpp has its numerical traps.
#include <array>
#include <cmath>

#include <tierdnn/attention.hpp>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

/// For 8 heads of width 64.
std::size_t attention_workspace(const Handle& handle, bool backward, int queries, int keys) {
  const TensorDescriptor q({1, 8, queries, 64}, CUDNN_DATA_HALF), k({1, 8, keys, 64}, CUDNN_DATA_HALF);
  const TensorDescriptor lse({1, 8, queries});
  std::size_t bytes = 0;
  check(backward
            ? tierdnnGetAttentionBackwardWorkspaceSize(handle, nullptr, q, k, k, q, lse, q, q, k, k, nullptr, &bytes)
            : tierdnnGetAttentionForwardWorkspaceSize(handle, nullptr, q, k, k, q, lse, &bytes));
  return bytes;
}

}  // namespace

TEST_SUITE("primitives") {
  TEST_CASE("attention: the chapter's worked example") {
    // [example]
    // With a scale of ln 2, e^score is 2 to the power of the dot product.
    const std::string problem = "attention q=1,1,2,2 keys=3 value_width=1 scale=0.6931471805599453";
    const Results given{{"q", {1, 0, 0, 1}}, {"k", {0, 0, 0, 1, 1, 0}}, {"v", {4, 8, 12}}};
    check_example(problem, given, {{"y", {9, 8}}, {"lse", {std::log(4), std::log(4)}}}, 1e-6);
    check_example(problem + " causal=top_left", given, {{"y", {4, 20.0 / 3}}, {"lse", {0, std::log(3)}}}, 1e-6);
    check_example(problem + " causal=bottom_right", given, {{"y", {6, 8}}}, 1e-6);
    check_example(problem + " causal=bottom_right window=2", given, {{"y", {6, 28.0 / 3}}}, 1e-6);
    // [example]
    check_example(problem + " key_lengths=2 query_lengths=1", given, {{"y", {6, 0}}, {"lse", {std::log(2), -inf}}},
                  1e-6);

    // [gradients]
    Results both = given;
    both.insert({{"y", {9, 8}}, {"lse", {std::log(4), std::log(4)}}, {"dy", {1, 0}}, {"bias", Values(6)}});
    const double s = std::log(2);
    check_example(problem + " bias=1,1,2,3 backward=1 dbias=1", both,
                  {{"dv", {0.25, 0.25, 0.5}},
                   {"dbias", {-1.25, -0.25, 1.5, 0, 0, 0}},
                   {"dq", {1.5 * s, -0.25 * s, 0, 0}},
                   {"dk", {-1.25 * s, 0, -0.25 * s, 0, 1.5 * s, 0}}},
                  1e-5);
    // [gradients]
  }

  TEST_CASE("attention: neighbouring heads share their keys") {
    check_example("attention q=1,4,1,1 key_heads=2 {|type=half|type=double}", {{"v", {3, 5}}}, {{"y", {3, 3, 5, 5}}});
  }

  TEST_CASE("attention: gradients") {
    for (const std::string& line : expand(
             "attention q=2,2,3,2 keys=4 key_heads=1 value_width=3 {bias=2,2,3,4|bias=1,2,1,4 causal=top_left window=2|"
             "bias=2,1,3,1 causal=bottom_right query_lengths=3,2 key_lengths=2,4|bias=1,1,3,4 dropout=0.4 scale=-2}")) {
      check_gradients(line, line + " backward=1 dbias=1", {"q", "k", "v", "bias"});
    }
  }

  TEST_CASE("attention: any tier's backward pass can follow any tier's forward pass") {
    check_tier_pairs("attention q=1,2,20,8 keys=37 causal=bottom_right dropout=0.25 backward=1");
  }

  TEST_CASE("attention: above the unfused rung, ten times the tokens take ten times the workspace at most") {
    const Handle handle;
    for (const tierdnnRung_t& rung : handle.rungs()) {
      const std::string operation = rung.operation, name = rung.name;
      if (!operation.starts_with("attention")) continue;
      INFO(operation, " on ", name);
      handle.set_tier(rung.tier);
      handle.set_rung(rung.name);
      const auto bytes_for = [&](int tokens) {
        return attention_workspace(handle, operation == "attention_backward", name == "flash_decoding" ? 1 : tokens,
                                   tokens);
      };
      if (name == "unfused") {
        CHECK(bytes_for(5120) == 100 * bytes_for(512));
      } else {
        CHECK(bytes_for(81920) <= 10 * bytes_for(8192) + 256);
        CHECK(bytes_for(81920) <= std::size_t{81920} * 8 * 64 * 8);  // Twice q in float.
      }
    }
  }

  TEST_CASE("attention: tier 2 runs without a workspace") {
    const OnTier handle(2);
    for (const int queries : {1, 40}) {
      using Halves = tierdnn::Tensor<tierdnn::Half>;
      const auto filled = [&](int tokens, float value) {
        const tierdnn::Tensor<float> floats(handle, {1, 1, tokens, 8},
                                            std::vector<float>(tokens * std::size_t{8}, value));
        return tierdnn::convert<tierdnn::Half>(handle, floats);
      };
      const Halves q = filled(queries, 0), k = filled(256, 1), v = filled(256, 3), dy = filled(queries, 256);
      Halves y = filled(queries, 9), dq = filled(queries, 9), dk = filled(256, 9), dv = filled(256, 9);
      tierdnn::Tensor<float> lse(handle, {1, 1, queries});
      const tierdnn::Attention options{.workspace_limit = 0};
      tierdnn::attention(handle, q, k, v, y, lse, options);
      CHECK(handle.last_rung() != "naive");
      tierdnn::attention_backward(handle, q, k, v, y, lse, dy, {dq, dk, dv}, options);
      CHECK(handle.last_rung() != "naive");
      CHECK(tierdnn::convert<float>(handle, y).read() == std::vector<float>(y.size(), 3));
      CHECK(tierdnn::convert<float>(handle, dv).read() == std::vector<float>(dv.size(), static_cast<float>(queries)));
    }
  }

  TEST_CASE("attention: refusals name the argument and what was expected") {
    const std::string line = "attention q=2,4,3,8 keys=5 ";
    check_refused(line + "key_heads=3", "qDesc has 4 heads, which is not a multiple of kDesc's 3");
    check_refused(line + "v.type=half", "vDesc is half, but qDesc is float");
    check_refused(line + "type=half lse.type=half", "lseDesc is half, but must be float");
    check_refused(line + "bias=2,2,3,5", "biasDesc is 2x2x3x5, but each size must be 1 or that of the scores, 2x4x3x5");
    check_refused(line + "bias=1,1,3,5 bias.type=half", "biasDesc is half, but must be float or q's float");
    check_refused(line + "window=2", "only a causal mask has a window");
    check_refused(line + "causal=top_left window=-1", "window is -1");
    check_refused(line + "dropout={1|-0.1|nan}", "must be at least 0 and below 1");
    check_refused(line + "scale={inf|nan|1e39}", "must be finite");
    check_refused(line + "dropout=0.5 seed.shift=1", "seed is not aligned to its 8 bytes");
    check_refused(line + "backward=1 dk.strides=0,40,8,1", "dk is written, but its strides put two elements");
    check_refused(line + "backward=1 bias=1,1,3,5 dbias=1 dbias.type=half", "dbiasDesc is half, but biasDesc is float");
    check_refused(line + "type=int8", "must be float, double, half or bfloat16", CUDNN_STATUS_NOT_SUPPORTED);

    const Handle handle;
    std::array<float, 64> in{}, out{};
    const auto attend = [&](const tierdnnAttention_t& options, const Dims& q, const Dims& k, const Dims& y, float* to) {
      return tierdnnAttentionForward(handle, &options, TensorDescriptor(q), in.data(), TensorDescriptor(k), in.data(),
                                     TensorDescriptor(k), in.data(), nullptr, 0, TensorDescriptor(y), to, nullptr,
                                     nullptr);
    };
    const Dims q{1, 1, 2, 4}, k{1, 1, 3, 4};
    check(attend({}, q, k, q, out.data()));
    check_refused(attend({}, {1, 2, 4}, k, q, out.data()), "qDesc is 1x2x4, but must have four axes");
    check_refused(attend({}, q, {1, 1, 3, 5}, q, out.data()), "kDesc is 1x1x3x5, but must be 1x1x3x4");
    check_refused(attend({}, q, k, k, out.data()), "yDesc is 1x1x3x4, but must be 1x1x2x4");
    check_refused(attend({}, q, k, q, in.data()), "y is q, but this operation cannot work in place");
    check_refused(attend({.bias = in.data()}, q, k, q, out.data()), "bias is given, but biasDesc is null");
    check_refused(attend({.dropout = 0.5}, q, k, q, out.data()), "seed is null");
  }
}
